"""What an output folder holds: the settings that made it, and how each input file was split."""

import json
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import pyarrow as pa

from ...kb_index.errors import UserError
from ...kb_index.locations import Location, Version
from ...transforms.units import STATE, WorkUnit, unit_name
from ...transforms.write import FORMAT_VERSION

MANIFEST_FILE = f"{STATE}/job.json"


@dataclass
class Source:
    """One version of an input file."""

    url: str
    version: Version
    partition: str
    number: int
    key: str
    sizes: list[int]  # the rows of each unit
    staged: bool
    columns: pa.Schema
    kb_revision: str = ""
    counts: dict[str, int] | None = None  # once a job that included it has succeeded

    def units(self, location: Location) -> list[WorkUnit]:
        spans = zip(accumulate(self.sizes, initial=1), self.sizes, strict=False)
        return [
            WorkUnit(self.unit_name(i), self.partition, location, self.version, *span, self.staged)
            for i, span in enumerate(spans)
        ]

    def unit_name(self, index: int) -> str:
        return unit_name(self.number, self.key, index)


@dataclass
class Manifest:
    settings: dict[str, Any]
    kb: str
    revisions: dict[str, Any] = field(default_factory=dict)  # of the KB, to open each again
    sources: list[Source] = field(default_factory=list)
    columns: pa.Schema | None = None  # of every part; None while the parts may differ
    overwriting: bool = False  # until a job with --overwrite has succeeded
    findings: dict[str, Any] = field(default_factory=dict)  # of the last job that had work

    def save(self, folder: Location) -> None:
        schemas: dict[str, int] = {}  # most files share one

        def place(schema: pa.Schema) -> int:
            return schemas.setdefault(b64encode(schema.serialize()).decode(), len(schemas))

        used = {source.kb_revision for source in self.sources}
        fields = vars(self) | {
            "revisions": {name: info for name, info in self.revisions.items() if name in used},
            "sources": [vars(each) | {"columns": place(each.columns)} for each in self.sources],
            "columns": None if self.columns is None else place(self.columns),
        }
        fields = {"format_version": FORMAT_VERSION, **fields, "schemas": list(schemas)}
        (folder / MANIFEST_FILE).write(json.dumps(fields).encode())

    @classmethod
    def load(cls, folder: Location) -> "Manifest":
        try:
            fields = json.loads((folder / MANIFEST_FILE).read())
            if (version := fields.pop("format_version")) == FORMAT_VERSION:
                return cls._of(fields)
            problem = f"has format {version}; upgrade m3link"
        except (ValueError, LookupError, TypeError, AttributeError):
            problem = "is damaged; choose another folder"
        raise UserError(f"{folder / MANIFEST_FILE} {problem}, or add --overwrite")

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> "Manifest":
        schemas = [pa.ipc.read_schema(pa.py_buffer(b64decode(s))) for s in fields.pop("schemas")]
        fields["sources"] = [
            Source(**s | {"version": Version(*s["version"]), "columns": schemas[s["columns"]]})
            for s in fields["sources"]
        ]
        if fields["columns"] is not None:
            fields["columns"] = schemas[fields["columns"]]
        return cls(**fields)
