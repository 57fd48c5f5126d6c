"""Where general words stand in a batch's texts.

Level 1 is the cascade's: a word that it linked to another sense stays as it is.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...kb_index.cache import BatchCache
from ...kb_index.readings import Form, name_key, phrase_readings
from ...kb_index.records import Span
from ...kb_index.senses import CACHED, GeneralWord
from ..annotations import Annotation
from ..requests import Request
from .names import Known, Names, table
from .uses import Spot, Use, neighbours, owned_words

_Mention = tuple[str, str | None]  # a surface, and the id of its link


class Place(NamedTuple):
    text: int
    answer: Annotation  # the cascade's, or a NIL for a word that is no mention yet
    link: Known | None


class _Part(NamedTuple):
    """The general word in a surface."""

    start: int
    end: int
    key: str
    word: GeneralWord


class UseFinder:
    def __init__(self, names: Names, concepts: bool) -> None:
        self._names, self._concepts = names, concepts
        self._large_kb = names.hierarchy.plenty > 0
        self._parts: BatchCache[_Mention, _Part | None] = BatchCache(CACHED)

    def uses(
        self,
        requests: Sequence[Request],
        answers: Sequence[Sequence[Annotation]],
        known: dict[str, Known],
    ) -> Iterator[tuple[Place, Use]]:
        spots: dict[int, list[Spot]] = {}
        inside = list(self._in_mentions(answers, known))
        every = [*inside, *self._outside_mentions(requests, answers)]
        for row, (place, (start, end, key, word)) in enumerate(every):
            number, whole = place.text, place.answer[:2]
            if number not in spots:
                spots[number] = [
                    Spot(a.start, a.end, known.get(a.entity_id or "")) for a in answers[number]
                ]
            span, around = (whole[0] + start, whole[0] + end), neighbours(spots[number], *whole)
            text, found = requests[number].text, row < len(inside)
            yield place, Use(text, *span, key, word, around, self._large_kb, whole, found)

    def _in_mentions(
        self, answers: Sequence[Sequence[Annotation]], known: dict[str, Known]
    ) -> Iterator[tuple[Place, _Part]]:
        mentions = ((a.surface, a.entity_id) for some in answers for a in some)
        parts = table(self._parts, mentions, lambda new: self._fetch_parts(new, known))
        for number, some in enumerate(answers):
            for answer in some:
                if part := parts[answer.surface, answer.entity_id]:
                    yield Place(number, answer, known.get(answer.entity_id or "")), part

    def _outside_mentions(
        self, requests: Sequence[Request], answers: Sequence[Sequence[Annotation]]
    ) -> Iterator[tuple[Place, _Part]]:
        groups = [
            (number, text, spans)
            for number, ((text, given), some) in enumerate(zip(requests, answers, strict=True))
            if some and given is None
            for spans in owned_words(text, some, self._concepts)
        ]
        parts = self._first_general([(text, spans, None) for _, text, spans in groups])
        for row, (start, end, key, word) in parts.items():
            number, text, _ = groups[row]
            answer = Annotation(start, end, text[start:end], None, None, None, 0.0, "concept")
            yield Place(number, answer, None), _Part(0, end - start, key, word)

    def _fetch_parts(self, mentions: list[_Mention], known: dict[str, Known]) -> list[_Part | None]:
        links = [known.get(entity_id or "") for _, entity_id in mentions]
        parts = self._first_general(
            [
                (surface, _spans(surface, link) if link or not entity_id else [], link)
                for (surface, entity_id), link in zip(mentions, links, strict=True)
            ]
        )
        # A usual name of its link, such as "US Navy", is not taken apart.
        split = {
            row: surface
            for row, part in parts.items()
            if links[row] and part.end - part.start < len(surface := mentions[row][0])
        }
        meanings = self._names.meanings(split.values())
        for row, surface in split.items():
            if any(entity.id == mentions[row][1] for entity in meanings[surface]):
                del parts[row]
        return list(map(parts.get, range(len(mentions))))

    def _first_general(self, rows: list[tuple[str, list[Span], Known | None]]) -> dict[int, _Part]:
        """For each text that has one, the first of its spans that is a general word."""
        guesses = [
            (row, start, end, name_key(text[start:end]))
            for row, (text, spans, _) in enumerate(rows)
            for start, end in spans
        ]
        hierarchy = self._names.hierarchy
        if self._large_kb:
            marked = hierarchy.marked(key for *_, key in guesses)
            guesses = [each for each in guesses if each[-1] in marked]
        parts: dict[int, _Part] = {}
        words = hierarchy.general_words([key for *_, key in guesses])
        for (row, start, end, key), word in zip(guesses, words, strict=True):
            text, _, link = rows[row]
            if word and _is_under(link, text[start:end], key, word, self._large_kb):
                parts.setdefault(row, _Part(start, end, key, word))
        return parts


def _spans(surface: str, link: Known | None) -> list[Span]:
    """Where a general word may stand, best first: "Malawian president" holds its owner too."""
    size = len(surface)
    if " " not in surface or (link and surface.lower() == link.entity.title.lower()):
        return [(0, size)]
    return [(0, size)] + [
        (0, len(word)) if form is Form.OF else (size - len(word), size)
        for word, _, form in phrase_readings(surface)
    ]


def _is_under(
    link: Known | None, surface: str, key: str, word: GeneralWord, large_kb: bool
) -> bool:
    """Whether the word is a common noun here, and the cascade chose no other sense of it."""
    if link and link.reference and link.reference.word == key:
        return True
    if large_kb:  # a word that is always linked with a capital is a name
        general = word.common or not word.sense_links
    else:
        general = word.marked or surface.islower() or (word.extended and word.common)
    if not general or not link:
        return bool(general)
    title = name_key(link.entity.title)
    if title.endswith(key) and title != key:
        return not large_kb and surface.islower()  # a sibling whose owner the KB lacks
    return link.number == word.sense or (word.common and title == key)
