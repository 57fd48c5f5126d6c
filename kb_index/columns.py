"""Columns by name, and one schema for tables that differ."""

from collections.abc import Sequence

import pyarrow as pa

from .errors import UserError


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """The column meant by `wanted`, whatever its case and however its words are joined."""
    if wanted in names:
        return wanted
    matches = [name for name in names if _loosely(name) == _loosely(wanted)]
    if len(matches) > 1:
        raise UserError(f"columns {matches} could each be '{wanted}'; rename all but one")
    return matches[0] if matches else None


def common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    """A type that holds the values of both, if there is one."""
    if one == other:
        return one
    plain = (each.value_type if pa.types.is_dictionary(each) else each for each in (one, other))
    try:
        pair = [pa.schema([("", each)]) for each in plain]
        return pa.unify_schemas(pair, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return None


def joined(schema: pa.Schema, other: pa.Schema) -> pa.Schema:
    """The columns of both, spelled as in the first."""
    if not schema or schema == other:
        return schema or other
    types = dict(zip(schema.names, schema.types, strict=True))
    for field, name in zip(other, _counterparts(other.names, schema.names), strict=True):
        if (kind := common_type(types[name], field.type) if name else field.type) is None:
            raise UserError(f"the column '{name}' is {field.type} here, and was {types[name]}")
        types[name or field.name] = kind
    return pa.schema(types.items())


def conformed(table: pa.Table | pa.RecordBatch, schema: pa.Schema) -> pa.Table:
    """`table` with exactly these columns; those that it lacks are null."""
    names = _counterparts(schema.names, table.schema.names)
    columns = [
        table[name].cast(field.type) if name else pa.nulls(len(table), field.type)
        for name, field in zip(names, schema, strict=True)
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _counterparts(wanted: Sequence[str], names: Sequence[str]) -> list[str | None]:
    """A name that is matched exactly is never another's loose match, nor is any matched twice."""
    exact = set(names).intersection(wanted)
    spare = {_loosely(name): name for name in names if name not in exact}
    return [name if name in exact else spare.pop(_loosely(name), None) for name in wanted]


def _loosely(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold() or name
