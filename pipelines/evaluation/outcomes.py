"""Each answer beside its label, and the cause of each error."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from typing import NamedTuple

from ...kb_index.records import Span
from ...model.annotations import Annotation, Explanation
from ...model.labelled import Gold, Labelled
from .kb_facts import Facts
from .scoring import Answers, overlap

CAUSES = {
    "no_candidate": "The KB offers no candidate that is the labelled entity.",
    "cut_from_shortlist": "The labelled entity was a candidate, but was dropped before the choice.",
    "wrong_choice": "Another entity was chosen.",
    "false_nil": "The answer is NIL, though the KB has the entity.",
    "missed_nil": "The label is NIL, but the mention was linked.",
    "span": "On raw text, a mention was missed, has other bounds, or has no label.",
}
CHANGES = {
    "fixed": "Wrong in the baseline, and right now.",
    "broken": "Right in the baseline, and wrong now.",
    "still_wrong": "Wrong in both, with another answer.",
}


class Earlier(NamedTuple):
    """The baseline report's answer."""

    entity_id: str | None
    title: str | None
    right: bool


@dataclass
class Outcome:
    row: int  # of its text
    gold: Gold | None  # None for a link that overlaps no label
    answer: Annotation | None  # None if the system said nothing there
    raw: bool  # the system had to find the span
    facts: Facts | None = None
    before: Earlier | None = None
    explained: Mapping[Span, Explanation] | None = None  # all the mentions of its text

    @property
    def span(self) -> Span:
        mention = self.gold or self.answer
        assert mention is not None
        return mention.start, mention.end

    @property
    def label(self) -> str | None:
        return self.gold.entity_id if self.gold else None

    @property
    def link(self) -> str | None:
        return self.answer.entity_id if self.answer else None

    @property
    def score(self) -> float:
        return self.answer.score if self.answer else nan

    @property
    def right(self) -> bool:
        return self.link == self.label and (self.link is None or self._same_span)

    @property
    def explanation(self) -> Explanation | None:
        return self.explained.get(self.answer[:2]) if self.explained and self.answer else None

    @property
    def change(self) -> str | None:
        if self.before is None:
            return None
        if self.right != self.before.right:
            return "fixed" if self.right else "broken"
        return "still_wrong" if self.link != self.before.entity_id else None

    @property
    def cause(self) -> str | None:
        """The first step that went wrong."""
        if self.right:
            return None
        if self.raw and not self._same_span:
            return "span"
        if self.label is None:
            return "missed_nil"
        options = self.explanation.options if self.explanation else []
        option = next((each for each in options if each.entity_id == self.label), None)
        if not option and self.facts and self.facts.rank is None:
            return "no_candidate"
        if options and (not option or option.final is None):
            return "cut_from_shortlist"
        return "false_nil" if self.link is None else "wrong_choice"

    @property
    def _same_span(self) -> bool:
        return bool(self.gold and self.answer and self.gold[:2] == self.answer[:2])


def gold_outcomes(
    examples: Sequence[Labelled], answers: Answers, raw: bool, facts: Sequence[Facts] | None = None
) -> list[Outcome]:
    """One for each gold mention. No answer counts as NIL, as many systems list only links."""
    outcomes = []
    for row, (example, found) in enumerate(zip(examples, answers, strict=True)):
        by_span = {answer[:2]: answer for answer in found}
        labelled = {gold[:2] for gold in example.mentions}
        strays = [a for a in found if a.entity_id and a[:2] not in labelled] if raw else []
        for gold in example.mentions:
            answer = by_span.get(gold[:2]) or next((a for a in strays if overlap(a, gold)), None)
            outcomes.append(
                Outcome(row, gold, answer, raw, facts[len(outcomes)] if facts else None)
            )
    return outcomes


def other_links(answers: Answers, outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
    """The links found in raw text that answer none of the gold mentions."""
    taken = {(outcome.row, outcome.answer) for outcome in outcomes}
    for row, found in enumerate(answers):
        for answer in found:
            if answer.entity_id and (row, answer) not in taken:
                yield Outcome(row, None, answer, raw=True)
