"""Lines of text as rows: CSV, JSON Lines, or a text a line. A bad row spoils no other."""

import csv
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from .columns import find_column
from .errors import UserError

HEADER_SEARCH_ROWS = 20
DELIMITERS = ",;\t|"
WRONG_ENCODING = "not {} text; save it as UTF-8, or name its encoding with annotate's --encoding"

csv.field_size_limit(1 << 26)  # the default would split a long quoted cell into false rows


class Row(NamedTuple):
    line: int  # its first, counted from 1
    raw: str
    fields: dict[str, Any]
    fault: str | None = None


def plain_rows(lines: Iterable[str], column: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        yield Row(number, line, {column: line.rstrip("\r\n")})


def json_rows(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line.removeprefix("\ufeff"))  # joined files bring their BOMs
        except (ValueError, RecursionError):
            yield Row(number, line, {}, "not valid JSON; each line must hold one whole object")
            continue
        if isinstance(fields, dict):
            yield Row(number, line, fields)
        else:
            yield Row(number, line, {}, "not a JSON object; each line must hold one")


@dataclass(frozen=True)
class CsvLayout:
    names: list[str]
    header_lines: int  # up to and with the header
    fewest_cells: int  # that reach every required column
    dialect: dict[str, Any]

    @classmethod
    def of(cls, lines: Iterable[str], required: Sequence[str]) -> "CsvLayout":
        """The header is the first line that names the required columns; a title may be above it."""
        head = list(islice(lines, HEADER_SEARCH_ROWS))
        for number, line in enumerate(head, 1):
            for delimiter in DELIMITERS:
                dialect = {"delimiter": delimiter, "skipinitialspace": f"{delimiter} " in line}
                names = [name.strip() for name in next(csv.reader([line], **dialect), [])]
                found = [find_column(names, name) for name in required]
                if all(found):
                    while not names[-1]:
                        names.pop()
                    fewest = 1 + max(names.index(name) for name in found if name)
                    names = [name or f"column_{i}" for i, name in enumerate(names, 1)]
                    return cls(names, number, fewest, dialect)
        first = next((line.strip() for line in head if line.strip()), "")
        wanted = " and ".join(f"'{name}'" for name in required)
        raise UserError(f"no header row with a column {wanted}; the file starts {first[:80]!r}")

    def as_quoted_in(self, lines: Iterable[str]) -> "CsvLayout":
        """Most programs write tabs with no quoting at all, which shows in unpaired quotes."""
        if self.dialect["delimiter"] == "\t":
            body = islice(lines, self.header_lines, None)
            try:
                deque(csv.reader(body, strict=True, **self.dialect), 0)
            except csv.Error:
                return replace(self, dialect=self.dialect | {"quoting": csv.QUOTE_NONE})
        return self

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        number, columns = self.header_lines + 1, len(self.names)
        for taken, cells in _cells(islice(lines, self.header_lines, None), self.dialect):
            raw = "".join(taken)
            if cells is None:
                yield Row(number, raw, {}, "a quote is not closed, or is followed by more text")
            elif len(cells) > columns and "".join(cells[columns:]).strip():
                advice = f"quote the cells that hold {self.dialect['delimiter']!r}"
                yield Row(number, raw, {}, f"{len(cells)} cells under {columns} columns; {advice}")
            elif "".join(cells).strip():
                if len(cells) < self.fewest_cells:
                    yield Row(number, raw, {}, f"only {len(cells)} of the {columns} cells")
                else:
                    yield Row(number, raw, dict(zip(self.names, cells, strict=False)))
            number += len(taken)


def _cells(
    lines: Iterator[str], dialect: dict[str, Any]
) -> Iterator[tuple[list[str], list[str] | None]]:
    """Each row's lines and cells. A stray quote costs its own line: the rest are read again."""
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), strict=True, **dialect):
                yield taken, cells
                taken = []
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            yield taken[:1], None
            taken = []
