"""A labelled set's links on general words, each placed in its word's hierarchy."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ...kb_index.readings import name_key
from ...kb_index.revision import Revision
from ...kb_index.tables import batched
from ..labelled import Labelled
from .names import Known, Names
from .owners import find_owners
from .uses import Owner, Spot, Use, neighbours

BATCH_TEXTS = 1000


class Kind(Enum):
    GENERAL = auto()  # unlabeled: the use may be generic or specific
    SPECIFIC = auto()  # positive
    OTHER_SENSE = auto()


class Link(NamedTuple):
    row: int  # of its text
    use: Use
    owner: Owner | None
    target: Known
    kind: Kind


def links_on_general_words(
    kb: Revision, names: Names, examples: Sequence[Labelled]
) -> Iterator[list[Link]]:
    """In batches. NILs, and links to ids that the KB lacks, are left out."""
    for batch in batched(enumerate(examples), BATCH_TEXTS):
        found = list(_uses(kb, names, batch))
        owners = find_owners(names, [use for _, use, _ in found])
        yield [
            Link(row, use, owner, target, _kind(use, target))
            for (row, use, target), owner in zip(found, owners, strict=True)
        ]


def _uses(
    kb: Revision, names: Names, batch: list[tuple[int, Labelled]]
) -> Iterator[tuple[int, Use, Known]]:
    numbers = kb.numbers([m.entity_id for _, e in batch for m in e.mentions if m.entity_id])
    known = dict(zip(numbers, names.describe(list(numbers.values())), strict=True))
    keys = [name_key(e.text[m.start : m.end]) for _, e in batch for m in e.mentions]
    words = zip(keys, names.hierarchy.general_words(keys), strict=True)
    large_kb = names.hierarchy.plenty > 0
    for row, (text, mentions) in batch:
        spots = sorted(
            (Spot(m.start, m.end, known.get(m.entity_id or "")) for m in mentions),
            key=lambda spot: spot[:2],
        )
        by_span = {mention[:2]: next(words) for mention in mentions}
        for start, end, target, _ in spots:
            key, word = by_span[start, end]
            if word and target:
                around = neighbours(spots, start, end)
                yield row, Use(text, start, end, key, word, around, large_kb, (start, end)), target


def _kind(use: Use, target: Known) -> Kind:
    if use.means_sense(target):
        return Kind.GENERAL
    under = target.reference and target.reference.word == use.key
    return Kind.SPECIFIC if under else Kind.OTHER_SENSE
