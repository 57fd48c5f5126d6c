"""Files of texts with marked mentions: in a list for each text, or one mention a row."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..kb_index.errors import UserError
from ..kb_index.tables import TableFile, find_column
from .offsets import check_convention, locate
from .requests import make_requests

NIL_IDS = ("", "NIL", "nil")
_FIELDS = ("start", "end", "mention", "surface", "entity_id", "title", "score", "kind")

Row = dict[str, Any]


class Marked(NamedTuple):
    id: str | None
    text: str
    mentions: list[Row]  # in text order, each with a checked start, end and entity_id


class MarkedFile:
    """With `answers`, the columns that `annotate` adds come before those that it only kept."""

    def __init__(self, path: Path, answers: bool = False, text_column: str = "text") -> None:
        self._table = TableFile(path, (text_column,))
        names = self._table.schema().names
        # `--flat-prefix` shows on a column that only `annotate` writes.
        added = [name for name in names if answers and name.endswith("sense_id")]
        prefix = added[-1].removesuffix("sense_id") if added else ""
        flat = f"{prefix}entity_id"
        layouts = ["entities", flat, "mentions"] if answers else ["mentions", flat]
        with self._table.blamed():
            if self._table.format == "csv":  # its cells are text, never lists
                layouts = [flat]
            layout = next((name for name in layouts if find_column(names, name)), "")
            if not layout:
                wanted = " or ".join(f"'{name}'" for name in layouts)
                raise UserError(f"no column {wanted}; it has {', '.join(names)}")
            self.flat = layout == flat
            own = {key: prefix + key for key in _FIELDS} if self.flat else {"mentions": layout}
            meant = {"id": "id", "text": text_column, **own}
            self._columns = {
                key: found for key, name in meant.items() if (found := find_column(names, name))
            }

    def read(self, wanted: Callable[[str | None, str], bool] | None = None) -> list[Marked]:
        """`wanted` picks rows by their id and text."""
        rows = [
            (number, row)
            for number, row in enumerate(self._rows(), 1)
            if wanted is None or wanted(row["id"], str(row["text"] or ""))
        ]
        with self._table.blamed():
            return _gathered(rows) if self.flat else [_listed(*each) for each in rows]

    def _rows(self) -> Iterator[Row]:
        for batch in self._table.batches():
            columns = [batch[name].to_pylist() for name in self._columns.values()]
            for cells in zip(*columns, strict=True):
                row = dict(zip(self._columns, cells, strict=True))
                yield row | {"id": _plain(row.get("id")) or None}


def _listed(number: int, row: Row) -> Marked:
    mentions = row["mentions"] or []
    with _in_row(number):
        if not isinstance(mentions, list) or not all(
            isinstance(mention, Mapping) and "entity_id" in mention for mention in mentions
        ):
            raise UserError("each mention needs an entity_id (null for NIL), a start and an end")
    [(text, _)] = make_requests([row["text"]], [mentions], number)
    return Marked(row["id"], text, _in_order(mentions))


def _gathered(rows: list[tuple[int, Row]]) -> list[Marked]:
    """Rows with the same text and id make one text, unless the ids only number the rows."""
    ids_number_rows = len({row["id"] for _, row in rows}) == len(rows)
    texts: dict[tuple[str, Any], tuple[str | None, dict[Any, Row]]] = {}
    seen: Counter[Any] = Counter()
    bare_offsets = []
    for number, row in rows:
        [(text, _)] = make_requests([row["text"]], None, number)
        with _in_row(number):
            surface = _plain(row.get("surface")) or _plain(row.get("mention"))
            span = locate(text, _plain(row.get("start")), _plain(row.get("end")), surface)
            seen[text, span] += 1
            key = text, seen[text, span] if ids_number_rows else row["id"]
            _, mentions = texts.setdefault(key, (row["id"], {}))
            if span is None:
                if _entity_id(row):
                    raise UserError("an entity_id needs a 'mention', or a 'start' and an 'end'")
                continue
            earlier = mentions.setdefault(span, row | {"start": span[0], "end": span[1]})
            if _entity_id(earlier) != _entity_id(row):
                raise UserError(
                    f"an earlier row gives {text[slice(*span)]!r} in this text another entity_id; "
                    "keep one, or give the two texts different values in a column 'id'"
                )
            if not surface:
                bare_offsets.append((number, text, span))
    check_convention(bare_offsets)
    return [Marked(id_, text, _in_order(m.values())) for (text, _), (id_, m) in texts.items()]


def _in_order(mentions: Iterable[Row]) -> list[Row]:
    named = [mention | {"entity_id": _entity_id(mention)} for mention in mentions]
    return sorted(named, key=lambda mention: (mention["start"], mention["end"]))


def _entity_id(mention: Row) -> str | None:
    entity_id = _plain(mention["entity_id"])
    return None if entity_id in NIL_IDS else entity_id


def _plain(cell: Any) -> str:
    """A cell as text. Beside nulls, which it holds as NaN, pandas makes whole numbers floats."""
    if cell is None or cell != cell:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


@contextmanager
def _in_row(number: int) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"row {number}: {error}") from None
