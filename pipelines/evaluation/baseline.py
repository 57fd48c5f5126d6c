"""A report's table of gold mentions, and the comparison with an earlier report's."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import isnan
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...kb_index.errors import UserError
from .figures import Figures, mean
from .folder import FORMAT_VERSION, MENTIONS_FILE, METRICS_FILE
from .outcomes import CHANGES, Earlier, Outcome
from .sets import LabelledSet
from .statistics import paired_test, shares

MENTIONS_SCHEMA = pa.schema(
    [
        ("set", pa.string()),
        ("id", pa.string()),
        ("text", pa.string()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("label", pa.string()),
        ("entity_id", pa.string()),
        ("title", pa.string()),
        ("score", pa.float64()),
        ("right", pa.bool_()),
        ("cause", pa.string()),
    ],
    {"m3link.format_version": str(FORMAT_VERSION)},
)

_ABOUT = ("created", "predictions", "model", "kb_revision", "effort")

Row = dict[str, Any]
Key = tuple[Any, ...]


def mention_rows(labelled: LabelledSet, outcomes: Iterable[Outcome]) -> Iterator[Row]:
    for o in outcomes:
        place = (labelled.name, labelled.ids[o.row], labelled.examples[o.row].text, *o.span)
        answer = (o.link, o.answer.title if o.answer else None, None if isnan(o.score) else o.score)
        cells = (*place, o.label, *answer, o.right, o.cause)
        yield dict(zip(MENTIONS_SCHEMA.names, cells, strict=True))


class Baseline:
    def __init__(self, folder: Path, sets: Sequence[LabelledSet]) -> None:
        metrics, rows = _read(folder)
        self.about = {key: metrics.get(key) for key in _ABOUT}
        by_set = defaultdict(list)
        for row in rows:
            by_set[row["set"]].append(row)
        earlier = {
            name: dict(zip(_numbered(map(_key, rows)), rows, strict=True))
            for name, rows in by_set.items()
        }
        self._rows = {each.name: _counterparts(each, earlier) for each in sets}
        if not any(any(rows) for rows in self._rows.values()):
            raise UserError(f"the report in {folder} has none of the mentions of these sets")

    def fill_in(self, name: str, outcomes: Sequence[Outcome]) -> None:
        for outcome, row in zip(outcomes, self._rows[name], strict=True):
            outcome.before = Earlier(*(row[key] for key in Earlier._fields)) if row else None


def compare(outcomes: Sequence[Outcome]) -> Figures | None:
    if not (pairs := [(o.row, o.right, o.before.right) for o in outcomes if o.before]):
        return None
    texts, now, before = zip(*pairs, strict=True)
    value, low, high, p = paired_test(shares(now, texts), shares(before, texts))
    changes = Counter(outcome.change for outcome in outcomes)
    return {
        "mentions": len(pairs),
        "accuracy": mean(before),
        "difference": value,
        "difference_interval": [low, high],
        "p_value": p,
        **{change: changes[change] for change in CHANGES},
    }


def _read(folder: Path) -> tuple[Figures, list[Row]]:
    if not all((folder / name).is_file() for name in (METRICS_FILE, MENTIONS_FILE)):
        raise UserError(
            f"no report in {folder}; --baseline takes an earlier --output folder, "
            f"with its {METRICS_FILE} and {MENTIONS_FILE}"
        )
    try:
        metrics = json.loads((folder / METRICS_FILE).read_text("utf-8"))
        if (version := metrics["format_version"]) == FORMAT_VERSION:
            table = pq.read_table(folder / MENTIONS_FILE, columns=MENTIONS_SCHEMA.names)
            return metrics, table.to_pylist()
    except (ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise UserError(f"the report in {folder} is damaged; make it again") from error
    raise UserError(f"the report in {folder} has format {version}; upgrade m3link to read it")


def _counterparts(labelled: LabelledSet, earlier: dict[str, dict[Key, Row]]) -> list[Row | None]:
    """From the earlier set that shares the most mentions: a name depends on the other sets."""
    keys = _numbered((e.text, *m[:3]) for e in labelled.examples for m in e.mentions)

    def likeness(name: str) -> tuple[int, bool]:
        return sum(key in earlier[name] for key in keys), name == labelled.name

    rows = earlier[max(earlier, key=likeness)] if earlier else {}
    return [rows.get(key) for key in keys]


def _key(row: Row) -> Key:
    return row["text"], row["start"], row["end"], row["label"]


def _numbered(keys: Iterable[Key]) -> list[Key]:
    """Tells the repeats of a key apart."""
    seen: Counter[Key] = Counter()
    numbered = []
    for key in keys:
        seen[key] += 1
        numbered.append((*key, seen[key]))
    return numbered
