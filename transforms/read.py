"""Work units as chunks.

Beam's own `ReadFrom*` transforms don't run on Dask. A job that starts from `Create(units)` does.
"""

import json
from collections.abc import Iterator
from itertools import accumulate, pairwise
from urllib.parse import unquote

import apache_beam as beam
import pyarrow as pa

from ..kb_index.columns import conformed
from ..kb_index.errors import JobError
from ..kb_index.tables import BATCH_ROWS, Fault, Piece, TableFile
from .chunks import Chunk, fault, timed
from .units import Destination, WorkUnit

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PIECE = b"m3link.piece"


class ReadUnits(beam.DoFn):
    def __init__(self, output: Destination, columns: pa.Schema) -> None:
        self._output, self._columns = output, columns

    def process(self, unit: WorkUnit) -> Iterator[Chunk]:
        seconds: dict[str, float] = {}
        with timed(seconds, "read"):
            if (piece := self._piece(unit)) is None:
                return
            rejected = _misplaced(piece.rows, unit.partition) | piece.faults
            with TableFile(unit.source, ()).blamed():
                rows = conformed(piece.rows, self._columns)
        yield Chunk(rows, unit, piece.lines, rejected, seconds=seconds)

    def _piece(self, unit: WorkUnit) -> Piece | None:
        """None for a unit that is done: when a worker dies, a runner may repeat all that it did."""
        self._output.check_claim()
        if (part := self._output / unit.part_file).exists():
            return None
        if not unit.staged:
            return Piece(_parquet_rows(unit), [], {})
        try:
            return _unpacked((self._output / unit.staged_file).read())
        except FileNotFoundError:
            if part.exists():
                return None
            raise


def partition_values(partition: str) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in partition.split("/") if folder)
    return {unquote(k): None if v == _NULL_PARTITION else unquote(v) for k, v in pairs}


def packed(piece: Piece) -> pa.Buffer:
    """A piece as an Arrow file."""
    about = {_PIECE: json.dumps([piece.lines, list(piece.faults.items())])}
    # Rows of JSON that were all unreadable have no columns, and so no length.
    rows = piece.rows if piece.rows.num_columns else pa.table([pa.nulls(len(piece.lines))], [""])
    rows, sink = rows.replace_schema_metadata(about), pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_table(rows)
    return sink.getvalue()


def _unpacked(data: bytes) -> Piece:
    rows = pa.ipc.open_stream(data).read_all()
    lines, faults = json.loads(rows.schema.metadata[_PIECE])
    return Piece(rows, lines, {place: Fault(*each) for place, each in faults})


def _parquet_rows(unit: WorkUnit) -> pa.Table:
    table, start = TableFile(unit.source, ()), unit.first_row - 1
    try:
        with table.blamed(), table.parquet() as file:
            sizes = [file.metadata.row_group(g).num_rows for g in range(file.num_row_groups)]
            starts = list(accumulate(sizes, initial=0))
            bounds = enumerate(pairwise(starts))
            groups = [g for g, (low, high) in bounds if low < start + unit.rows and high > start]
            if not groups:
                return file.schema_arrow.empty_table()
            batches, skip, left = [], start - starts[groups[0]], unit.rows
            size = max(min(unit.rows, BATCH_ROWS), skip // 100)
            for batch in file.iter_batches(size, groups, use_threads=False):
                if skip < len(batch):
                    batches.append(batch.slice(skip, left))
                    if not (left := left - len(batches[-1])):
                        break
                skip = max(0, skip - len(batch))
            return pa.Table.from_batches(batches)
    finally:
        if unit.source.version() != unit.version:
            raise JobError(f"{unit.source} changed during the job, or a worker can't see it")


def _misplaced(rows: pa.Table, partition: str) -> dict[int, Fault]:
    """A partition's column is kept only in the folder's name, so the two must agree."""
    faults = {}
    values = {name.casefold(): value for name, value in partition_values(partition).items()}
    for name in (name for name in rows.schema.names if name.casefold() in values):
        written = values[name.casefold()]
        try:
            wanted = pa.array([written], pa.string()).cast(rows[name].type)[0].as_py()
        except pa.ArrowException:
            wanted = written
        for row, cell in enumerate(rows[name].to_pylist()):
            if cell not in (wanted, None, ""):
                faults[row] = fault(f"its '{name}' differs from its folder's name", cell)
    return faults
