"""A word's hierarchy: its senses, and the specific references under its general sense."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .aliases import COMMON_NOUN, FIRST_WORDS, INITIALS, LAST_WORDS, TITLE, UNQUALIFIED
from .cache import BatchCache
from .dictionary import Dictionary, singular
from .readings import (
    Form,
    definition_readings,
    modifier,
    name_key,
    owner_keys,
    references_key,
    title_readings,
)
from .records import POSTING, WHOLE_NAME, Entity
from .reference_rules import Evidence, OwnerFacts, is_reference

CACHED = 20_000
USUAL_LINKS = 10
PLENTY = 15
ENTITIES_A_MEMBER = 10_000
_WHOLE_NAME = int(WHOLE_NAME)  # a flag's arithmetic is slow
_NO_POSTINGS = np.empty(0, POSTING)


class GeneralWord(NamedTuple):
    """What the index says of a word that an entity is named after."""

    sense: int  # the entity's number
    common: bool  # the KB writes it in lower case; else it may be a name
    sense_links: float  # from the word to that entity
    linked: dict[int, float]  # and to each other one
    specific_links: float  # and to those whose titles add to the word
    marked_references: int  # titles such as "President of Malawi"
    extended: bool  # whether any title adds to it
    family: bool  # whether many do so with an owner, for a KB of this size
    usually_owned: bool  # whether most of its links go to titles such as "President of Malawi"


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
            for number in named["entity"][named["match"] & _WHOLE_NAME != 0].tolist()
            if number not in under and not (general and number == general.sense)
        ]

    def owners(self, keys: Sequence[str]) -> list[list[str]]:
        """For each word, what stands before it in titles: "French", for "navy". Best first."""
        lists = [
            [n for n, match, *_ in found.tolist() if match & LAST_WORDS]
            for found in self._postings([*keys, *map(references_key, keys)])
        ]
        lists = [named + marked for named, marked in zip(lists, lists[len(keys) :], strict=False)]
        entities = iter(self._dictionary.entities([number for some in lists for number in some]))
        titles = [[next(entities).title for _ in some] for some in lists]
        return [
            [owner for title in some if (owner := modifier(title, key))]
            for key, some in zip(keys, titles, strict=True)
        ]

    def named(self, names: Sequence[str]) -> list[np.ndarray]:
        """The postings of the entities that each owner's name stands for, best first."""
        probes = [(place, key) for place, name in enumerate(names) for key in owner_keys(name)]
        found = [_NO_POSTINGS] * len(names)
        for probe, postings in self._dictionary.postings([key for _, key in probes]).items():
            place = probes[probe][0]
            if not len(found[place]):
                kinds = _WHOLE_NAME | (INITIALS if names[place].isupper() else 0)
                found[place] = postings[postings["match"] & kinds != 0]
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
        readings = [
            (number, reading, name_key(reading.word))
            for number, entity in entities.items()
            for reading in (*title_readings(entity.title), *definition_readings(entity.description))
        ]
        words = self.general_words([key for *_, key in readings])
        readings = [
            (number, reading, key, word)
            for (number, reading, key), word in zip(readings, words, strict=True)
            if word and word.sense != number
        ]
        owners = self.named([reading.owner for _, reading, *_ in readings])
        titles = self._postings([name_key(entities[number].title) for number, *_ in readings])
        senses = self._dictionary.entities([word.sense for *_, word in readings])
        found = {}
        for (number, reading, key, word), owner, own, sense in zip(
            readings, owners, titles, senses, strict=True
        ):
            views = own["views"][own["entity"] == number].max(initial=0)
            evidence = Evidence(
                word.common,
                bool(word.sense_links),
                number in word.linked,
                word.family,
                self.plenty > 0,
            )
            if number not in found and is_reference(
                entities[number], reading, sense, evidence, OwnerFacts.of(owner, views)
            ):
                found[number] = Reference(sense, key, reading.owner, reading.form is Form.OF)
        return [found.get(number) for number in numbers]


def _general_word(named: np.ndarray, marked: np.ndarray, plenty: int) -> GeneralWord | None:
    if not len(named):
        return None
    listed = set(marked["entity"].tolist())
    rows = [(number, match, links) for number, match, _, _, links, *_ in named.tolist()]
    senses = [
        (number, match, links)
        for number, match, links in rows
        if match & _WHOLE_NAME and not match & LAST_WORDS and number not in listed
    ]
    # The entity with this very title; else what the word usually means ("capital": Capital city).
    titled = [row for row in senses if row[1] & TITLE]
    usual = [
        (number, match, links)
        for number, match, links in senses[:1]
        if links >= USUAL_LINKS or (match & UNQUALIFIED and listed)
    ]
    common = [row for row in titled if row[1] & COMMON_NOUN]
    common = common or [row for row in usual if row[1] & COMMON_NOUN and not titled]
    if not (choices := common or titled):
        return None
    sense, _, sense_links = choices[0]
    specific_links = sum(
        links
        for number, match, links in rows
        if number != sense and (match & (FIRST_WORDS | LAST_WORDS) or number in listed)
    )
    linked = {number: links for number, _, links in rows if links and number != sense}
    owned_links = sum(links for n, match, links in rows if n in listed and match & FIRST_WORDS)
    extended = bool(listed) or any(match & LAST_WORDS for _, match, _ in rows)
    return GeneralWord(
        sense,
        bool(common),
        sense_links,
        linked,
        specific_links,
        len(listed),
        extended,
        len(listed) >= plenty,
        2 * owned_links > sense_links + sum(linked.values()),
    )
