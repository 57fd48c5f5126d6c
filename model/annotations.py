"""What the linker answers."""

from typing import NamedTuple

from ..kb_index.errors import UserError


class Annotation(NamedTuple):
    """One mention. Offsets are code points, end exclusive; NIL has no `entity_id`."""

    start: int
    end: int
    surface: str
    entity_id: str | None
    title: str | None
    qid: str | None
    score: float
    kind: str
    sense_id: str | None = None
    cluster: int | None = None

    def at_least(self, min_score: float) -> "Annotation":
        """NIL for a link with a lower score; then the score is the chance that it was wrong."""
        if self.entity_id is None or self.score >= min_score:
            return self
        return self._replace(
            entity_id=None, title=None, qid=None, sense_id=None, score=round(1 - self.score, 4)
        )


def checked_min_score(min_score: float) -> float:
    if not 0 <= min_score <= 1:
        raise UserError(f"the minimum score is {min_score}; it must lie between 0 and 1")
    return float(min_score)


class OptionScores(NamedTuple):
    """An option's probability at each stage; None where the stage did not see it."""

    entity_id: str | None
    title: str | None
    prior: float
    shortlist: float
    local: float | None
    global_: float | None
    final: float | None


class Explanation(NamedTuple):
    annotation: Annotation
    turn: int  # from 1, in the order that the text's mentions were decided
    options: list[OptionScores]
