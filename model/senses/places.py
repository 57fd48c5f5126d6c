"""Where general words stand in a batch's texts.

Level 1 is the cascade's: a word that it linked to another sense stays as it is.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...kb_index.readings import Form, name_key, phrase_readings
from ...kb_index.records import Span
from ...kb_index.senses import GeneralWord
from ..annotations import Annotation
from ..requests import Request
from .names import Known, Names
from .uses import Spot, Use, neighbours, owned_words


class Place(NamedTuple):
    text: int
    answer: Annotation  # the cascade's, or a NIL for a word that is no mention yet
    link: Known | None
    found: bool


class _Guess(NamedTuple):
    place: Place
    span: Span
    surface: str


def general_uses(
    names: Names,
    requests: Sequence[Request],
    answers: Sequence[Sequence[Annotation]],
    known: dict[str, Known],
    concepts: bool,
) -> Iterator[tuple[Place, Use]]:
    phrases = _doubtful_phrases(names, [answer for some in answers for answer in some])
    groups: list[list[_Guess]] = []  # of alternatives, best first
    spots = []
    for text, (request, some) in enumerate(zip(requests, answers, strict=True)):
        places = [Place(text, answer, known.get(answer.entity_id or ""), True) for answer in some]
        spots.append([Spot(*place.answer[:2], place.link) for place in places])
        groups += [list(_within(place, place.answer in phrases)) for place in places]
        if request.spans is None:
            owned = owned_words(request.text, some, concepts)
            groups += [[_unfound(text, request.text, span) for span in spans] for spans in owned]

    keys = {guess.surface: name_key(guess.surface) for group in groups for guess in group}
    words = dict(zip(keys, names.hierarchy.general_words(list(keys.values())), strict=True))
    large_kb = names.hierarchy.plenty > 0
    for group in groups:
        for place, span, surface in group:
            key, word, whole = keys[surface], words[surface], place.answer[:2]
            if word and _is_under(place, surface, key, word, large_kb):
                around = neighbours(spots[place.text], *whole)
                yield (
                    place,
                    Use(requests[place.text].text, *span, key, word, around, large_kb, whole),
                )
                break


def _doubtful_phrases(names: Names, answers: list[Annotation]) -> set[Annotation]:
    """Mentions of several words that are NIL, or no usual name of their link."""
    phrases = [
        answer
        for answer in answers
        if " " in answer.surface and answer.surface.lower() != (answer.title or "").lower()
    ]
    meanings = names.meanings(answer.surface for answer in phrases if answer.entity_id)
    return {a for a in phrases if all(e.id != a.entity_id for e in meanings.get(a.surface, ()))}


def _within(place: Place, is_phrase: bool) -> Iterator[_Guess]:
    start, end, surface, *_ = place.answer
    yield _Guess(place, (start, end), surface)
    for word, _, form in phrase_readings(surface) if is_phrase else ():  # "Malawian president"
        first = start if form is Form.OF else end - len(word)
        yield _Guess(place, (first, first + len(word)), word)


def _unfound(number: int, text: str, span: Span) -> _Guess:
    surface = text[slice(*span)]
    answer = Annotation(*span, surface, None, None, None, 0.0, "concept")
    return _Guess(Place(number, answer, None, False), span, surface)


def _is_under(place: Place, surface: str, key: str, word: GeneralWord, large_kb: bool) -> bool:
    """Whether the word is a common noun here, and the cascade chose no other sense of it."""
    link = place.link
    if link and link.reference and link.reference.word == key:
        return True
    if large_kb:
        # A word that is always linked with a capital is a name.
        general = word.extended and (word.common or not word.sense_links)
    else:
        general = word.marked_references or surface.islower() or (word.extended and word.common)
    if not general or not link:
        return bool(general) and place.answer.entity_id is None
    title = name_key(link.entity.title)
    if title.endswith(key) and title != key:
        return not large_kb and surface.islower()  # a sibling whose owner the KB lacks
    return link.number == word.sense or (word.common and title == key)
