"""Cached look-ups in a KB, and what they say about every short span of a text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise
from typing import NamedTuple

import numpy as np

from .cache import BatchCache
from .normalise import WORD, fold, key_hash
from .records import WHOLE_NAME, Entity, KnowledgeBase, Match, join_postings

MAX_MENTION_WORDS = 10
CACHED_KEYS = 50_000
CACHED_ENTITIES = 50_000

# All that is known of a key, for deciding whether a span is a mention.
KEY_SUMMARY = np.dtype(
    [
        ("match", "u2"),  # of any entity
        ("best_match", "u2"),  # of the best one
        ("spacing", "u1"),
        ("entities", "f4"),
        ("links", "f4"),
        ("common_noun_links", "f4"),
        ("best_views", "f4"),
        ("whole_name_views", "f4"),
    ]
)


class _Entry(NamedTuple):
    postings: np.ndarray
    summary: bytes


@dataclass(frozen=True)
class SpanScan:
    """A text's words, and the summary for the span of `n + 1` words from word `i` at `[i, n]`."""

    words: np.ndarray  # (start, end) in code points
    summaries: np.ndarray


def singular(key: str) -> str | None:
    """The key without an English plural or possessive ending."""
    if len(key) < 4 or key[-1] != "s":
        return None
    if key.endswith("ies"):
        return key[:-3] + "y"
    return key[:-2] if key.endswith(("shes", "ches", "xes", "sses")) else key[:-1]


def _hashes(keys: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(key_hash, keys), np.int64, len(keys))


class Dictionary:
    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        self._entries: BatchCache[int, _Entry] = BatchCache(CACHED_KEYS)
        self._entities: BatchCache[int, Entity] = BatchCache(CACHED_ENTITIES)

    def entities(self, numbers: Sequence[int]) -> list[Entity]:
        return self._entities.get(numbers, self.kb.entities)

    def postings(self, keys: Sequence[str]) -> dict[int, np.ndarray]:
        """The postings of the keys that exist, by position in `keys`."""
        return {place: entry.postings for place, entry in self._look_up(keys).items()}

    def known(self, keys: Iterable[str]) -> set[str]:
        """Those that exist, without fetching them."""
        keys = list(set(keys))
        return set(compress(keys, self.kb.has_keys(_hashes(keys))))

    def scan(self, texts: Sequence[str]) -> list[SpanScan]:
        found = [list(WORD.finditer(text)) for text in texts]
        keys: list[str] = []
        for matches in found:
            words = [fold(match[0]) for match in matches]
            for first in range(len(words)):
                keys += accumulate(words[first : first + MAX_MENTION_WORDS])
        bounds = list(pairwise(accumulate(map(len, found), initial=0)))
        words_left = np.array([n for matches in found for n in range(len(matches), 0, -1)], int)
        inside_text = np.arange(MAX_MENTION_WORDS) < words_left[:, None]

        summaries = self._summaries(keys)
        unknown = np.flatnonzero(summaries["match"] & WHOLE_NAME.value == 0).tolist()
        stems = {place: stem for place in unknown if (stem := singular(keys[place]))}
        inflected = self._summaries(list(stems.values()))
        named = inflected["match"] & WHOLE_NAME.value != 0
        inflected["match"] |= Match.INFLECTED.value
        summaries[np.array(list(stems), int)[named]] = inflected[named]

        grid = np.zeros(inside_text.shape, KEY_SUMMARY)
        grid[inside_text] = summaries
        spans = np.array([m.span() for matches in found for m in matches], int).reshape(-1, 2)
        return [SpanScan(spans[start:end], grid[start:end]) for start, end in bounds]

    def _summaries(self, keys: Sequence[str]) -> np.ndarray:
        entries = self._look_up(keys)
        summaries = np.zeros(len(keys), KEY_SUMMARY)
        packed = b"".join(entry.summary for entry in entries.values())
        summaries[list(entries)] = np.frombuffer(packed, KEY_SUMMARY)
        return summaries

    def _look_up(self, keys: Sequence[str]) -> dict[int, _Entry]:
        hashes = _hashes(keys)
        distinct, which = np.unique(hashes, return_inverse=True)  # in order, a search stays cached
        places = np.flatnonzero(self.kb.has_keys(distinct)[which])
        entries = self._entries.get(hashes[places].tolist(), self._fetch)
        return dict(zip(places.tolist(), entries, strict=True))

    def _fetch(self, keys: list[int]) -> list[_Entry]:
        lists = self.kb.postings(keys)
        flat = join_postings(lists)
        sizes = np.array([len(postings) for postings in lists])
        starts = sizes.cumsum() - sizes
        common_noun = flat["match"] & Match.COMMON_NOUN.value != 0
        whole_name = flat["match"] & WHOLE_NAME.value != 0
        summaries = np.empty(len(lists), KEY_SUMMARY)
        summaries["match"] = np.bitwise_or.reduceat(flat["match"], starts)
        summaries["best_match"] = flat["match"][starts]
        summaries["spacing"] = np.bitwise_or.reduceat(flat["spacing"], starts)
        summaries["entities"] = sizes
        summaries["links"] = np.add.reduceat(flat["links"], starts)
        summaries["common_noun_links"] = np.add.reduceat(flat["links"] * common_noun, starts)
        summaries["best_views"] = flat["views"][starts]
        summaries["whole_name_views"] = np.maximum.reduceat(flat["views"] * whole_name, starts)
        packed = summaries.view(f"V{KEY_SUMMARY.itemsize}").tolist()
        return [_Entry(*pair) for pair in zip(lists, packed, strict=True)]
