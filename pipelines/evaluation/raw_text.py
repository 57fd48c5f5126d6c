"""End-to-end figures, and whether a set labels enough of its mentions to bear them."""

from collections.abc import Sequence

import numpy as np

from ...model.labelled import Labelled
from .figures import Figures, mean
from .scoring import Answers, f1, link_counts, overlap
from .sets import LabelledSet
from .statistics import interval

SURE = 0.85
# The most sure links that may lack a label in a set that labels every mention. Texts with no
# mention at all are a sign of one: a partly labelled set has no use for them.
UNLABELLED_SHARE = 0.03
UNLABELLED_SHARE_BESIDE_EMPTY_TEXTS = 0.25


def without_unlabelled_anaphors(examples: Sequence[Labelled], answers: Answers) -> Answers:
    """A set that labels every name need not label pronouns."""
    return [
        [a for a in found if a.kind != "anaphor" or any(a[:2] == m[:2] for m in example.mentions)]
        for example, found in zip(examples, answers, strict=True)
    ]


def raw_text_figures(labelled: LabelledSet, answers: Answers) -> Figures:
    """Recall holds on any set. Precision and F1 do only on a complete one, and are None else."""
    examples, counts = labelled.examples, link_counts(labelled.examples, answers)
    unlabelled = _unlabelled_share(examples, answers)
    has_empty_texts = not all(example.mentions for example in examples)
    most = UNLABELLED_SHARE_BESIDE_EMPTY_TEXTS if has_empty_texts else UNLABELLED_SHARE
    complete = unlabelled <= most if labelled.complete is None else labelled.complete
    right, found, gold = counts.sum(0).tolist()
    value, *bounds = interval(counts, f1)
    strict = {
        "precision": right / found if found else None,
        "f1": value if gold else None,
        "f1_interval": bounds if gold else None,
    }
    return {
        "complete": complete,
        "unlabelled_share": unlabelled,
        "unfound_share": _unfound_share(examples, answers),
        "recall": right / gold if gold else None,
        **(strict if complete else dict.fromkeys(strict)),
        "if_complete": None if complete or labelled.complete is not None else strict,
    }


def _unfound_share(examples: Sequence[Labelled], answers: Answers) -> float:
    """Of the labelled links, those that no found mention even overlaps."""
    unfound = [
        not any(overlap(gold, answer) for answer in found)
        for example, found in zip(examples, answers, strict=True)
        for gold in example.mentions
        if gold.entity_id
    ]
    return mean(unfound) or 0.0


def _unlabelled_share(examples: Sequence[Labelled], answers: Answers) -> float:
    """Of the sure links, or of all if none is sure, those that overlap no label."""
    links = [
        (answer.score >= SURE, not any(overlap(answer, gold) for gold in example.mentions))
        for example, found in zip(examples, answers, strict=True)
        for answer in found
        if answer.entity_id
    ]
    sure, unlabelled = np.array(links, bool).reshape(-1, 2).T
    return mean(unlabelled[sure] if sure.any() else unlabelled) or 0.0
