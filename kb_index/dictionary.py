"""Cached look-ups in a KB, and what they say about every short span of a text."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise

import numpy as np

from .cache import BatchCache
from .normalise import WORD, fold, key_hashes
from .records import POSTING, WHOLE_NAME, Entity, KnowledgeBase, Match, join_postings
from .stems import FUNCTION_WORDS

MAX_MENTION_WORDS = 10
CACHED_KEY_BYTES = 60_000_000
CACHED_ENTITIES = 100_000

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


@dataclass(frozen=True)
class SpanScan:
    """A text's words, and the summary for the span of `n + 1` words from word `i` at `[i, n]`."""

    words: np.ndarray  # (start, end) in code points
    is_function_word: np.ndarray
    summaries: np.ndarray


def singular(key: str) -> str | None:
    """The key without an English plural or possessive ending."""
    if len(key) < 4 or key[-1] != "s":
        return None
    if key.endswith("ies"):
        return key[:-3] + "y"
    return key[:-2] if key.endswith(("shes", "ches", "xes", "sses")) else key[:-1]


class Dictionary:
    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        # A key's summary, then its postings.
        self._entries: BatchCache[int, bytes] = BatchCache(CACHED_KEY_BYTES, sys.getsizeof)
        self._entities: BatchCache[int, Entity] = BatchCache(CACHED_ENTITIES)

    def entities(self, numbers: Sequence[int]) -> list[Entity]:
        return self._entities.get(numbers, self.kb.entities)

    def postings(self, keys: Sequence[str]) -> dict[int, np.ndarray]:
        """The postings of the keys that exist, by position in `keys`."""
        places, entries = self._look_up(keys)
        lists = (np.frombuffer(entry, POSTING, offset=KEY_SUMMARY.itemsize) for entry in entries)
        return dict(zip(places.tolist(), lists, strict=True))

    def joined_postings(self, keys: Sequence[str], most: int) -> tuple[np.ndarray, np.ndarray]:
        """The first `most` postings of each key, end to end, and the position of each one's key."""
        places, entries = self._look_up(keys)
        wanted = slice(KEY_SUMMARY.itemsize, KEY_SUMMARY.itemsize + most * POSTING.itemsize)
        lists = [entry[wanted] for entry in entries]
        sizes = np.fromiter(map(len, lists), int) // POSTING.itemsize
        return np.frombuffer(bytearray().join(lists), POSTING), places.repeat(sizes)

    def known(self, keys: Iterable[str]) -> set[str]:
        """Those that exist, without fetching them."""
        keys = list(set(keys))
        return set(compress(keys, self.kb.has_keys(key_hashes(keys))))

    def scan(self, texts: Sequence[str]) -> list[SpanScan]:
        keys: list[str] = []
        spans, function_words, counts = [], [], []
        for text in texts:
            found = list(WORD.finditer(text, concurrent=False))
            words = [fold(match[0]) for match in found]
            spans += [match.span() for match in found]
            function_words += map(FUNCTION_WORDS.__contains__, words)
            counts.append(len(words))
            for first in range(len(words)):
                keys += accumulate(words[first : first + MAX_MENTION_WORDS])
        words_left = np.cumsum(counts, dtype=int).repeat(counts) - np.arange(len(spans))
        inside_text = np.arange(MAX_MENTION_WORDS) < words_left[:, None]

        summaries = self._summaries(keys)
        plural = np.array([place for place, key in enumerate(keys) if key[-1:] == "s"], int)
        unknown = plural[summaries["match"][plural] & WHOLE_NAME.value == 0].tolist()
        stems = {place: stem for place in unknown if (stem := singular(keys[place]))}
        inflected = self._summaries(list(stems.values()))
        named = inflected["match"] & WHOLE_NAME.value != 0
        inflected["match"] |= Match.INFLECTED.value
        summaries.put(np.array(list(stems), int)[named], inflected.compress(named))

        grid = np.zeros(inside_text.shape, KEY_SUMMARY)
        grid.put(np.flatnonzero(inside_text), summaries)
        by_word = np.array(spans, int).reshape(-1, 2), np.array(function_words, bool), grid
        bounds = pairwise(accumulate(counts, initial=0))
        return [SpanScan(*[each[start:end] for each in by_word]) for start, end in bounds]

    def _summaries(self, keys: Sequence[str]) -> np.ndarray:
        places, entries = self._look_up(keys)
        summaries, size = np.zeros(len(keys), KEY_SUMMARY), KEY_SUMMARY.itemsize
        summaries.put(places, np.frombuffer(b"".join([e[:size] for e in entries]), KEY_SUMMARY))
        return summaries

    def _look_up(self, keys: Sequence[str]) -> tuple[np.ndarray, list[bytes]]:
        """The positions of the keys that exist, and their entries."""
        hashes = key_hashes(keys)
        places = np.flatnonzero(self.kb.has_keys(hashes))
        return places, self._entries.get(hashes[places].tolist(), self._fetch)

    def _fetch(self, keys: list[int]) -> list[bytes]:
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
        return [summary + each.tobytes() for summary, each in zip(packed, lists, strict=True)]
