"""The scratch database in which builds join, count and sort more than fits in memory."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from .errors import first_line

MAX_THREADS = 4
MEGABYTES_A_THREAD = 300
_BATCH_ROWS = 50_000


def staging_database(path: Path) -> duckdb.DuckDBPyConnection:
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    db = duckdb.connect(
        path,
        config={
            "threads": threads,
            "memory_limit": f"{MEGABYTES_A_THREAD * max(2, threads)}MB",
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        },
    )
    return db.execute("SET enable_progress_bar = false; PRAGMA disable_checkpoint_on_shutdown")


@contextmanager
def plain_failures() -> Iterator[None]:
    """A full disk and Ctrl-C are the likeliest ends of a large build, and need no traceback."""
    try:
        yield
    except (duckdb.OperationalError, duckdb.FatalException, sqlite3.OperationalError) as error:
        raise OSError(f"the build ran out of disk or memory: {first_line(error)}") from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def stream_batches(db: duckdb.DuckDBPyConnection, query: str) -> pa.RecordBatchReader:
    return db.sql(query).to_arrow_reader(_BATCH_ROWS)


def stream_rows(db: duckdb.DuckDBPyConnection, query: str) -> Iterator[tuple[Any, ...]]:
    result = db.execute(query)
    while rows := result.fetchmany(_BATCH_ROWS):
        yield from rows
