"""Texts and entities as token ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from ..kb_index.errors import UserError
from ..kb_index.normalise import HAN, simplified
from .config import ModelConfig

NO_TOKEN = -1
NIL_TEXT = ("NIL", "This is a NIL option")
_SPECIAL_TOKENS = [("[CLS]", "[SEP]", "[MASK]", "[UNK]"), ("<s>", "</s>", "<mask>", "<unk>")]
# "Lisbon is the capital of…": the title is already there, and the tokens are few.
_RESTATED_TITLE = re.compile(r"^.{0,120}?\b(?:is|was|are|were) (?:an?|the) ")

EntityText = tuple[str, str | None]  # title and description


class Role(IntEnum):
    """What a token is, told to the encoder by an added embedding."""

    PLAIN = 0
    CAPITALISED = 1
    CAPITALS = 2
    TITLE = 3
    DESCRIPTION = 4


MARKED = len(Role)  # added to the role of the mention in question, and of linked titles


@dataclass(frozen=True)
class Passages:
    """A batch of texts, end to end. Character positions count through the whole batch."""

    characters: np.ndarray
    text_starts: np.ndarray  # in characters
    token_bounds: np.ndarray  # one more than there are texts
    ids: np.ndarray
    roles: np.ndarray
    offsets: np.ndarray  # (start, end) of each token

    def token_ranges(self, text: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tokens that overlap each span of each text."""
        starts, ends = (spans + self.text_starts[text, None]).T
        first = np.searchsorted(self.offsets[:, 1], starts, "right")
        return first, np.maximum(first, np.searchsorted(self.offsets[:, 0], ends))


class Tokens:
    """Sets `tokenizer` up once and then only reads it, so threads can share it."""

    def __init__(self, tokenizer: Tokenizer, config: ModelConfig) -> None:
        self._tokenizer, self.config = tokenizer, config
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text stays text
        known = (list(map(tokenizer.token_to_id, names)) for names in _SPECIAL_TOKENS)
        if not (special := next((ids for ids in known if None not in ids), None)):
            raise UserError(f"{config.backbone} is not BERT-like: it needs [CLS], [SEP] and [MASK]")
        self.special_ids, self._unknown_id = np.array(special[:3]), special[3]

    def passages(self, texts: Sequence[str]) -> Passages:
        texts = [text.encode(errors="replace").decode() for text in texts]  # lone surrogates
        encodings = self._tokenizer.encode_batch(list(map(_plain, texts)), add_special_tokens=False)
        counts = np.array([len(encoding) for encoding in encodings])
        text_starts = np.cumsum([1, *(len(text) + 1 for text in texts)])[:-1]
        characters = np.frombuffer(f" {' '.join(texts)}  ".encode("utf-32-le"), "<U1")
        ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), int)
        offsets = np.array([pair for each in encodings for pair in each.offsets], int)
        offsets = offsets.reshape(-1, 2) + text_starts.repeat(counts)[:, None]

        # Emoji and the like are unknown tokens, which would only look like foreign names.
        kept = (ids != self._unknown_id) | np.char.isalnum(characters[offsets[:, 0]])
        counts = np.bincount(np.arange(len(texts)).repeat(counts)[kept], minlength=len(texts))
        ids, offsets = ids[kept], offsets[kept]

        upper, at = np.char.isupper(characters), offsets[:, 0]
        roles = upper[at] * (1 + (upper[at - 1] | upper[at + 1]))
        # ALL CAPITALS and Title Case say nothing of names: such texts read as lower case does.
        shouted = np.array([text.isupper() for text in texts]).repeat(counts)
        titled = np.array([is_title_case(text) for text in texts]).repeat(counts)
        roles[shouted | titled & (roles == Role.CAPITALISED)] = Role.PLAIN
        return Passages(characters, text_starts, np.cumsum([0, *counts]), ids, roles, offsets)

    def knows_chinese(self) -> bool:
        """An English vocabulary has only the few hundred commonest characters."""
        return self._unknown_id not in self._tokenizer.encode("苹果发布篮球赛").ids

    def cards(self, entities: Sequence[EntityText]) -> np.ndarray:
        """A row for each entity: its title's tokens and its description's, each padded."""
        title_size, description_size = self.config.title_tokens, self.config.description_tokens
        descriptions = [description or "" for _, description in entities]
        if self.config.layout == "packed":
            descriptions = [
                _without_title(text, title)
                for text, (title, _) in zip(descriptions, entities, strict=True)
            ]
        titles = self._padded([title for title, _ in entities], title_size)
        return np.hstack([titles, self._padded(descriptions, description_size)])

    def _padded(self, texts: list[str], size: int) -> np.ndarray:
        clipped = [_plain(text[: 8 * size]) for text in texts]
        encodings = self._tokenizer.encode_batch_fast(clipped, add_special_tokens=False)
        padding = [NO_TOKEN] * size
        return np.array([(each.ids + padding)[:size] for each in encodings], np.int32)


def _plain(text: str) -> str:
    """Lower case and Simplified Chinese, at the same offsets. Case reaches the model as roles."""
    return text.lower() if text.isascii() else "".join(map(_plain_character, text))


@cache
def _plain_character(character: str) -> str:
    return simplified(character.lower()[0])


def _without_title(description: str, title: str) -> str:
    name = title.partition(" (")[0]
    if not name.isascii() and HAN.search(name):
        return description.removeprefix("《").removeprefix(name).lstrip("》，是为為 ")
    return _RESTATED_TITLE.sub("", description)


def is_title_case(text: str) -> bool:
    return not any(word[0].islower() for word in text.split())
