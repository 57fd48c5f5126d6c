"""Users' entity and alias tables, checked and typed."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .columns import find_column
from .errors import UserError
from .tables import BATCH_ROWS, TableFile, batched

SHOWN_FAULTS = 3
REPEATED_IDS = "ids on more than one row"

Table = str | Path | Sequence[Mapping[str, Any]]  # a file, or its rows
Columns = dict[str, list[Any]]
Parsers = dict[str, Callable[[Any], Any]]
Fault = tuple[Any, Sequence[int]]  # a value, and the rows that hold it

# 1.234 is a thousand in Berlin; read as about one it would silently wreck the ranking.
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,. '\u00a0\u202f])\d{3}(\1\d{3})*")


def read_entities(table: Table) -> Iterator[Columns]:
    required = {"id": _required_text, "title": _required_text}
    return _read(table, required, {"description": _text, "qid": _text, "page_views": _count})


def read_aliases(table: Table) -> Iterator[Columns]:
    required = {"alias": _text, "entity_id": _required_text}
    return _read(table, required, {"link_count": _count, "is_redirect": _flag})


def read_ids(table: Table) -> Iterator[Columns]:
    return _read(table, {"id": _required_text}, {})


def refuse_rows(table: Table, problem: str, faults: Sequence[Fault], total: int) -> None:
    """Names the first few of `total` values that have a `problem`, if there are any."""
    if not total:
        return
    shown = [
        f"{value!r} (row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:SHOWN_FAULTS]))})"
        for value, rows in faults[:SHOWN_FAULTS]
    ]
    more = f" and {total - len(shown):,} more" if total > len(shown) else ""
    raise _blame(table, f"{problem}: {', '.join(shown)}{more}")


def _read(table: Table, required: Parsers, optional: Parsers) -> Iterator[Columns]:
    rows_read = 0
    for batch in _batches(table, tuple(required)):
        columns: Columns = {"row": list(range(rows_read + 1, rows_read + 1 + len(batch)))}
        for name, parse in (required | optional).items():
            columns[name] = values = []
            for row, cell in zip(columns["row"], _cells(table, batch, name), strict=True):
                try:
                    values.append(parse(cell))
                except ValueError as error:
                    raise _blame(table, f"row {row}: bad {name} {cell!r}: {error}") from error
        rows_read += len(batch)
        yield columns


def _batches(table: Table, required: tuple[str, ...]) -> Iterable[Any]:
    if isinstance(table, str | Path):
        return TableFile(Path(table), required).batches()
    return batched(table, BATCH_ROWS)


def _cells(table: Table, batch: Any, name: str) -> list[Any]:
    if not isinstance(table, str | Path):
        return [row.get(name) for row in batch]
    with TableFile(Path(table), ()).blamed():
        found = find_column(batch.schema.names, name)
        return batch[found].to_pylist() if found else [None] * len(batch)


def _blame(table: Table, message: str) -> UserError:
    return UserError(f"{table}: {message}" if isinstance(table, str | Path) else message)


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        cell.encode()  # refuses the half characters that a command line can carry
        return cell.strip() or None
    if isinstance(cell, bytes):
        return _text(cell.decode())
    if isinstance(cell, list | dict):
        raise ValueError("it must be one value")
    if isinstance(cell, float) and (math.isnan(cell) or cell.is_integer()):
        return None if math.isnan(cell) else str(int(cell))  # pandas makes 7.0 of an id 7
    return None if cell is None else str(cell)


def _required_text(cell: Any) -> str:
    if (text := _text(cell)) is None:
        raise ValueError("it must not be empty")
    return text


def _count(cell: Any) -> float | None:
    if isinstance(cell, str):
        cell = cell.strip() or None
        if cell and _GROUPED_DIGITS.fullmatch(cell):  # counts are whole, so this is no fraction
            cell = re.sub(r"\D", "", cell)
    try:
        if cell is None or math.isnan(count := float(cell)):
            return None
    except (ValueError, TypeError):
        count = -1
    if not 0 <= count < 1e18:
        raise ValueError("it must be a count, 0 or more")
    return count


def _flag(cell: Any) -> bool:
    word = (_text(cell) or "false").casefold()
    if word not in {"true", "yes", "1", "1.0", "false", "no", "0", "0.0"}:
        raise ValueError("it must be true or false")
    return word in {"true", "yes", "1", "1.0"}
