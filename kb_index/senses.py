"""A word's hierarchy: its senses, and the specific references under its general sense."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .aliases import COMMON_NOUN, FIRST_WORDS, LAST_WORDS, TITLE, UNQUALIFIED
from .cache import BatchCache
from .dictionary import Dictionary
from .readings import Form, Reading, definition_readings, name_key, references_key, title_readings
from .records import POSTING, WHOLE_NAME, Entity

CACHED = 50_000
USUAL_LINKS = 10
WELL_KNOWN_LINKS = 100
_COPULA = re.compile(r" (?:is|was) (?:an?|the) ")
_NO_POSTINGS = np.empty(0, POSTING)


class GeneralWord(NamedTuple):
    """What the index says of a word that an entity is named after."""

    sense: int  # the entity's number
    common: bool  # the KB writes it in lower case; else it may be a name
    sense_links: float  # from the word to that entity
    linked: dict[int, float]  # and to each other one
    specific_links: float  # and to those whose titles add to the word
    marked_references: int  # titles such as "President of Malawi"


class Reference(NamedTuple):
    sense: Entity
    word: str  # its key
    owner: str  # as the title has it; empty if only links and the description tell


class Sense(NamedTuple):
    entity: Entity
    references: list[tuple[Entity, str]]  # each with its owner, best first


class Hierarchy:
    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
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
            for number in named["entity"][named["match"] & WHOLE_NAME.value != 0].tolist()
            if number not in under and not (general and number == general.sense)
        ]

    def _postings(self, keys: Sequence[str]) -> list[np.ndarray]:
        found = self._dictionary.postings(keys)
        return [found.get(place, _NO_POSTINGS) for place in range(len(keys))]

    def _fetch_words(self, keys: list[str]) -> list[GeneralWord | None]:
        lists = self._postings([*keys, *map(references_key, keys)])
        return list(map(_general_word, lists[: len(keys)], lists[len(keys) :]))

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
        owners = self._postings([name_key(reading.owner) for _, reading, *_ in readings])
        titles = self._postings([name_key(entities[number].title) for number, *_ in readings])
        accepted = {}
        for (number, reading, key, word), owner, own in zip(readings, owners, titles, strict=True):
            if number not in accepted:
                known = _Owner.of(owner, own["views"][own["entity"] == number].max(initial=0))
                if _is_reference(entities[number], reading, word, number in word.linked, known):
                    accepted[number] = word.sense, key, reading.owner
        senses = self._dictionary.entities([sense for sense, *_ in accepted.values()])
        found = {
            number: Reference(sense, key, owner)
            for (number, (_, key, owner)), sense in zip(accepted.items(), senses, strict=True)
        }
        return [found.get(number) for number in numbers]


def _general_word(named: np.ndarray, marked: np.ndarray) -> GeneralWord | None:
    if not len(named):
        return None
    listed = set(marked["entity"].tolist())
    rows = list(
        zip(*(named[field].tolist() for field in ("entity", "match", "links")), strict=True)
    )
    senses = [
        (number, match, links)
        for number, match, links in rows
        if match & WHOLE_NAME.value and not match & LAST_WORDS and number not in listed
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
    return GeneralWord(sense, bool(common), sense_links, linked, specific_links, len(listed))


class _Owner(NamedTuple):
    common: bool = False  # a common noun, such as the "Thrones" of "Game of Thrones"
    name: bool = False
    greater: bool = False  # a name at least as popular as its reference, unlike "Larry" of "King"

    @staticmethod
    def of(postings: np.ndarray, reference_views: float) -> "_Owner":
        for _, match, _, _, _, entity_links, views in postings[:3].tolist():
            if match & WHOLE_NAME.value:
                # Among many links, a few are in lower case whatever the word.
                if match & COMMON_NOUN and entity_links < WELL_KNOWN_LINKS:
                    return _Owner(common=True)
                return _Owner(name=True, greater=views >= reference_views)
        return _Owner()


def _is_reference(
    entity: Entity, reading: Reading, word: GeneralWord, linked: bool, owner: _Owner
) -> bool:
    """Tells "Bank of England" and "Royal Navy" from "Game of Thrones" and "Larry King"."""
    if reading.form is Form.DEFINITION:
        return word.common and linked
    description = entity.description or ""
    said = _calls_it(description, entity.title, reading.word)
    # People, firms and works take no article, unlike "The President of Malawi is…".
    bare = description.startswith(entity.title.partition(" ")[0]) and _COPULA.search(description)
    if bare and not said and not reading.word.islower():
        return reading.form is Form.OF and word.common and linked
    if reading.form is Form.OF:
        return said or linked or not owner.common
    if not word.common:  # if it has links, they all have a capital: a name, as in "South Africa"
        return not word.sense_links and (said or owner.greater)
    if linked and (said or reading.word.islower() or description.startswith("The ")):
        return True
    return owner.greater or (owner.name and said)


def _calls_it(description: str, title: str, word: str) -> bool:
    """Whether the word stands in lower case, apart from the title."""
    words = f" {' '.join(re.findall(r'[^ ,.;]+', description))} "
    return f" {word.lower()} " in words.replace(title[1:], "")
