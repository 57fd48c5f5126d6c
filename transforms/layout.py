"""The columns that linking adds: a list of entities for each row, or a row for each mention."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ..kb_index.errors import UserError
from ..model.annotations import Annotation

ENTITIES_COLUMN = "entities"
ENTITY_FIELDS = [
    pa.field("start", pa.int32()),
    pa.field("end", pa.int32()),
    pa.field("surface", pa.string()),
    pa.field("entity_id", pa.string()),
    pa.field("title", pa.string()),
    pa.field("qid", pa.string()),
    pa.field("score", pa.float32()),
    pa.field("kind", pa.string()),
    pa.field("sense_id", pa.string()),
    pa.field("cluster", pa.int32()),
]
ENTITIES_TYPE = pa.list_(pa.struct(ENTITY_FIELDS))
_FLAT_BYTES = 64_000_000

Entities = Sequence[list[Annotation]]


@dataclass(frozen=True)
class Layout:
    flat: bool = False
    prefix: str = ""  # of the added columns, when flat

    @property
    def added(self) -> list[pa.Field]:
        if self.flat:
            return [field.with_name(self.prefix + field.name) for field in ENTITY_FIELDS]
        return [pa.field(ENTITIES_COLUMN, ENTITIES_TYPE)]

    def check_columns(self, names: Iterable[str]) -> None:
        added = {field.name.casefold() for field in self.added}  # SQL ignores case
        if taken := [name for name in names if str(name).casefold() in added]:
            remedy = "rename it, or add --flat-prefix link_" if self.flat else "rename it"
            raise UserError(f"the column '{taken[0]}' would be overwritten; {remedy}")

    def schema(self, columns: pa.Schema) -> pa.Schema:
        return pa.schema([*columns, *self.added], columns.metadata)

    def tables(self, rows: pa.Table, entities: Entities) -> Iterator[pa.Table]:
        if not self.flat:
            yield with_entities(rows, entities)
            return
        lists = pa.array(entities, ENTITIES_TYPE)
        mentions, owners = lists.flatten(), lists.value_parent_indices()
        # A long text is repeated for each of its many mentions, so few are copied at a time.
        busiest = max(range(len(rows)), key=lambda row: len(entities[row]), default=0)
        step = max(1, _FLAT_BYTES // max(1, rows.slice(busiest, 1).nbytes))
        for start in range(0, len(mentions), step):
            columns = rows.take(owners.slice(start, step)).columns
            columns += mentions.slice(start, step).flatten()
            yield pa.Table.from_arrays(columns, schema=self.schema(rows.schema))


def with_entities(rows: pa.Table | pa.RecordBatch, entities: Entities) -> pa.Table | pa.RecordBatch:
    return rows.append_column(ENTITIES_COLUMN, pa.array(entities, ENTITIES_TYPE))
