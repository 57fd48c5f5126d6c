"""What a reader must know before trusting a set's figures."""

import shlex
from collections.abc import Sequence

from .figures import Figures
from .formats import percent
from .outcomes import Outcome
from .sets import LabelledSet

MANY_UNFOUND = 0.2


def notes_on(
    labelled: LabelledSet,
    figures: Figures,
    outcomes: Sequence[Outcome],
    has_baseline: bool,
    concepts: bool,
) -> list[str]:
    notes = []
    if outside := [o.label for o in outcomes if o.label and o.facts and not o.facts.entity]:
        notes.append(
            f"The KB lacks the labelled id of {len(outside):,} of the mentions, such as "
            f"{outside[0]!r}; NIL counts as wrong for these."
        )
    if not figures["spans_given"]:
        notes.append("The system had to find the spans, so accuracy also counts span errors.")
    if note := _on_end_to_end(labelled, figures["end_to_end"]):
        notes.append(note)
    unfound = figures["end_to_end"]["unfound_share"] if figures["end_to_end"] else 0
    if unfound > MANY_UNFOUND and not concepts:
        notes.append(
            f"In raw text, nothing is found at {percent(unfound)}% of the labelled links. "
            "If they are common nouns, link with --concepts."
        )
    compared = figures["baseline"]["mentions"] if figures["baseline"] else 0
    if has_baseline and (new := len(outcomes) - compared):
        notes.append(
            f"The baseline lacks {new:,} of the mentions, or has another label for them; "
            "these are not compared."
        )
    return notes


def _on_end_to_end(labelled: LabelledSet, figures: Figures | None) -> str | None:
    name = shlex.quote(labelled.name)
    if figures is None:
        return (
            "The predictions keep to the labelled spans, so there are no end-to-end figures. "
            f"If another system found them in raw text, add --complete {name}."
        )
    if labelled.complete is not None:
        return None
    share = f"{percent(figures['unlabelled_share'])}% of the surest links in raw text have no label"
    if figures["complete"]:
        return f"Taken to label every mention: {share}. If it does not, add --partial {name}."
    strict = figures["if_complete"]
    return (
        f"Seems partly labelled: {share}. If it does label every mention (--complete {name}), "
        f"end-to-end precision is {percent(strict['precision'])} and F1 {percent(strict['f1'])}."
    )
