"""The Python interface."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import torch

from ..kb_index.cache import BatchCache
from ..kb_index.dictionary import Dictionary
from ..kb_index.errors import UserError
from ..kb_index.normalise import is_chinese
from ..kb_index.store import open_kb
from .annotations import Annotation, Explanation, checked_min_score
from .answers import annotations, explanations
from .config import DEFAULT_MODEL, model_folder, model_for
from .effort import DEFAULT_EFFORT, Effort, effort_named
from .engine import Decisions, Engine
from .memory import rare_collections, release_freed_memory
from .precision import choose_device, prepare_to_link
from .requests import (
    BATCH_CHARACTERS,
    GPU_BATCH_CHARACTERS,
    Request,
    Scans,
    batch_size,
    in_batches,
    make_requests,
    scan_requests,
)
from .senses.resolver import SenseResolver
from .storage import Model, load_model
from .threads import in_overlapping_batches, torch_beside_int8

CACHED_CHARACTERS = 2_000_000
_ENTRY_CHARACTERS = 30  # what an entry costs beside its text
_ONE_CALL = Lock()  # at a time: each uses every core, and changes settings of the process

T = TypeVar("T")
Texts = Iterable[str | None]
GivenSpans = Iterable[Iterable[Any] | None] | None


class Linker:
    """Links texts to a KB. Make one and keep it: it holds the model and the caches.

    kb: an index folder, or the URL of a KB on a search server.
    model: a shipped model's name, or a folder from `m3link train`.
    effort: "fast", "balanced" or "full".
    concepts: also find common nouns.
    min_score: a link with a lower score becomes NIL.
    coref: also cluster the mentions, and link the pronouns and noun phrases that refer to them.
    coref_model: a folder of coreference weights from `m3link train`.
    device: "cpu" or "cuda"; by default CUDA if there is one.
    int8: on a CPU, whether the encoder runs in int8.
    backbone: a folder with a copy of the model's backbone, for machines without the hub.
    """

    def __init__(
        self,
        kb: str | Path | Dictionary,
        model: str | Path | Model = DEFAULT_MODEL,
        *,
        effort: str | Effort = DEFAULT_EFFORT,
        concepts: bool = False,
        min_score: float = 0.0,
        coref: bool = False,
        coref_model: str | Path | None = None,
        device: str | None = None,
        int8: bool = True,
        backbone: str | Path | None = None,
    ) -> None:
        self.dictionary = kb if isinstance(kb, Dictionary) else Dictionary(open_kb(kb))
        effort = effort_named(effort) if isinstance(effort, str) else effort
        self.device = choose_device(device)
        self._min_score = checked_min_score(min_score)
        folder = None
        if not isinstance(model, Model):
            folder = model_folder(model_for(model, self.dictionary.kb.info))
            model = load_model(folder, backbone)
        self._senses = SenseResolver(self.dictionary, concepts, folder)
        self._reads_chinese = model.config.reads_chinese
        on_cpu = self.device.type == "cpu"
        self._int8 = int8 and on_cpu
        # Without int8, torch spreads each batch over the cores itself.
        self._threads = 1 if on_cpu and not int8 else torch.get_num_threads()
        prepare_to_link(model.network, self.device, int8)
        self._engine = Engine(model, self.dictionary, effort, concepts)
        self._batch_characters = BATCH_CHARACTERS if on_cpu else GPU_BATCH_CHARACTERS
        self._coreference = None
        if coref or coref_model:
            from .coref import Resolver

            self._coreference = Resolver(self.dictionary, coref_model, self._min_score)
        self._answers: BatchCache[Request, tuple[int, list[Annotation]]] = BatchCache(
            CACHED_CHARACTERS, size_of=lambda entry: entry[0]
        )

    def link(self, texts: Texts, spans: GivenSpans = None) -> list[list[Annotation]]:
        """The entities of each text.

        `spans` has a list of (start, end) for each text, and exactly those are linked. Without
        it, or where a text's list is None, mentions are found.
        """
        return self.answer(make_requests(texts, spans))

    def explain(self, texts: Texts, spans: GivenSpans = None) -> list[list[Explanation]]:
        """Like `link`, with each mention's turn and its options' scores at every stage.

        Coreference comes after those stages, and is left out.
        """
        explained = self._run(make_requests(texts, spans), None, explanations)
        return [
            [e._replace(annotation=e.annotation.at_least(self._min_score)) for e in each]
            for each in explained
        ]

    def check(self, text: str) -> None:
        """Refuses a text that this model would link poorly, without doing any linking."""
        if not self._reads_chinese and is_chinese(text):
            raise UserError("this model does not read Chinese; use --model multilingual")

    def answer(
        self, requests: Sequence[Request], scans: Scans | None = None
    ) -> list[list[Annotation]]:
        """`link` for checked requests, whose dictionary look-ups may already be done."""

        def link_new(new: list[Request]) -> list[tuple[int, list[Annotation]]]:
            found = zip(new, self._finish(new, self._run(new, scans, annotations)), strict=True)
            return [(len(r.text) + _ENTRY_CHARACTERS * (1 + len(a)), a) for r, a in found]

        return [list(found) for _, found in self._answers.get(requests, link_new)]

    def _finish(
        self, requests: Sequence[Request], answers: Iterable[list[Annotation]]
    ) -> list[list[Annotation]]:
        sure = [[each.at_least(self._min_score) for each in found] for found in answers]
        if not self._coreference:
            return sure
        with _ONE_CALL:
            return self._coreference.resolve([request.text for request in requests], sure)

    def _run(
        self,
        requests: Sequence[Request],
        scans: Scans | None,
        report: Callable[[Sequence[Request], Decisions | None, SenseResolver], list[T]],
    ) -> list[T]:
        def run(batch: Sequence[Request]) -> list[T]:
            batch_scans = scan_requests(self.dictionary, batch) if scans is None else scans
            parts = self._decide(batch, batch_scans)
            return [each for part, decided in parts for each in report(part, decided, self._senses)]

        for request in requests:
            self.check(request.text)
        with _ONE_CALL, rare_collections(), torch_beside_int8() if self._int8 else nullcontext():
            results = in_overlapping_batches(run, requests, self._threads, self._batch_characters)
        if batch_size(requests) > BATCH_CHARACTERS:  # a small call is not worth the pause
            release_freed_memory()
        return results

    def _decide(
        self, batch: Sequence[Request], scans: Scans
    ) -> Iterator[tuple[Sequence[Request], Decisions | None]]:
        """A batch that the GPU can't hold is halved, and so are those after it."""
        for part in in_batches(batch, self._batch_characters):
            try:
                yield part, self._engine.decide(part, scans)
                continue
            except torch.OutOfMemoryError:
                if len(part) == 1:
                    raise
            # Outside the handler, whose traceback would keep the failed batch's tensors alive.
            self._batch_characters = 1 + min(self._batch_characters, batch_size(part)) // 2
            yield from self._decide(part, scans)
