"""The step that checks a chunk's texts and matches their surfaces against the KB."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ..kb_index.columns import find_column
from ..kb_index.dictionary import Dictionary, SpanScan
from ..kb_index.errors import UserError
from ..kb_index.tables import Fault
from ..model.requests import Request, Scans, make_requests, raw_batches, scan_requests
from .chunks import NOTHING_TO_LINK, Chunk, Rows, fault, timed
from .worker import WorkerFn

MENTIONS_COLUMN = "mentions"


class MatchSurfaces(WorkerFn):
    """Needs no model. It passes a chunk on at once, and matches ahead of the next step."""

    def process(self, chunk: Chunk) -> Iterator[Chunk]:
        seconds, rejected = dict(chunk.seconds), dict(chunk.rejected)
        with timed(seconds, "load"):
            dictionary = self.worker.dictionary
        with timed(seconds, "candidates"):
            requests = _requests(chunk.rows, self.settings.text_column, rejected)
            scans = _ScansAhead(dictionary, requests)
        yield replace(chunk, rejected=rejected, requests=requests, scans=scans, seconds=seconds)


class _ScansAhead(Mapping[str, SpanScan]):
    """A thread fills it in the order of the texts."""

    def __init__(self, dictionary: Dictionary, requests: Sequence[Request]) -> None:
        self._dictionary, pool = dictionary, ThreadPoolExecutor(1)
        self._batches: dict[str, Future[Scans]] = {}
        self._outage: OSError | None = None
        for batch in raw_batches(requests):
            texts = (request.text for request in batch)
            self._batches |= dict.fromkeys(texts, pool.submit(self._scan, batch))
        pool.shutdown(wait=False)

    def _scan(self, batch: Sequence[Request]) -> Scans:
        if self._outage:  # each batch would wait for a dead server in its turn
            raise self._outage
        try:
            return scan_requests(self._dictionary, batch)
        except OSError as error:
            self._outage = error
            raise

    def __getitem__(self, text: str) -> SpanScan:
        error = self._batches[text].exception()
        if error and error is not self._outage:  # alone, only the text that is to blame fails
            return self._dictionary.scan([text])[0]
        return self._batches[text].result()[text]

    def __iter__(self) -> Iterator[str]:
        return iter(self._batches)

    def __len__(self) -> int:
        return len(self._batches)

    def __reduce__(self) -> tuple[type, tuple]:
        """Where a runner moves the chunk, the next step matches for itself."""
        return dict, ()


def _requests(rows: Rows, text_column: str, rejected: dict[int, Fault]) -> list[Request]:
    """Adds the rows that hold no valid request to `rejected`."""
    if isinstance(rows, list):
        texts = [row[_text_name(list(row), text_column)] for row in rows]
        mentions = [row.get(find_column(list(row), MENTIONS_COLUMN) or "") for row in rows]
    else:
        texts = _cells(rows[_text_name(rows.schema.names, text_column)], rejected)
        name = find_column(rows.schema.names, MENTIONS_COLUMN)
        mentions = _cells(rows[name], rejected) if name else [None] * len(texts)
    requests = [NOTHING_TO_LINK] * len(texts)
    for row, (text, cell) in enumerate(zip(texts, mentions, strict=True)):
        try:
            if row not in rejected:
                [requests[row]] = make_requests([text], [_spans(cell)])
        except UserError as error:
            rejected[row] = fault(str(error).removeprefix("row 1: "), text)
    return requests


def _text_name(names: Sequence[str], text_column: str) -> str:
    if (found := find_column(names, text_column)) is None:
        raise UserError(f"no column '{text_column}'; it has {', '.join(names)}")
    return found


def _cells(column: pa.Array | pa.ChunkedArray, rejected: dict[int, Fault]) -> list[Any]:
    try:
        return column.to_pylist()
    except UnicodeDecodeError:  # Parquet writers don't all check their strings
        cells: list[Any] = [None] * len(column)
    for row, cell in enumerate(column):
        try:
            cells[row] = cell.as_py()
        except UnicodeDecodeError as error:
            rejected[row] = fault("not UTF-8 text", error.object.decode(errors="replace"))
    return cells


def _spans(cell: Any) -> Any:
    """A column may be called `mentions` and hold something else: a count, or @names."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[{", "[[", "[(")):
        raise UserError("mentions are written as text; give spans in Parquet or JSON Lines")
    if cell is None or isinstance(cell, str | int | float):
        return None
    if not isinstance(cell, list):
        return cell
    return None if cell and isinstance(cell[0], str) else list(map(_whole, cell))


def _whole(span: Any) -> Any:
    """One NaN or 4.0 in a file makes floats of all its offsets."""
    if isinstance(span, dict):
        return {key: _whole(value) for key, value in span.items()}
    if isinstance(span, list):
        return list(map(_whole, span))
    return int(span) if isinstance(span, float) and span.is_integer() else span
