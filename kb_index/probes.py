"""The keys that are looked up for a mention, from its own spelling to the widest guess."""

from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from string import ascii_lowercase
from typing import NamedTuple

from .dictionary import singular
from .normalise import FIRST_CJK, folded_words
from .records import Match
from .stems import FUNCTION_WORDS, Stems, abbreviated_key, stems, stems_key, without_one

TYPO_LENGTHS = range(4, 26)
SHORT_KEY = 10
ABBREVIATION_LENGTH = 4
_JOINTS = ("", "of", "ofthe", "in", "inthe")

Probe = tuple[Match, list[str]]  # keys, and what finding one says


class Name(NamedTuple):
    words: list[str]
    key: str
    stems: Stems  # none for Chinese, whose characters have no free order

    @staticmethod
    @lru_cache(maxsize=1 << 14)
    def written(surface: str) -> "Name":
        words = folded_words(surface)
        key = "".join(words)
        return Name(words, key, stems(words) if max(key, default="") < FIRST_CJK else frozenset())


def direct_probes(name: Name) -> Iterator[Probe]:
    yield Match(0), [name.key]
    others = [singular(name.key), "".join(name.words[1:]) if name.words[0] == "the" else None]
    if inflected := [other for other in others if other]:
        yield Match.INFLECTED, inflected


def unconvinced_probes(name: Name) -> Iterator[Probe]:
    """Where the mention's own key is known, but editors have hardly used it."""
    if name.stems:
        yield Match.INFLECTED, [name.key + "s"]
        yield Match.WORDS, [stems_key(name.stems)]


def unmatched_probes(
    name: Name, first_word_means: Name | None, known_words: Container[str]
) -> Iterator[Probe]:
    """Where no whole name matches. The KB itself tells that "French" means France."""
    words = name.words
    if len(name.key) in TYPO_LENGTHS and name.key.isascii():
        yield Match.TYPO, _one_edit_away(name, known_words)
    if len(words) == 1:
        return
    if name.stems and first_word_means:
        yield Match.WORDS, [stems_key(first_word_means.stems | stems(words[1:]))]
    if name.stems and len(words[-1]) <= ABBREVIATION_LENGTH:
        yield Match.WORDS, [abbreviated_key(words[:-1], words[-1])]


def shortened_probes(name: Name, known_words: Container[str]) -> Iterator[Probe]:
    """The mention without a word or two. One that the KB has never seen makes it another name."""
    words = name.words
    if len(words) > 1 and all(word in known_words or word in FUNCTION_WORDS for word in words):
        parts = [words[:-1], words[1:]] + [words[:-2], words[2:]] * (len(words) > 2)
        keys = ["".join(part) for part in parts if part[-1] not in FUNCTION_WORDS]
        keys += map(stems_key, without_one(name.stems))
        yield Match.MENTION_ADDS, [key for key in keys if len(key) > 1]


def composed_probes(name: Name, neighbours: Sequence[Name]) -> Iterator[Probe]:
    """`neighbours` are the nearby mentions, and the titles that they likeliest mean."""
    others = sorted({other.key for other in neighbours})
    keys = [other + name.key for other in others]
    keys += [name.key + joint + other for joint in _JOINTS for other in others]
    # "Williams", near "Serena Williams"
    keys += [other.key for other in neighbours if name.words in (other.words[1:], other.words[2:])]
    yield Match.COMPOSED, keys
    if name.stems:
        joined = {
            stems_key(name.stems | other.stems) for other in neighbours if other.stems - name.stems
        }
        yield Match.COMPOSED | Match.WORDS, sorted(joined)


def _one_edit_away(name: Name, known_words: Container[str]) -> list[str]:
    """In a long name, only the words that the KB has never seen are taken for typos."""
    key, edits = name.key, []
    short = len(name.words) == 1 or len(key) <= SHORT_KEY
    bounds = zip(name.words, pairwise(accumulate(map(len, name.words), initial=0)), strict=True)
    suspect = [span for word, span in bounds if short or word not in known_words]
    # The first letter is rarely the wrong one.
    for cut in (cut for start, end in suspect for cut in range(max(1, start), end + 1)):
        head, tail = key[:cut], key[cut:]
        edits += [head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]]
        edits += [head + letter + rest for letter in ascii_lowercase for rest in (tail, tail[1:])]
    return list(dict.fromkeys([key, *edits]))[1:]
