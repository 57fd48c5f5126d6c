"""Links labelled sets with the `Linker` that `annotate` uses."""

import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ...kb_index.dictionary import Dictionary
from ...kb_index.progress import progress_bar
from ...kb_index.tables import batched
from ...model.annotations import Explanation
from ...model.config import model_for, model_id
from ...model.labelled import Labelled
from ..options import linker_options, open_linker
from .hidden import hide_gold_entities
from .scoring import gold_spans
from .sets import LabelledSet
from .system import HiddenRun, Run

_TEXTS_A_STEP = 1000

T = TypeVar("T")


class Linking:
    def __init__(self, arguments: Namespace) -> None:
        self._options, self._progress = linker_options(arguments), not arguments.quiet
        self._linker = open_linker(arguments)
        self.dictionary: Dictionary | None = self._linker.dictionary
        info = self._linker.dictionary.kb.info
        self.about: dict[str, Any] = {
            "model": model_id(model_for(arguments.model, info)),
            "kb_revision": info.revision,
            **{name: self._options[name] for name in ("effort", "concepts", "coref", "min_score")},
            "device": self._linker.device.type,
        }

    def run(self, labelled: LabelledSet) -> Run:
        examples, started = labelled.examples, time.perf_counter()
        given = self._each(self._linker.link, examples, True, f"{labelled.name}, gold spans")
        halfway = time.perf_counter()
        raw = self._each(self._linker.link, examples, False, f"{labelled.name}, raw text")
        speed = {
            "mentions_per_second": sum(len(e.mentions) for e in examples) / (halfway - started),
            "raw_texts_per_second": len(examples) / (time.perf_counter() - halfway),
        }
        return Run(given, raw, speed)

    def run_hidden(self, labelled: LabelledSet) -> HiddenRun | None:
        from ...model.linker import Linker

        examples, dictionary, count = hide_gold_entities(labelled.examples, self._linker.dictionary)
        if not count:
            return None
        options: dict[str, Any] = self._options | {"kb": dictionary}
        linker = Linker(**options)
        answers = self._each(linker.link, examples, True, f"{labelled.name}, entities hidden")
        return HiddenRun(examples, answers, dictionary, count)

    def explain(self, examples: Sequence[Labelled], given: bool) -> list[list[Explanation]]:
        return self._each(self._linker.explain, examples, given, "Explaining errors")

    def _each(
        self, link: Callable[..., list[T]], examples: Sequence[Labelled], given: bool, label: str
    ) -> list[T]:
        answers: list[T] = []
        shown = progress_bar(examples, label, self._progress, unit=" texts")
        for batch in batched(shown, _TEXTS_A_STEP):
            answers += link([e.text for e in batch], gold_spans(batch) if given else None)
        return answers
