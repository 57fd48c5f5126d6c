"""Annotated chunks as Parquet files."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..kb_index.errors import JobError
from .chunks import Chunk, timed
from .layout import Layout
from .tally import Tally
from .units import Destination, WorkUnit

FORMAT_VERSION = 1


class WriteChunks(beam.DoFn):
    """The part comes last and marks its unit as done. A repeat writes the same files again."""

    def __init__(self, output: Destination, layout: Layout, metadata: dict[str, str]) -> None:
        self._output, self._layout, self._metadata = output, layout, metadata

    def process(self, chunk: Chunk) -> Iterator[str]:
        output, unit, seconds = self._output, chunk.unit, {}
        assert unit is not None
        with timed(seconds, "write"):
            tally, part = Tally.of(chunk), self._part(chunk, unit)
            output.check_claim()
            if chunk.rejected:
                (output / unit.rejected_file).write(_rejected_lines(chunk, unit))
            (output / unit.record_file).write(tally.encode())
            (output / unit.part_file).write(part)
            if unit.staged:
                (output / unit.staged_file).delete()
        tally.seconds |= seconds  # known only now
        (output / unit.record_file).write(tally.encode())
        yield unit.name

    def _part(self, chunk: Chunk, unit: WorkUnit) -> pa.Buffer:
        rows: Any = chunk.rows
        entities = chunk.entities
        if chunk.rejected:
            rows = rows.filter(~np.isin(np.arange(len(rows)), list(chunk.rejected)))
            entities = [found for row, found in enumerate(entities) if row not in chunk.rejected]
        if unit.rows != len(rows) + len(chunk.rejected):
            raise JobError(
                f"{unit.source}: {unit.rows:,} rows from row {unit.first_row:,} went in, "
                f"but {len(rows):,} came out and {len(chunk.rejected):,} were rejected"
            )
        source = {"m3link.source": str(unit.source), "m3link.first_row": str(unit.first_row)}
        schema = self._layout.schema(rows.schema)
        own = {key.encode(): value for key, value in (self._metadata | source).items()}
        schema = schema.with_metadata((schema.metadata or {}) | own)
        return parquet_bytes(self._layout.tables(rows, entities), schema)


def parquet_bytes(tables: Iterable[pa.Table], schema: pa.Schema) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, schema) as writer:
        for table in tables:
            writer.write_table(table)
    return sink.getvalue()


def json_lines(rows: Iterable[dict[str, object]]) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def _rejected_lines(chunk: Chunk, unit: WorkUnit) -> bytes:
    return json_lines(
        {
            "file": str(unit.source),
            "row": unit.first_row + place,
            "line": chunk.lines[place] if chunk.lines else None,
            **fault._asdict(),
        }
        for place, fault in sorted(chunk.rejected.items())
    )
