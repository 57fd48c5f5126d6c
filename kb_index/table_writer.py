"""Writes a table for users, whole or not at all."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .errors import UserError
from .tables import FORMATS

Rows = list[dict[str, Any]]


def check_writable(path: Path) -> None:
    # No CSV: a spreadsheet would run a title such as "=Love" as a formula, and change "007".
    if path.suffix.lower() not in (".parquet", ".jsonl", ".ndjson"):
        raise UserError(f"{path}: the name must end in .parquet or .jsonl")
    if path.is_dir():
        raise UserError(f"{path} is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def table_writer(
    path: Path, schema: pa.Schema, metadata: dict[str, str]
) -> Iterator[Callable[[Rows], object]]:
    """Gives a function that appends rows. Only Parquet has a place for the metadata."""
    check_writable(path)
    with TemporaryDirectory(prefix="_writing-", dir=path.parent) as scratch:
        staged = Path(scratch) / path.name
        if FORMATS[path.suffix.lower()] == "parquet":
            with pq.ParquetWriter(staged, schema.with_metadata(metadata)) as writer:
                yield lambda rows: writer.write_table(pa.Table.from_pylist(rows, schema))
        else:
            with staged.open("w", encoding="utf-8") as file:
                yield lambda rows: file.writelines(
                    json.dumps(row, ensure_ascii=False) + "\n" for row in rows
                )
        staged.replace(path)
