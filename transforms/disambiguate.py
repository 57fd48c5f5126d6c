"""The step that runs the model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from apache_beam.metrics.metric import Metrics

from ..kb_index.errors import UserError
from ..model.annotations import Annotation
from ..model.requests import Request
from .chunks import Chunk, fault, timed
from .isolation import isolating
from .tally import counts_of
from .worker import WorkerFn

if TYPE_CHECKING:
    from ..model.linker import Linker

COUNTERS = "m3link"


class Disambiguate(WorkerFn):
    def process(self, chunk: Chunk) -> Iterator[Chunk]:
        seconds, rejected, scans = dict(chunk.seconds), dict(chunk.rejected), chunk.scans or {}
        with timed(seconds, "load"):
            linker = self.worker.linker()

        matched = set(scans)

        def answer(requests: Sequence[Request]) -> list[list[Annotation]]:
            scanned = all(spans is not None or text in matched for text, spans in requests)
            return linker.answer(requests, scans if scanned else None)

        with timed(seconds, "disambiguate"):
            reasons = _refusals(linker, chunk.requests)
            found, failures = isolating(answer, [r for r in chunk.requests if r not in reasons])
        reasons |= failures
        for row, request in enumerate(chunk.requests if reasons else ()):
            if request in reasons:
                rejected[row] = fault(reasons[request], request.text)
        entities = [found.get(request, []) for request in chunk.requests]
        chunk = replace(chunk, rejected=rejected, scans=None, entities=entities, seconds=seconds)
        for name, count in counts_of(chunk).items():
            Metrics.counter(COUNTERS, name).inc(count)
        yield chunk


def _refusals(linker: "Linker", requests: Sequence[Request]) -> dict[Request, str]:
    """Known without linking, so the other texts keep their full batches."""
    reasons = {}
    for request in requests:
        try:
            linker.check(request.text)
        except UserError as error:
            reasons[request] = str(error)
    return reasons
