"""What a KB says of each gold mention, whatever the system answered."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from ...kb_index.candidates import Candidates, find_candidates
from ...kb_index.dictionary import Dictionary
from ...kb_index.records import INDIRECT, WHOLE_NAME, Match
from ...kb_index.revision import Revision
from ...kb_index.tables import batched
from ...model.labelled import Labelled

_TEXTS_A_STEP = 1000


class GoldEntity(NamedTuple):
    number: int
    title: str
    views: float


class Facts(NamedTuple):
    entity: GoldEntity | None  # None for NIL, and for an id that the KB lacks
    candidates: np.ndarray  # entity numbers, in the KB's order
    most_viewed: str | None  # the page-view baseline's answer

    @property
    def rank(self) -> int | None:
        """The gold entity's place among the candidates, from 1."""
        places = np.flatnonzero(self.candidates == self.entity.number) if self.entity else []
        return int(places[0]) + 1 if len(places) else None


def kb_facts(dictionary: Dictionary, examples: Sequence[Labelled]) -> list[Facts]:
    facts = []
    for batch in batched(examples, _TEXTS_A_STEP):
        ids = [mention.entity_id for example in batch for mention in example.mentions]
        entities = _gold_entities(dictionary, sorted(set(filter(None, ids))))
        found = gold_candidates(dictionary, batch)
        parts = zip(ids, _by_mention(found), _most_viewed(dictionary, found), strict=True)
        facts += [Facts(entities.get(id_ or ""), p["entity"].copy(), top) for id_, p, top in parts]
    return facts


def gold_candidates(dictionary: Dictionary, examples: Sequence[Labelled]) -> Candidates:
    surfaces = [[e.text[m.start : m.end] for m in e.mentions] for e in examples]
    return find_candidates(dictionary, surfaces)


def _by_mention(found: Candidates) -> list[np.ndarray]:
    bounds = np.searchsorted(found.mention, np.arange(found.mention_count + 1))
    return [found.postings[start:end] for start, end in pairwise(bounds)]


def _most_viewed(dictionary: Dictionary, found: Candidates) -> list[str | None]:
    """Of the entities whose whole name is the mention, the one with the most page views.

    Mere aliases count last: one stray link would make "Japan" the more viewed Empire of Japan.
    """
    match = found.postings["match"]
    found = found.where((match & WHOLE_NAME.value != 0) & (match & INDIRECT.value == 0))
    mere_alias = found.postings["match"] & WHOLE_NAME.value == Match.ALIAS.value
    found = found.where(np.lexsort((-found.postings["views"], mere_alias, found.mention)))
    best = found.where(found.place == 0)
    entities = dictionary.entities(best.postings["entity"].tolist())
    ids = {mention: e.id for mention, e in zip(best.mention.tolist(), entities, strict=True)}
    return [ids.get(mention) for mention in range(found.mention_count)]


def _gold_entities(dictionary: Dictionary, ids: Sequence[str]) -> dict[str, GoldEntity]:
    kb = cast(Revision, dictionary.kb)
    numbers = kb.numbers(ids)
    records = kb.records(list(numbers.values()))
    # Unknown is not unpopular: the postings under an entity's title hold the KB's estimate.
    unknown = [[record.title] for record in records if record.page_views is None]
    postings = find_candidates(dictionary, unknown).postings
    estimates = dict(zip(postings["entity"].tolist(), postings["views"].tolist(), strict=True))
    return {
        r.id: GoldEntity(numbers[r.id], r.title, r.page_views or estimates.get(numbers[r.id], 0))
        for r in records
    }
