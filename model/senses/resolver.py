"""The step after the cascade: general words take their references, and references their senses."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

from ...kb_index.dictionary import Dictionary
from ..annotations import Annotation
from ..requests import Request
from .choice import Question, choose
from .names import Names
from .owners import find_owners
from .places import Place, UseFinder
from .references import ReferenceFinder
from .uses import Use
from .weights import SenseWeights


class SenseResolver:
    def __init__(
        self, dictionary: Dictionary, concepts: bool = False, model: Path | None = None
    ) -> None:
        self._names = Names(dictionary)
        self._uses = UseFinder(self._names, concepts)
        self._finder = ReferenceFinder(self._names)
        self._weights = SenseWeights.load(model)

    def resolve(
        self, requests: Sequence[Request], answers: Sequence[Sequence[Annotation]]
    ) -> list[list[Annotation]]:
        """The answers for each text, and those that come back, are distinct and in text order."""
        known = self._names.known(
            (a.entity_id, a.title) for some in answers for a in some if a.entity_id and a.title
        )
        senses = {key: link.reference.sense.id for key, link in known.items() if link.reference}
        resolved = [
            [a._replace(sense_id=senses[a.entity_id]) if a.entity_id in senses else a for a in some]
            for some in answers
        ]
        uses = list(self._uses.uses(requests, resolved, known))
        questions = [question for question in self._questions(uses) if not question.settled]
        asked = [question for question in questions if question.needs_options]
        options = iter(self._finder.options([q.use for q in asked], [q.owner for q in asked]))
        for question in questions:
            some = next(options) if question.needs_options else []
            if answer := choose(question, some, self._weights):
                _put(resolved[question.place.text], answer)
        return resolved

    def _questions(self, uses: list[tuple[Place, Use]]) -> list[Question]:
        senses = self._names.dictionary.entities([use.word.sense for _, use in uses])
        owners = find_owners(self._names, [use for _, use in uses])
        titled = [p.link.reference.owner if p.link and p.link.reference else "" for p, _ in uses]
        meanings = self._names.meanings(titled)
        return [
            Question(
                place,
                use,
                sense,
                owner,
                self._weights.chance_of_specific(use, owner),
                frozenset(entity.id for entity in meanings[name]),
            )
            for (place, use), sense, owner, name in zip(uses, senses, owners, titled, strict=True)
        ]


def _put(answers: list[Annotation], answer: Annotation) -> None:
    """In its place, and in that of any other answer for its span."""
    place = bisect_left(answers, answer[:2], key=lambda other: other[:2])
    replaces = place < len(answers) and answers[place][:2] == answer[:2]
    answers[place : place + replaces] = [answer]
