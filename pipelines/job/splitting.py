"""Splits an input file into work units.

Workers read Parquet where it lies. A text file can't be read from the middle, as it may be
compressed or have line breaks in quotes, so one pass here stages its units in the output folder.
"""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from ...kb_index.columns import joined
from ...kb_index.errors import UserError
from ...kb_index.tables import BATCH_ROWS, Piece, TableFile, rows_that_fit
from ...transforms.layout import Layout
from ...transforms.read import partition_values
from .inputs import InputFile

UNIT_BYTES_A_ROW = 800  # long rows make for smaller units
LARGEST_ROW_GROUP_BYTES = 256_000_000  # each unit of a row group reads it from its start


@dataclass(frozen=True)
class Splitter:
    text_column: str
    encoding: str
    layout: Layout
    unit_rows: int

    def split(
        self, file: InputFile, stage: Callable[[int, Piece], object]
    ) -> tuple[list[int], bool, pa.Schema]:
        """The rows of each unit, whether the units were staged, and the file's columns."""
        table = TableFile(file.location, (self.text_column,), self.encoding)
        limits = self.unit_rows, UNIT_BYTES_A_ROW * max(self.unit_rows, BATCH_ROWS)
        with table.blamed():
            is_parquet = table.format == "parquet"
            if is_parquet:
                with table.parquet() as parquet:
                    columns, metadata = (
                        self._kept(table, file, parquet.schema_arrow),
                        parquet.metadata,
                    )
                if _largest_group(metadata) <= LARGEST_ROW_GROUP_BYTES:
                    size, rows = rows_that_fit(metadata, *limits), metadata.num_rows
                    sizes = [min(size, rows - start) for start in range(0, rows, size)]
                    return sizes or [0], False, columns

        sizes, columns, rows = [], pa.schema([]), 0
        empty = not file.version.size  # as some writers leave for a partition with no rows
        for piece in [Piece(pa.table({}), [], {})] if empty else table.pieces(*limits):
            sizes.append(len(piece.rows) if is_parquet else len(piece.lines))
            with table.blamed():
                columns = joined(columns, piece.rows.schema)
                if rows < BATCH_ROWS <= rows + sizes[-1]:  # a wrong column is refused early
                    self._kept(table, file, columns)
            rows += sizes[-1]
            stage(len(sizes) - 1, piece)
        with table.blamed():
            return sizes, True, self._kept(table, file, columns)

    def _kept(self, table: TableFile, file: InputFile, columns: pa.Schema) -> pa.Schema:
        """Readers take a partition's column from the folder's name, and refuse to have it twice."""
        keys = {key.casefold() for key in partition_values(file.partition)}
        columns = table.checked(columns)
        self.layout.check_columns([*columns.names, *keys])
        if self.text_column.casefold() in keys:
            raise UserError(f"the column '{self.text_column}' is also a partition; rename one")
        return pa.schema([f for f in columns if f.name.casefold() not in keys], columns.metadata)


def _largest_group(metadata: pq.FileMetaData) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return max((group.total_byte_size for group in groups), default=0)
