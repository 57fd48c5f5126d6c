"""What a language model knows of single words, as a table that `distil.py` makes."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open

from .weights import SHIPPED

TABLE_FILE = SHIPPED / "words.safetensors"
FORMAT_VERSION = 1
POSSESSIVES = ("his", "her", "its", "their")
SLOTS = ("possessor", "subject", "object")  # where "it" or "its" stands, beside a context word


class WordTable:
    def __init__(self, path: Path) -> None:
        with safe_open(path, "numpy") as file:
            words = json.loads(file.metadata()["words"])
            self._arrays = {name: file.get_tensor(name).astype(np.float32) for name in words}
        self._rows = {name: {w: row for row, w in enumerate(each)} for name, each in words.items()}

    def pronoun_shares(self, word: str) -> np.ndarray | None:
        """How "WORD lost" goes on: the share of each of `POSSESSIVES`. Names have a capital."""
        return self._look_up("pronouns", word)

    def compatibility(self, noun: str, slot: str, context: str) -> float | None:
        """For a possessor, log P(the NOUN's CONTEXT) - log P(the NOUN), less its mean."""
        left, right = self._look_up("nouns", noun), self._look_up(slot, context)
        return None if left is None or right is None else float(left @ right)

    def _look_up(self, name: str, word: str) -> np.ndarray | None:
        row = self._rows[name].get(word)
        return None if row is None else self._arrays[name][row]


@cache
def word_table() -> WordTable:
    return WordTable(TABLE_FILE)
