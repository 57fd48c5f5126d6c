"""Word search over titles, as plain keys: the stems of a name's words, in any order.

"Cambodian prime minister" meets "Prime Minister of Cambodia". Indexes store these keys: a change
here needs a new index format.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

FUNCTION_WORDS = frozenset({"a", "an", "and", "at", "by", "for", "in", "of", "on", "the", "to"})
STEM_LENGTH = 5  # which also forgives a typo late in a word
_UNSEARCHED = FUNCTION_WORDS | {"s", "its", "his", "her", "their"}
_ENDING = re.compile(r"(?<=...)(?:ians?|ese|ish|ies|ings?|ed|ey|ans?|ia|[aeio]?s|[aeioy])$")

Stems = frozenset[str]


def stems(folded_words: Iterable[str]) -> Stems:
    return frozenset([_stem(word) for word in folded_words if word not in _UNSEARCHED])


def stems_key(words: Iterable[str]) -> str:
    """No surface has this key: where there are letters, a key holds no marks."""
    return "~" + " ".join(sorted(words))


def without_one(words: Stems) -> Iterator[Stems]:
    """A single stem would say too little, and a long name has too many such parts."""
    if 3 <= len(words) <= 4:
        yield from (words - {word} for word in sorted(words))


def abbreviated_key(name: Iterable[str], qualifier: str) -> str:
    """ "Stamford CT" meets "Stamford, Connecticut"."""
    return f"~{''.join(name)},{qualifier[0]}"


@lru_cache(maxsize=1 << 17)
def _stem(word: str) -> str:
    return word if word.isdigit() else _ENDING.sub("", word)[:STEM_LENGTH]
