"""The step after the cascade: general words take their references, and references their senses."""

from collections.abc import Sequence
from pathlib import Path

from ...kb_index.dictionary import Dictionary
from ..annotations import Annotation
from ..requests import Request
from .choice import Question, choose
from .names import Known, Names
from .owners import find_owners
from .places import Place, general_uses
from .references import ReferenceFinder
from .uses import Use
from .weights import SenseWeights


class SenseResolver:
    def __init__(
        self, dictionary: Dictionary, concepts: bool = False, model: Path | None = None
    ) -> None:
        self._names, self._concepts = Names(dictionary), concepts
        self._finder = ReferenceFinder(self._names)
        self._weights = SenseWeights.load(model)

    def resolve(
        self, requests: Sequence[Request], answers: Sequence[Sequence[Annotation]]
    ) -> list[list[Annotation]]:
        """The answers for each text, and those that come back, are distinct and in text order."""
        known = self._names.known(
            (a.entity_id, a.title) for some in answers for a in some if a.entity_id and a.title
        )
        answers = [[_with_sense(answer, known) for answer in some] for some in answers]
        uses = list(general_uses(self._names, requests, answers, known, self._concepts))
        questions = [question for question in self._questions(uses) if not question.settled]
        options = self._finder.options([q.use for q in questions], [q.owner for q in questions])

        resolved = [{answer[:2]: answer for answer in some} for some in answers]
        for question, some in zip(questions, options, strict=True):
            if answer := choose(question, some, self._weights):
                resolved[question.place.text][answer[:2]] = answer
        return [[some[span] for span in sorted(some)] for some in resolved]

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


def _with_sense(answer: Annotation, known: dict[str, Known]) -> Annotation:
    link = known.get(answer.entity_id or "")
    return answer._replace(sense_id=link.reference.sense.id) if link and link.reference else answer
