"""What is evaluated: a linker, or a file of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ...kb_index.dictionary import Dictionary
from ...model.annotations import Explanation
from ...model.labelled import Labelled
from .scoring import Answers
from .sets import LabelledSet


@dataclass(frozen=True)
class Run:
    """A system's answers for a set. It has at least one of `given` and `raw`."""

    given: Answers | None  # with the gold spans given
    raw: Answers | None  # with the mentions found
    speed: dict[str, float] | None = None
    notes: list[str] = field(default_factory=list)


class HiddenRun(NamedTuple):
    """A run on a KB without some of the gold entities, whose mentions are now labelled NIL."""

    examples: list[Labelled]
    answers: Answers
    dictionary: Dictionary
    entities: int


class System(Protocol):
    about: dict[str, Any]  # the top of metrics.json
    dictionary: Dictionary | None

    def run(self, labelled: LabelledSet) -> Run: ...

    def run_hidden(self, labelled: LabelledSet) -> HiddenRun | None: ...

    def explain(self, examples: Sequence[Labelled], given: bool) -> list[list[Explanation]]:
        """An empty list for each text, if it cannot."""
        ...
