"""The errors and changes as the page's script reads them. Texts and entities are stored once."""

from collections.abc import Sequence
from math import isnan
from typing import Any

from ....kb_index.dictionary import Dictionary
from ...terminal import SHOWN_OPTIONS
from ..evaluate import Result
from ..outcomes import Outcome


def listing(results: Sequence[Result], dictionary: Dictionary | None) -> dict[str, Any]:
    entities = _Entities(dictionary)
    places: dict[tuple[int, int, bool], int] = {}
    texts, items = [], []
    for number, result in enumerate(results):
        for outcome in sorted(result.listed, key=lambda each: (each.row, each.span)):
            key = number, outcome.row, outcome.raw
            if key not in places:
                places[key] = len(texts)
                texts.append(_text(number, result, outcome, entities))
            items.append({"text": places[key], **_item(outcome, entities)})
    return {"entities": list(entities.places), "texts": texts, "items": items}


class _Entities:
    def __init__(self, dictionary: Dictionary | None) -> None:
        self.places: dict[tuple[str | None, str], int] = {}
        self._dictionary = dictionary

    def place(self, entity_id: str | None, title: str | None) -> int:
        return self.places.setdefault((entity_id, title or entity_id or "NIL"), len(self.places))

    def places_of(self, numbers: list[int]) -> list[int]:
        found = self._dictionary.entities(numbers) if self._dictionary else []
        return [self.place(entity.id, entity.title) for entity in found]


def _text(number: int, result: Result, outcome: Outcome, entities: _Entities) -> dict[str, Any]:
    explained = sorted((outcome.explained or {}).values(), key=lambda each: each.turn)
    return {
        "set": number,
        "id": result.labelled.ids[outcome.row],
        "text": result.labelled.examples[outcome.row].text,
        "raw": outcome.raw,
        "turns": [
            [a.start, a.end, entities.place(a.entity_id, a.title), _short(a.score)]
            for a in (each.annotation for each in explained)
        ],
    }


def _item(outcome: Outcome, entities: _Entities) -> dict[str, Any]:
    answer, facts, before = outcome.answer, outcome.facts, outcome.before
    title = facts.entity.title if facts and facts.entity else None
    item = {
        "span": outcome.span,
        "cause": outcome.cause,
        "change": outcome.change,
        "label": entities.place(outcome.label, title) if outcome.gold else None,
        "answer": entities.place(answer.entity_id, answer.title) if answer else None,
        "found": answer[:2] if answer and answer[:2] != outcome.span else None,
        "score": _short(outcome.score),
        "before": entities.place(*before[:2]) if before and outcome.change else None,
        "candidates": len(facts.candidates) if facts else None,
        "rank": facts.rank if facts else None,
        "outside": True if facts and outcome.label and not facts.entity else None,
        "options": _options(outcome, entities),
    }
    return {key: value for key, value in item.items() if value is not None}


def _options(outcome: Outcome, entities: _Entities) -> list[list[float | None]]:
    """The best few and the labelled one, with each stage's score; else the KB's first few."""
    if outcome.explanation:
        return [
            [entities.place(entity_id, title), *map(_short, scores)]
            for place, (entity_id, title, *scores) in enumerate(outcome.explanation.options)
            if place < SHOWN_OPTIONS or (entity_id == outcome.label and (entity_id or not title))
        ]
    first = outcome.facts.candidates[:SHOWN_OPTIONS].tolist() if outcome.facts else []
    return [[place] for place in entities.places_of(first)]


def _short(score: float | None) -> float | None:
    return None if score is None or isnan(score) else round(score, 2) or 0
