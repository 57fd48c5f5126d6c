"""Words, and the keys under which surfaces match.

A key keeps only letters and digits, without case or accents, so "U.S." meets "us" and "face book"
meets "Facebook". Traditional Chinese meets Simplified. Indexes store keys: a change here needs a
new index format.
"""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import repeat
from typing import Any

import numpy as np
import regex

HAN = regex.compile(r"\p{Han}")
FIRST_CJK = "\u2e80"  # a quick test, for whole arrays and keys
WORD = regex.compile(
    r"\p{Han}"  # Chinese has no spaces: each character is a word
    r"|&(?i:amp;)?"
    r"|[[\p{L}\p{N}]--\p{Han}][[\p{L}\p{N}\p{M}]--\p{Han}]*"
    r"(?:[+#]+(?![\p{L}\p{N}]))?",  # C++ and C# are not C
    regex.V1,
)
# Only Latin, Greek and Cyrillic accents go: in other scripts a mark is part of the spelling.
_UNACCENTED = dict.fromkeys(range(0x300, 0x370)) | str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)


@lru_cache(maxsize=1 << 17)
def fold(word: str) -> str:
    if word.startswith("&"):
        return "and"
    plain = unicodedata.normalize("NFKD", word).casefold().translate(_UNACCENTED)
    return simplified(plain) if len(plain) == 1 else plain


@cache
def simplified(character: str) -> str:
    """One character at a time, so that a name reads the same whatever stands around it."""
    if not HAN.match(character):
        return character
    return _converter().convert(character)[0]


@cache
def _converter() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


def is_chinese(text: str) -> bool:
    """Whether Han characters outnumber its other words. One quoted name does not make it so."""
    return not text.isascii() and 2 * len(HAN.findall(text)) > len(words_in(text))


def words_in(text: str) -> list[str]:
    return WORD.findall(text, concurrent=False)  # too short a job to hand Python's lock over for


def folded_words(surface: str) -> list[str]:
    """The parts of a surface's key. A name without letters, such as "!!!", is its own key."""
    return list(map(fold, words_in(surface))) or [surface.strip()]


def key_hash(key: str) -> int:
    """63 bits: a fixed-size id in any store, with collisions too rare to matter."""
    return _digest()(key.encode(errors="replace")) >> 1


def key_hashes(keys: Sequence[str]) -> np.ndarray:
    """`key_hash` of each, without a Python call for each."""
    encoded = map(str.encode, keys, repeat("utf-8"), repeat("replace"))
    return (np.fromiter(map(_digest(), encoded), np.uint64) >> 1).astype(np.int64)


@cache
def _digest() -> Callable[[bytes], int]:
    from xxhash import xxh3_64_intdigest  # late, as the model's own stage runs without it

    return xxh3_64_intdigest
