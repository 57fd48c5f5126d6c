"""JSON values as typed columns. A value that fits no type with the others spoils only its row."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from .columns import common_type

_UNFIT = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


def typed_column(
    name: str, values: Sequence[Any], known: pa.DataType
) -> tuple[pa.Array, dict[int, str]]:
    """The values in `known` or a wider type, and by position the faults of those left out."""
    try:
        array = pa.array(values)
        if "struct<>" in str(array.type):
            array = pa.array(values := list(map(_without_empty_objects, values)))
        if (kind := common_type(known, array.type)) is not None:
            return array.cast(kind), {}
    except _UNFIT:
        values = list(map(_without_empty_objects, values))
    own = list(map(_type_of, values))
    kind, fitting = known, set()
    for each, _ in Counter(each for each in own if each is not None).most_common():
        if (wider := common_type(kind, each)) is not None:
            kind = wider
            fitting.add(each)
    faults = {}
    for place, (value, each) in enumerate(zip(values, own, strict=True)):
        if each is not None and each not in fitting:
            faults[place] = f"field '{name}' holds values of different types: {each} among {kind}"
        elif each is None or (each != kind and _type_of(value, kind) is None):
            faults[place] = f"field '{name}' holds a mixed list, a huge number or half a character"
    return pa.array([None if i in faults else v for i, v in enumerate(values)], kind), faults


def _type_of(value: Any, kind: pa.DataType | None = None) -> pa.DataType | None:
    try:
        return pa.array([value], kind).type
    except _UNFIT:
        return None


def _without_empty_objects(value: Any) -> Any:
    """Parquet has no type for `{}`."""
    if isinstance(value, dict):
        return {key: _without_empty_objects(each) for key, each in value.items()} or None
    return list(map(_without_empty_objects, value)) if isinstance(value, list) else value
