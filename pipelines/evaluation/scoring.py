"""Scores answers against gold mentions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.annotations import Annotation
from ...model.labelled import Gold, Labelled
from .statistics import ratio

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
    right, found, gold = link_counts(examples, answers).sum(0)
    return EndToEnd(*map(float, (ratio(right, found), ratio(right, gold), f1(right, found, gold))))


def link_counts(examples: Sequence[Labelled], answers: Answers) -> np.ndarray:
    """For each text: the links that are right, those found, and those labelled."""
    pairs = [(links(found), links(e.mentions)) for e, found in zip(examples, answers, strict=True)]
    return np.array([(len(found & gold), len(found), len(gold)) for found, gold in pairs])


def f1(right: np.ndarray, found: np.ndarray, gold: np.ndarray) -> np.ndarray:
    return ratio(2 * right, found + gold)


def links(mentions: Sequence[Annotation | Gold]) -> set[tuple[int, int, str]]:
    return {(m.start, m.end, m.entity_id) for m in mentions if m.entity_id is not None}


def overlap(one: Annotation | Gold, other: Annotation | Gold) -> bool:
    return one.start < other.end and other.start < one.end
