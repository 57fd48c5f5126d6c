"""Scores answers against gold mentions."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...model.annotations import Annotation
from ...model.labelled import Gold, Labelled

Answers = Sequence[Sequence[Annotation]]


@dataclass(frozen=True)
class EndToEnd:
    precision: float
    recall: float
    f1: float


def gold_spans(examples: Sequence[Labelled]) -> list[list[tuple[int, int]]]:
    return [[(mention.start, mention.end) for mention in example.mentions] for example in examples]


def text_numbers(examples: Sequence[Labelled]) -> list[int]:
    """For each gold mention, the position of its text."""
    return [row for row, example in enumerate(examples) for _ in example.mentions]


def hits(examples: Sequence[Labelled], answers: Answers) -> list[bool]:
    """For each gold mention, whether the answer for its span is the right id, or rightly NIL."""
    return [
        gold.entity_id == answer.entity_id
        for example, found in zip(examples, answers, strict=True)
        for gold, answer in zip(example.mentions, found, strict=True)
    ]


def end_to_end(examples: Sequence[Labelled], answers: Answers) -> EndToEnd:
    """Exact span and id, over linked mentions: NIL counts on neither side."""
    gold = _links([example.mentions for example in examples])
    found = _links(answers)
    right = len(gold & found)
    return EndToEnd(
        precision=right / max(1, len(found)),
        recall=right / max(1, len(gold)),
        f1=2 * right / max(1, len(gold) + len(found)),
    )


def _links(texts: Sequence[Sequence[Annotation | Gold]]) -> set[tuple[int, int, int, str]]:
    return {
        (row, mention.start, mention.end, mention.entity_id)
        for row, mentions in enumerate(texts)
        for mention in mentions
        if mention.entity_id is not None
    }
