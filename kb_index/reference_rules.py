"""Tells "Bank of England" and "Royal Navy" from "Game of Thrones" and "Larry King"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .aliases import COMMON_NOUN
from .normalise import WORD, folded_words
from .readings import (
    Form,
    Reading,
    definition_readings,
    is_place_adjective,
    marks_a_word,
    name_key,
    title_readings,
)
from .records import Entity

WELL_KNOWN_LINKS = 100
_COPULA = re.compile(r"( (?:is|was) (?:an?|the) )")
_END_OF_DEFINITION = re.compile(r"[,;]| (?:that|which|who|with|by|from|consisting) ")


class Claim(NamedTuple):
    """A reading that the entity's own description allows."""

    reading: Reading
    described: bool  # the description calls it by the word
    bare: bool = False  # or else takes no article, as people, firms and works take none
    copula: str = ""  # " is a "


class Evidence(NamedTuple):
    common: bool  # the KB writes the word in lower case
    sense_linked: bool  # the word links to its sense
    linked: bool  # and to the entity in question
    family: bool  # many titles mark the word as general
    often_specific: bool  # a fair share of its links go to longer titles, unlike for "star"
    large_kb: bool  # where many a name happens to end in a general word


class OwnerFacts(NamedTuple):
    common: bool = False  # a common noun, such as "Thrones"
    name: bool = False
    greater: bool = False  # a name at least as popular as its reference, unlike "Larry"
    well_known: bool = False
    also_common: bool = False  # at times in lower case, as "West" is

    @staticmethod
    def of(postings: np.ndarray, reference_views: float) -> "OwnerFacts":
        if not len(postings):
            return OwnerFacts()
        _, match, _, _, _, entity_links, views = postings[0].tolist()
        if not is_name(match, entity_links):
            return OwnerFacts(common=True)
        greater, well_known = views >= reference_views, entity_links >= WELL_KNOWN_LINKS
        return OwnerFacts(False, True, greater, well_known, bool(match & COMMON_NOUN))


def is_name(match: int, entity_links: float) -> bool:
    """Among many links, a few are in lower case whatever the word."""
    return not match & COMMON_NOUN or entity_links >= WELL_KNOWN_LINKS


def claims(entity: Entity, large_kb: bool) -> Iterator[Claim]:
    """Likeliest first. Most names have none, and so cost no look-up."""
    title, description = entity.title, entity.description or ""
    before, copula, after = (*_COPULA.split(description, maxsplit=1), "", "")[:3]
    definition = after or before
    bare = description.startswith(title.partition(" ")[0])
    # "Bulgarian Navy" takes an article, unlike "Larry King".
    proper = (bare and copula) or (large_kb and description and not description.startswith("The "))
    if not proper or marks_a_word(title) or title.rpartition(" ")[2].lower() in definition:
        for reading in title_readings(title):
            if large_kb and _is_narrower_sense(reading, title, description):
                continue
            if (said := _calls_it(definition, title, reading.word)) or reading.word.islower():
                yield Claim(reading, said)
            elif reading.form is Form.OF or not proper:
                yield Claim(reading, False, bare, copula)
    for reading in definition_readings(description):
        yield Claim(reading, True)


def is_reference(claim: Claim, sense: Entity, evidence: Evidence, owner: OwnerFacts) -> bool:
    reading, said, bare, copula = claim
    word, _, form = reading
    common, sense_linked, linked, family, often_specific, large_kb = evidence
    if _is_lookalike(sense.title, word):
        return False
    if form is Form.DEFINITION:
        return common and linked
    if bare and (copula or not common):  # "Bank of Dave is a film", "Mary II was Queen"
        return common and (linked or copula == " is the ")
    if reading.owner.endswith(")"):  # "Flag of Georgia (country)", but not "King of Spain (song)"
        return owner.name
    if form is Form.OF:
        return said or linked or not owner.common

    if not common and sense_linked and not word.islower():
        return False  # its links all have a capital: a name, as in "South Africa"
    if not large_kb:
        return owner.greater or (said and (owner.name or not common)) or (linked and word.islower())
    if not name_key(word).startswith(name_key(sense.title)):
        return False  # "Naval base" is no "Base (chemistry)", though "base" usually is
    if said or word.islower():
        return linked or (owner.name if said else owner.well_known)
    # "Bulgarian Navy", but not "Houston Rockets" or "West Bank".
    named = not owner.also_common or " " in reading.owner or is_place_adjective(reading.owner)
    owned = named and owner.well_known and owner.greater
    return common and family and (linked or (often_specific and owned))


def _is_narrower_sense(reading: Reading, title: str, description: str) -> bool:
    """Whether its first words only describe, as in "Flood control", and name no owner."""
    word, owner, form = reading
    if form is not Form.MODIFIER or not word.islower() or is_place_adjective(owner):
        return False
    named = not owner[1:].islower() or description.startswith(f"The {owner}")
    return not named and title == f"{owner} {word}"  # and not "Earth's magnetic field"


def _calls_it(definition: str, title: str, word: str) -> bool:
    """Whether its first phrase has the word in lower case, apart from the title."""
    if (word := word.lower()) not in definition:
        return False
    phrase = _END_OF_DEFINITION.split(definition, maxsplit=1)[0]
    return f" {word} " in f" {phrase.rstrip('.')} ".replace(title[1:], "")


def _is_lookalike(title: str, word: str) -> bool:
    """A name that shares the word's key: "TransIT", "Bug!" or "Brad Shaw"."""
    if title == word or name_key(title) != name_key(word):
        return False
    respelled = folded_words(title) != folded_words(word) or not (title[0] + title[-1]).isalnum()
    return respelled or (_has_inner_capitals(title) and not _has_inner_capitals(word))


def _has_inner_capitals(name: str) -> bool:
    return any(part[1:] != part[1:].lower() for part in WORD.findall(name, concurrent=False))
