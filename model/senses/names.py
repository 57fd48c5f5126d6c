"""Cached look-ups of what a name means, and of the names that an entity brings with it."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
import regex

from ...kb_index.aliases import LAST_WORDS
from ...kb_index.cache import BatchCache
from ...kb_index.dictionary import Dictionary
from ...kb_index.readings import name_key
from ...kb_index.records import Entity
from ...kb_index.reference_rules import is_name
from ...kb_index.senses import CACHED, Hierarchy, Reference
from ...kb_index.titles import linked_entities

_CAPITALISED = regex.compile(r"\b(?!The\b|An?\b)\p{Lu}(?:\.\p{Lu}|\w)*(?:-\d+)?(?: \p{Lu}\w+){0,3}")
MEANINGS = 2  # "French" is the language, then France
DESCRIBED_NAMES = 6
_QUALIFIER = re.compile(r"(?<=.)(?: ?[(（].*|, .*)")
_NEIGHBOURS = re.compile(r"\b(?:border|between|(?:north|south|east|west)\w* of)")

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Known(NamedTuple):
    """An entity of the KB."""

    number: int
    entity: Entity
    reference: Reference | None


def table(
    cache: BatchCache[K, V], keys: Iterable[K], fetch: Callable[[list[K]], Sequence[V]]
) -> dict[K, V]:
    distinct = list(dict.fromkeys(keys))
    return dict(zip(distinct, cache.get(distinct, fetch), strict=True))


def unqualified(title: str) -> str:
    return _QUALIFIER.sub("", title)


def capitalised(text: str, start: int, end: int) -> Iterator[regex.Match[str]]:
    return _CAPITALISED.finditer(text, start, end, concurrent=False)


@lru_cache(maxsize=CACHED)
def names_in(entity: Entity) -> tuple[list[str], list[str]]:
    """In its title ("Paris, Texas"), and in its description."""
    title, description = entity.title, entity.description or ""
    own = unqualified(title)
    titled = [name[0] for name in capitalised(title, len(own), len(title))]
    defined = description.partition(" is ")[2] or description.partition(" was ")[2] or description
    defined = _NEIGHBOURS.split(defined[:300], maxsplit=1)[0]
    described = [name[0] for name in capitalised(defined, 0, len(defined)) if name[0] != own]
    return titled, described[:DESCRIBED_NAMES]


class Names:
    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary, self.hierarchy = dictionary, Hierarchy(dictionary)
        self._known: BatchCache[tuple[str, str], Known | None] = BatchCache(CACHED)
        self._meanings: BatchCache[str, list[Entity]] = BatchCache(CACHED)
        self._owning: BatchCache[str, bool] = BatchCache(CACHED)

    def known(self, links: Iterable[tuple[str, str]]) -> dict[str, Known]:
        """By id, for pairs of an id and its title."""
        found = table(self._known, links, self._fetch_known)
        return {entity_id: known for (entity_id, _), known in found.items() if known}

    def describe(self, numbers: Sequence[int]) -> list[Known]:
        found = self.dictionary.entities(numbers), self.hierarchy.references(numbers)
        return list(map(Known._make, zip(numbers, *found, strict=True)))

    def meanings(self, names: Iterable[str]) -> dict[str, list[Entity]]:
        """The named things, not common nouns, that each name usually means."""
        return table(self._meanings, names, self._fetch_meanings)

    def owning(self, names: Iterable[str]) -> dict[str, bool]:
        """Whether many titles add to each name, as to a country's, and seldom to a person's."""
        return table(self._owning, names, self._fetch_owning)

    def _fetch_owning(self, names: list[str]) -> list[bool]:
        found = self.dictionary.postings([name_key(unqualified(name)) for name in names])
        sizes = {
            place: np.count_nonzero(some["match"] & LAST_WORDS) for place, some in found.items()
        }
        return [bool(sizes.get(place, 0) >= self.hierarchy.plenty) for place in range(len(names))]

    def _fetch_known(self, links: list[tuple[str, str]]) -> list[Known | None]:
        entities = linked_entities(self.dictionary, links)
        references = self.hierarchy.references(list(entities))
        by_id = {
            entity.id: Known(number, entity, reference)
            for (number, entity), reference in zip(entities.items(), references, strict=True)
        }
        return [by_id.get(entity_id) for entity_id, _ in links]

    def _fetch_meanings(self, names: list[str]) -> list[list[Entity]]:
        lists = [
            [
                number
                for place, (number, match, _, _, links, total, _) in enumerate(best.tolist())
                if is_name(match, total) and (not place or 5 * links > best["links"][0])
            ]
            for best in (postings[:MEANINGS] for postings in self.hierarchy.named(names))
        ]
        entities = iter(self.dictionary.entities([number for some in lists for number in some]))
        return [[next(entities) for _ in some] for some in lists]
