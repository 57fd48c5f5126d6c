"""A word's hierarchy: its senses, and the specific references under its general sense."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .aliases import COMMON_NOUN, FIRST_WORDS, INITIALS, LAST_WORDS, TITLE, UNQUALIFIED
from .cache import BatchCache
from .dictionary import Dictionary, singular
from .readings import Form, derived_keys, modifier, name_key, references_key
from .records import POSTING, WHOLE_NAME, Entity
from .reference_rules import Evidence, OwnerFacts, claims, is_reference

CACHED = 20_000
USUAL_LINKS = 10
PLENTY = 15
ENTITIES_A_MEMBER = 10_000
_WHOLE_NAME = int(WHOLE_NAME)  # a flag's arithmetic is slow
_NO_POSTINGS = np.empty(0, POSTING)


@dataclass(eq=False)
class GeneralWord:
    """What the index says of a word that an entity is named after."""

    sense: int  # the entity's number
    common: bool  # the KB writes it in lower case; else it may be a name
    sense_links: float  # from the word to that entity
    family: bool  # whether many titles mark it as general, for a KB of this size
    marked: set[int]  # the entities with such titles, as "President of Malawi"
    postings: np.ndarray

    @cached_property
    def linked(self) -> dict[int, float]:
        """The links from the word to each other entity."""
        rows = self.postings[self.postings["links"] > 0].tolist()
        return {number: links for number, _, _, _, links, _, _ in rows if number != self.sense}

    @cached_property
    def specific_links(self) -> float:
        """To the entities whose titles add to the word."""
        adding = self.marked | self._matching(FIRST_WORDS | LAST_WORDS)
        return sum(links for number, links in self.linked.items() if number in adding)

    @property
    def extended(self) -> bool:
        return bool(self.marked or self._matching(LAST_WORDS))

    @property
    def usually_owned(self) -> bool:
        """Whether most of its links go to titles such as "President of Malawi"."""
        owned = self.marked & self._matching(FIRST_WORDS)
        owned_links = sum(links for number, links in self.linked.items() if number in owned)
        return 2 * owned_links > self.sense_links + sum(self.linked.values())

    def _matching(self, match: int) -> set[int]:
        return set(_numbers_matching(self.postings, match))


class Reference(NamedTuple):
    sense: Entity
    word: str  # its key
    owner: str  # as the title has it; empty if only links and the description tell
    marked: bool  # by "of" or "in"


class Sense(NamedTuple):
    entity: Entity
    references: list[tuple[Entity, str]]  # each with its owner, best first


class Hierarchy:
    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        # How many titles must share a word or an owner to make a family: none in a small KB.
        self.plenty = min(PLENTY, dictionary.kb.info.entities // ENTITIES_A_MEMBER)
        self._words: BatchCache[str, GeneralWord | None] = BatchCache(CACHED)
        self._references: BatchCache[int, Reference | None] = BatchCache(CACHED)

    def general_words(self, keys: Sequence[str]) -> list[GeneralWord | None]:
        return self._words.get(keys, self._fetch_words)

    def marked(self, keys: Iterable[str]) -> set[str]:
        """The words that some title marks as general. It costs no fetch, and few names pass."""
        probes = {references_key(key): key for key in keys}
        return {probes[probe] for probe in self._dictionary.known(probes)}

    def references(self, numbers: Sequence[int]) -> list[Reference | None]:
        """What each entity is a specific reference of, if anything."""
        return self._references.get(numbers, self._fetch_references)

    def senses(self, word: str) -> list[Sense]:
        """The general sense first. Links and popularity order the rest, and the references."""
        key = name_key(word)
        [general] = self.general_words([key])
        named, marked = self._postings([key, references_key(key)])
        numbers = list(dict.fromkeys([*named["entity"].tolist(), *marked["entity"].tolist()]))
        entities = dict(zip(numbers, self._dictionary.entities(numbers), strict=True))
        under = {
            number: (entities[number], reference.owner)
            for number, reference in zip(numbers, self.references(numbers), strict=True)
            if reference and reference.word == key
        }
        senses = [Sense(entities[general.sense], list(under.values()))] if general else []
        return senses + [
            Sense(entities[number], [])
            for number in _numbers_matching(named, _WHOLE_NAME)
            if number not in under and not (general and number == general.sense)
        ]

    def owners(self, keys: Sequence[str]) -> list[list[str]]:
        """For each word, what stands before it in titles: "French", for "navy". Best first."""
        postings = self._postings([*keys, *map(references_key, keys)])
        lists = [_numbers_matching(found, LAST_WORDS) for found in postings]
        lists = [named + marked for named, marked in zip(lists, lists[len(keys) :], strict=False)]
        entities = iter(self._dictionary.entities([number for some in lists for number in some]))
        titles = [[next(entities).title for _ in some] for some in lists]
        return [
            [owner for title in some if (owner := modifier(title, key))]
            for key, some in zip(keys, titles, strict=True)
        ]

    def named(self, names: Sequence[str]) -> list[np.ndarray]:
        """The postings of the entities that each owner's name stands for, best first."""
        keys = list(map(name_key, names))
        found = [_NO_POSTINGS] * len(names)

        def look_up(probes: list[tuple[int, str]]) -> None:
            for probe, postings in self._dictionary.postings([key for _, key in probes]).items():
                place = probes[probe][0]
                if not len(found[place]):
                    kinds = _WHOLE_NAME | (INITIALS if names[place].isupper() else 0)
                    found[place] = postings[postings["match"] & kinds != 0]

        look_up(list(enumerate(keys)))
        unknown = [place for place, postings in enumerate(found) if not len(postings)]
        look_up([(place, key) for place in unknown for key in derived_keys(keys[place])])
        return found

    def _postings(self, keys: Sequence[str]) -> list[np.ndarray]:
        found = self._dictionary.postings(keys)
        return [found.get(place, _NO_POSTINGS) for place in range(len(keys))]

    def _fetch_words(self, keys: list[str]) -> list[GeneralWord | None]:
        lists = self._postings([*keys, *map(references_key, keys)])
        named, marked = lists[: len(keys)], lists[len(keys) :]
        words = [_general_word(*pair, self.plenty) for pair in zip(named, marked, strict=True)]
        # "Districts of Peru" are under District.
        stems = {
            place: stem
            for place, key in enumerate(keys)
            if not words[place] and len(marked[place]) and (stem := singular(key))
        }
        for place, found in zip(stems, self._postings(list(stems.values())), strict=True):
            if (word := _general_word(found, marked[place], self.plenty)) and word.common:
                words[place] = word
        return words

    def _fetch_references(self, numbers: list[int]) -> list[Reference | None]:
        entities = dict(zip(numbers, self._dictionary.entities(numbers), strict=True))
        large_kb = self.plenty > 0
        claimed = [
            (number, claim, name_key(claim.reading.word))
            for number, entity in entities.items()
            for claim in claims(entity, large_kb)
        ]
        if large_kb:
            marked = self.marked(key for *_, key in claimed)
            claimed = [(n, c, key) for n, c, key in claimed if key in marked or c.described]
        words = self.general_words([key for *_, key in claimed])
        claimed = [
            (number, claim, key, word)
            for (number, claim, key), word in zip(claimed, words, strict=True)
            if word and word.sense != number
        ]
        owners = self.named([claim.reading.owner for _, claim, *_ in claimed])
        titles = self._postings([name_key(entities[number].title) for number, *_ in claimed])
        senses = self._dictionary.entities([word.sense for *_, word in claimed])
        found = {}
        for (number, claim, key, word), owner, own, sense in zip(
            claimed, owners, titles, senses, strict=True
        ):
            views = next((row[-1] for row in own.tolist() if row[0] == number), 0)
            evidence = Evidence(
                word.common,
                bool(word.sense_links),
                number in word.linked,
                word.family,
                4 * word.specific_links > word.sense_links,
                large_kb,
            )
            if number not in found and is_reference(
                claim, sense, evidence, OwnerFacts.of(owner, views)
            ):
                _, owner_name, form = claim.reading
                found[number] = Reference(sense, key, owner_name, form is Form.OF)
        return [found.get(number) for number in numbers]


def _numbers_matching(postings: np.ndarray, match: int) -> list[int]:
    return postings["entity"][postings["match"] & match != 0].tolist()


def _general_word(named: np.ndarray, marked: np.ndarray, plenty: int) -> GeneralWord | None:
    if not len(named):
        return None
    listed = set(marked["entity"].tolist())
    numbers, matches = named["entity"].tolist(), named["match"].tolist()
    senses = [
        place
        for place, match in enumerate(matches)
        if match & _WHOLE_NAME and not match & LAST_WORDS and numbers[place] not in listed
    ]
    # The entity with this very title; else what the word usually means ("capital": Capital city).
    if titled := [place for place in senses if matches[place] & TITLE]:
        place = next((place for place in titled if matches[place] & COMMON_NOUN), titled[0])
    elif senses and matches[place := senses[0]] & COMMON_NOUN:
        if named["links"][place] < USUAL_LINKS and not (matches[place] & UNQUALIFIED and listed):
            return None
    else:
        return None
    common, links = bool(matches[place] & COMMON_NOUN), float(named["links"][place])
    return GeneralWord(numbers[place], common, links, len(listed) >= plenty, listed, named)
