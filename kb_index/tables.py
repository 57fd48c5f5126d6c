"""The one reader of users' tables: Parquet, CSV, JSON Lines and plain lines, as Arrow batches."""

import csv
import io
import lzma
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from .columns import conformed, find_column, joined
from .errors import JobError, UserError, first_line
from .json_columns import typed_column
from .locations import Location, is_remote
from .text_rows import WRONG_ENCODING, CsvLayout, Row, json_rows, plain_rows

BATCH_ROWS = 10_000
BATCH_BYTES = 8_000_000
DEFAULT_ENCODING = "UTF-8"
FORMATS = {
    ".parquet": "parquet",
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".txt": "lines",
}
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".xz": "xz"}
SHOWN_CHARACTERS = 1000
_BUFFER_BYTES = 1 << 20
_UNREADABLE = (pa.ArrowException, csv.Error, lzma.LZMAError, EOFError, OverflowError, UnicodeError)

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def format_of(file_name: str) -> str | None:
    name = PurePath(file_name.lower())
    if name.suffix not in CODECS:
        return FORMATS.get(name.suffix)
    inner = FORMATS.get(PurePath(name.stem).suffix)
    return None if inner == "parquet" else inner


class Fault(NamedTuple):
    reason: str
    content: str  # the start of what the row holds


class Piece(NamedTuple):
    """A run of a file's rows. One that could not be read keeps its place, and has a fault."""

    rows: pa.Table
    lines: list[int]  # where each row starts, in a text file
    faults: dict[int, Fault]


@dataclass(frozen=True)
class TableFile:
    """A table that must have the `required` columns. CSV cells stay text, so `007` is kept."""

    path: Path | Location
    required: tuple[str, ...]
    encoding: str = DEFAULT_ENCODING

    @property
    def format(self) -> str:
        if (found := format_of(self.path.name)) is None:
            raise UserError(
                f"unknown file type; the name must end in {', '.join(FORMATS)}, "
                f"and a text file's may add {', '.join(CODECS)}"
            )
        return found

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Reports a failure to read as one line that names this file."""
        try:
            yield
        except UnicodeDecodeError as error:
            raise UserError(f"{self.path}: {WRONG_ENCODING.format(self.encoding)}") from error
        except FileNotFoundError as error:
            raise UserError(f"{self.path}: no such file") from error
        except (UserError, OSError, *_UNREADABLE) as error:
            outage = isinstance(error, OSError) and is_remote(self.path)
            raise (JobError if outage else UserError)(
                f"{self.path}: {first_line(error)}"
            ) from error

    def schema(self) -> pa.Schema:
        """JSON takes a pass over the file, as a field may first appear on its last line."""
        with self.blamed():
            if self.format == "parquet":
                with self.parquet() as file:
                    return self.checked(file.schema_arrow)
            if self.format != "jsonl":
                return self.checked(next(self._pieces(1, BATCH_BYTES)).rows.schema)
            return self.checked(reduce(joined, (rows.schema for rows in self._clean_tables())))

    def checked(self, schema: pa.Schema) -> pa.Schema:
        if repeated := {name for name in schema.names if schema.names.count(name) > 1}:
            raise UserError(f"more than one column is called '{min(repeated)}'")
        for name in self.required if schema else ():
            if find_column(schema.names, name) is None:
                raise UserError(f"no column '{name}'; it has {', '.join(schema.names)}")
        return schema or pa.schema((name, pa.string()) for name in self.required)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Every row. The first that can't be read is an error."""
        schema = self.schema()
        with self.blamed():
            for rows in self._clean_tables():
                yield from conformed(rows, schema).to_batches()

    def pieces(self, most_rows: int, most_bytes: int) -> Iterator[Piece]:
        """One pass, and one piece at least. In JSON, each has the columns that its own rows have,
        and the required ones must hold text.
        """
        with self.blamed():
            yield from self._pieces(most_rows, most_bytes, self.required)

    @contextmanager
    def parquet(self) -> Iterator[pq.ParquetFile]:
        with Location.of(self.path).open() as file:
            yield pq.ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES)

    def _clean_tables(self) -> Iterator[pa.Table]:
        for rows, lines, faults in self._pieces(BATCH_ROWS, BATCH_BYTES):
            if faults:
                raise UserError(f"line {lines[min(faults)]}: {faults[min(faults)].reason}")
            yield rows

    def _pieces(self, most_rows: int, most_bytes: int, text: Iterable[str] = ()) -> Iterator[Piece]:
        if self.format == "parquet":
            with self.parquet() as file:
                size = rows_that_fit(file.metadata, most_rows, most_bytes)
                for batch in file.iter_batches(size, use_threads=False):
                    yield Piece(pa.Table.from_batches([batch]), [], {})
                if not file.metadata.num_rows:
                    yield Piece(file.schema_arrow.empty_table(), [], {})
            return
        names, rows = self._text_rows()
        types: dict[str, pa.DataType] = {}
        for run in _runs(map(self._decoded, rows), most_rows, most_bytes):
            reasons = {place: row.fault for place, row in enumerate(run) if row.fault}
            own = names or list(dict.fromkeys(name for row in run for name in row.fields))
            columns = []
            for name in own:
                is_text = names or any(find_column([name], each) for each in text)
                known = types.get(name, pa.string() if is_text else pa.null())
                column, unfit = typed_column(name, [row.fields.get(name) for row in run], known)
                types[name], reasons = column.type, unfit | reasons
                columns.append(column)
            faults = {i: Fault(why, _shown(run[i].raw)) for i, why in sorted(reasons.items())}
            yield Piece(pa.Table.from_arrays(columns, own), [row.line for row in run], faults)

    def _text_rows(self) -> tuple[list[str], Iterator[Row]]:
        """The column names, where they are known before the rows, and the rows."""
        if self.format == "jsonl":
            return [], json_rows(self._lines())
        if self.format == "lines":
            return [self.required[0]], plain_rows(self._lines(), self.required[0])
        layout = CsvLayout.of(self._lines(), self.required)
        if not _is_text("".join(layout.names)):
            raise UserError(WRONG_ENCODING.format(self.encoding))

        def rows() -> Iterator[Row]:
            yield from layout.as_quoted_in(self._lines()).rows(self._lines())

        return layout.names, rows()

    def _lines(self) -> Iterator[str]:
        """Bytes that are not in the encoding are kept, so that they spoil only their own row."""
        codec = CODECS.get(PurePath(self.path.name.lower()).suffix)
        with Location.of(self.path).open() as file:
            stream: Any = pa.input_stream(file, None if codec == "xz" else codec, _BUFFER_BYTES)
            stream = lzma.open(stream) if codec == "xz" else stream  # noqa: SIM115
            with io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline="") as text:
                if "\0" in (first := text.readline().removeprefix("\ufeff")):  # as in UTF-16
                    raise UserError(WRONG_ENCODING.format(self.encoding))
                if first:
                    yield first
                yield from text

    def _decoded(self, row: Row) -> Row:
        if _is_text(row.raw):
            return row
        return Row(row.line, row.raw, {}, WRONG_ENCODING.format(self.encoding))


def rows_that_fit(metadata: pq.FileMetaData, most_rows: int, most_bytes: int) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    size = sum(group.total_byte_size for group in groups)
    return max(1, min(most_rows, most_bytes * metadata.num_rows // max(1, size)))


def _runs(rows: Iterable[Row], most_rows: int, most_characters: int) -> Iterator[list[Row]]:
    run, size = [], 0
    for row in rows:
        if len(run) == most_rows or size >= most_characters:
            yield run
            run, size = [], 0
        run.append(row)
        size += len(row.raw)
    yield run


def _is_text(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _shown(raw: str) -> str:
    return raw[:SHOWN_CHARACTERS].rstrip("\r\n").encode(errors="replace").decode()
