"""Makes the shipped word table from a language model: `python -m m3link.model.coref.distil`.

One pass over "The court's" gives the probability of every word that may follow, so a few thousand
short prompts stand in for a web n-gram corpus. The result is kept as a low-rank product.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file
from sklearn.utils.extmath import randomized_svd
from transformers import AutoModel, AutoTokenizer

from .word_table import FORMAT_VERSION, POSSESSIVES, SLOTS, TABLE_FILE

LANGUAGE_MODEL = "distilbert/distilgpt2"
NOUNS, CONTEXTS, VERBS = 8000, 5000, 2500
RANK = 32
_BATCH = 256
_BEFORE_NOUNS = ["of the", "with a", "and their", "said the", "by the", "for many", "as an"]
_BEFORE_VERBS = ["It also", "He also", "They also", "We will", "It has"]


class NextWords:
    def __init__(self) -> None:
        self._tokenizer: Any = AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
        self._model: Any = AutoModel.from_pretrained(LANGUAGE_MODEL, use_safetensors=True).eval()
        pieces = sorted(self._tokenizer.get_vocab().items(), key=lambda item: item[1])
        self.ids = {p[1:]: n for p, n in pieces if re.fullmatch("Ġ[A-Za-z][a-z]+", p)}

    @torch.inference_mode()
    def after(self, prompts: Sequence[str], words: Sequence[str]) -> np.ndarray:
        """The log-probability of each word, among these, after each prompt. Lengths must agree."""
        outputs = self._model.wte.weight[[self.ids[word] for word in words]]
        batches = torch.tensor(self._tokenizer(list(prompts))["input_ids"]).split(_BATCH)
        states = (self._model(b, use_cache=False).last_hidden_state[:, -1] for b in batches)
        return torch.cat([(state @ outputs.T).log_softmax(1) for state in states]).numpy()

    def likeliest(self, prompts: Sequence[str], count: int) -> list[str]:
        words = [word for word in self.ids if word.islower()]
        shares = np.exp(self.after(prompts, words)).mean(0)
        return [words[place] for place in np.argsort(-shares)[:count]]


def distil() -> None:
    model = NextWords()
    nouns = model.likeliest([f". {prompt}" for prompt in _BEFORE_NOUNS], NOUNS)
    owners, subjects = [f"The {n}'s" for n in nouns], [f"The {n}" for n in nouns]
    owned = model.likeliest(owners[::20], CONTEXTS)
    verbs = model.likeliest([f". {prompt}" for prompt in _BEFORE_VERBS], VERBS)
    by_slot = [
        model.after(owners, owned),
        model.after(subjects, verbs),
        model.after([f"They {verb} the" for verb in verbs], nouns).T,
    ]
    # Without its means, a log-probability says how well the two words suit each other.
    centred = np.hstack([m - m.mean(0) - m.mean(1, keepdims=True) + m.mean() for m in by_slot])
    left, sizes, right = randomized_svd(centred, RANK, random_state=0)
    contexts = np.split(right.T * sizes**0.5, [CONTEXTS, CONTEXTS + VERBS])

    names = [word for word in model.ids if word.istitle()]
    prompts = [f"The {noun} lost" for noun in nouns] + [f"But {name} lost" for name in names]
    parts = {
        "nouns": (nouns, left * sizes**0.5),
        "pronouns": (nouns + names, np.exp(model.after(prompts, POSSESSIVES))),
        **dict(zip(SLOTS, zip((owned, verbs, verbs), contexts, strict=True), strict=True)),
    }
    words = json.dumps({name: part[0] for name, part in parts.items()}, separators=(",", ":"))
    arrays = {name: np.ascontiguousarray(part[1], np.float16) for name, part in parts.items()}
    save_file(arrays, TABLE_FILE, {"format_version": str(FORMAT_VERSION), "words": words})


if __name__ == "__main__":
    distil()
