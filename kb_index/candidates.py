"""The entities that each mention may mean, best first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from . import probes
from .dictionary import Dictionary
from .probes import Name, Probe
from .records import (
    INDIRECT,
    MAX_CANDIDATES,
    SMALL_KB,
    WHOLE_NAME,
    Match,
    join_postings,
    spacing_bit,
)

COMPOSING_NEIGHBOURS = 4  # on each side of a mention
CONVINCING_LINKS = 40
GUESSES_A_KEY = 8  # of the postings under a key that the mention only resembles
_RANK_BONUS = {
    Match(0): 0,
    Match.INFLECTED: -3,
    Match.TYPO: -4,
    Match.WORDS: -5,
    Match.MENTION_ADDS: -6,
    Match.COMPOSED: 6,
    Match.COMPOSED | Match.WORDS: 4,
}


@dataclass(frozen=True)
class Candidates:
    """The postings of a run of mentions. `mention` is sorted, and names each posting's owner."""

    mention_count: int
    mention: np.ndarray
    postings: np.ndarray

    @property
    def place(self) -> np.ndarray:
        """Each posting's position among those of its mention."""
        return np.arange(len(self.mention)) - np.searchsorted(self.mention, self.mention)

    def where(self, keep: np.ndarray) -> "Candidates":
        """`keep` is a mask or positions. On records, `take` is many times faster than indexing."""
        rows = np.flatnonzero(keep) if keep.dtype == bool else keep
        return Candidates(self.mention_count, self.mention[rows], self.postings.take(rows))


def find_candidates(dictionary: Dictionary, surfaces: Sequence[Sequence[str]]) -> Candidates:
    """Candidates for the mentions of several texts, each given as its surfaces in text order."""
    names = [Name.written(surface) for text in surfaces for surface in text]
    direct = _fetch(dictionary, map(probes.direct_probes, names))
    spacing = np.array([spacing_bit(len(name.words)) for name in names], np.uint8)
    respaced = direct.postings["spacing"] & spacing[direct.mention] == 0
    direct.postings["match"][respaced] |= Match.RESPACED.value

    best = _best_named(direct)
    meanings = _titles(dictionary, best)
    convinced = set(best.mention[best.postings["links"] >= CONVINCING_LINKS].tolist())
    first_words = (
        [] if mention in meanings else [(Match(0), name.words[:1])]
        for mention, name in enumerate(names)
    )
    first_word_means = _titles(dictionary, _best_named(_fetch(dictionary, first_words)))
    known_words = dictionary.known(
        word for mention, name in enumerate(names) if mention not in meanings for word in name.words
    )

    def wider_probes(mention: int, text: range) -> Iterable[Probe]:
        name, place = names[mention], mention - text.start
        if mention not in convinced:
            yield from probes.unconvinced_probes(name)
        if mention not in meanings:
            yield from probes.unmatched_probes(name, first_word_means.get(mention), known_words)
            if dictionary.kb.info.entities > SMALL_KB:  # a small one lacks most longer names
                yield from probes.shortened_probes(name, known_words)
        near = text[max(0, place - COMPOSING_NEIGHBOURS) : place + COMPOSING_NEIGHBOURS + 1]
        if near := [other for other in near if other != mention]:
            titles = [meanings[other] for other in near if other in meanings]
            yield from probes.composed_probes(name, [names[other] for other in near] + titles)

    texts = [range(*bounds) for bounds in pairwise(accumulate(map(len, surfaces), initial=0))]
    wider = _fetch(
        dictionary, (wider_probes(m, text) for text in texts for m in text), GUESSES_A_KEY
    )
    wider = wider.where(wider.postings["match"] & (WHOLE_NAME | Match.TITLE_ADDS).value != 0)

    mention = np.concatenate([direct.mention, wider.mention])
    return _ranked(
        Candidates(len(names), mention, join_postings([direct.postings, wider.postings]))
    )


def _best_named(found: Candidates) -> Candidates:
    named = _ranked(found.where(found.postings["match"] & WHOLE_NAME.value != 0))
    return named.where(named.place == 0)


def _titles(dictionary: Dictionary, best: Candidates) -> dict[int, Name]:
    entities = dictionary.entities(best.postings["entity"].tolist())
    titles = (Name.written(entity.title) for entity in entities)
    return dict(zip(best.mention.tolist(), titles, strict=True))


def _fetch(
    dictionary: Dictionary, by_mention: Iterable[Iterable[Probe]], most: int = MAX_CANDIDATES
) -> Candidates:
    by_mention = list(by_mention)
    listed = [(mention, *probe) for mention, own in enumerate(by_mention) for probe in own]
    postings, key = dictionary.joined_postings([key for *_, keys in listed for key in keys], most)
    source = np.repeat(np.arange(len(listed)), [len(keys) for *_, keys in listed])[key]
    postings["match"] |= np.array([match for _, match, _ in listed], np.uint16)[source]
    postings["rank"] += np.array([_RANK_BONUS[match] for _, match, _ in listed])[source]
    mention = np.array([mention for mention, *_ in listed], int)[source]
    return Candidates(len(by_mention), mention, postings)


def _ranked(found: Candidates) -> Candidates:
    """Each mention's best entities, once each."""
    if not len(found.mention):
        return found
    match = found.postings["match"]
    indirect = match & INDIRECT.value != 0
    # Of an entity's postings, the one under the mention's own whole name has the counts to keep.
    preference = 2 * (match & WHOLE_NAME.value == 0) + indirect
    preference += 3 * (match & (Match.TITLE_ADDS | Match.MENTION_ADDS).value != 0)
    pair = found.mention << 32 | found.postings["entity"]
    order = np.lexsort((-found.postings["rank"], pair << 3 | preference))
    firsts = np.flatnonzero(np.diff(pair[order], prepend=-1))
    merged = found.where(order[firsts])
    merged.postings["match"] |= np.bitwise_or.reduceat(match[order] & Match.COMPOSED.value, firsts)
    merged.postings["rank"] = np.maximum.reduceat(found.postings["rank"][order], firsts)
    merged = merged.where(np.lexsort((-merged.postings["rank"], merged.mention)))
    return merged.where(merged.place < MAX_CANDIDATES)
