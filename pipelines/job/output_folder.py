"""An annotation job's output folder: whose it is, and how the launcher changes it."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...kb_index.columns import conformed
from ...kb_index.errors import JobError, UserError
from ...kb_index.locations import UNFINISHED_FILE, Location, in_parallel
from ...kb_index.tables import BATCH_ROWS, TableFile
from ...transforms.layout import Layout
from ...transforms.units import PART_FILE, STATE, UNIT_FILE, WORK, Destination, WorkUnit
from ...transforms.worker import LinkSettings
from ...transforms.write import parquet_bytes
from .manifest import MANIFEST_FILE, Manifest
from .planning import Plan

SUCCESS_FILE = "_SUCCESS"


def refuse_foreign_folder(folder: Location) -> None:
    if folder.exists():
        raise UserError(f"{folder} is a file; the output is a folder")
    if (folder / MANIFEST_FILE).exists():
        return
    for name in folder.files():
        if not name.startswith(("_", ".")) and not PART_FILE.fullmatch(name):
            raise UserError(f"{folder} holds {name}, which is not our output; use an empty folder")


class OutputFolder:
    """A kill may come between any two steps here, and the next job must find its way."""

    def __init__(self, destination: Destination) -> None:
        self._destination, self.path = destination, destination.folder
        self.present = set(self.path.files())
        for name in self.present:
            if name.endswith(f"/{MANIFEST_FILE}"):  # its parts would pass for stale ones of ours
                inner = self.path / name.removesuffix(f"/{MANIFEST_FILE}")
                raise UserError(f"{inner} is another job's output; choose a folder apart from it")

    def manifest(self, wanted: dict[str, Any], settings: LinkSettings, overwrite: bool) -> Manifest:
        """The folder's own manifest, if this job may add to it."""
        new = Manifest(wanted, str(settings.kb), overwriting=overwrite)
        has_parts = any(map(PART_FILE.fullmatch, self.present))
        try:
            if MANIFEST_FILE not in self.present:
                raise UserError(f"{self.path} has lost its {MANIFEST_FILE}; add --overwrite")
            old = Manifest.load(self.path)
            changed = [name for name in wanted if old.settings.get(name) != wanted[name]]
            if "coref" in changed:  # its model came or went with it
                changed = [name for name in changed if name != "coref_model"]
            changed += [] if _is_same_kb(old, settings) else ["KB"]
            if changed:
                raise UserError(
                    f"{self.path} holds the output of a job with different {', '.join(changed)}; "
                    "choose another folder, or add --overwrite"
                )
        except UserError:
            if has_parts and not overwrite:
                raise
            return new
        resumed = old.overwriting and list(old.revisions) == [settings.kb_info.revision]
        old.kb = new.kb
        return new if overwrite and not resumed else old

    def prepare(self, plan: Plan, layout: Layout) -> None:
        """Removes what the plan has no place for, and gives the other parts the plan's columns."""
        manifest, waiting = plan.manifest, [u for units in plan.to_do.values() for u in units]
        kept = _files_of(plan.done) | {unit.staged_file for unit in waiting}
        stale = [name for name in self.present if _is_ours(name) and name not in kept]
        self._destination.check_claim()
        if plan.fresh or stale or manifest.columns != plan.columns:
            (self.path / SUCCESS_FILE).delete()
        # An old part must be gone before the manifest can name a new one like it.
        self._delete(stale)
        if manifest.columns != plan.columns:
            manifest.columns = None
            manifest.save(self.path)
            parts = [unit.part_file for unit in plan.done if unit.part_file in self.present]
            schema = layout.schema(plan.columns)
            deque(in_parallel(lambda name: _reshape(self.path / name, schema), parts), 0)
            manifest.columns = plan.columns
        manifest.save(self.path)

    def check(self, plan: Plan) -> None:
        """Every unit has its part, and no straggler of an earlier job has left another."""
        self._destination.check_claim()
        waiting = [unit for units in plan.to_do.values() for unit in units]
        present = self.path.files() if waiting else self.present
        if missing := sum(unit.part_file not in present for unit in waiting):
            raise JobError(f"the runner left {missing:,} units undone; run the same command again")
        kept = _files_of([*plan.done, *waiting])
        self._delete([name for name in present if _is_ours(name) and name not in kept])

    def finish(self, manifest: Manifest) -> None:
        self._destination.check_claim()
        manifest.overwriting = False
        manifest.save(self.path)
        (self.path / WORK).delete_folder()
        (self.path / SUCCESS_FILE).write(b"")

    def _delete(self, names: list[str]) -> None:
        deque(in_parallel(lambda name: (self.path / name).delete(), names), 0)
        self.present.difference_update(names)
        folders = {folder for name in names for folder in Path(name).parents[:-1]}
        for folder in () if self.path.scheme else sorted(folders, reverse=True):
            with suppress(OSError):  # it is not empty
                (self.path.path / folder).rmdir()


def _is_same_kb(manifest: Manifest, settings: LinkSettings) -> bool:
    """It lies where it did, or it has been moved and descends from a revision that was used."""
    info = settings.kb_info
    lineage = {info.build, info.revision, *info.edits}
    return manifest.kb == str(settings.kb) or not lineage.isdisjoint(manifest.revisions)


def _files_of(units: Iterable[WorkUnit]) -> set[str]:
    return {name for u in units for name in (u.part_file, u.rejected_file, u.record_file)}


def _is_ours(name: str) -> bool:
    if name.startswith(f"{STATE}/claims/"):
        return False
    return bool(UNIT_FILE.fullmatch(name) or UNFINISHED_FILE.fullmatch(name.rpartition("/")[2]))


def _reshape(part: Location, schema: pa.Schema) -> None:
    """Links nothing again."""
    with (table := TableFile(part, ())).blamed(), table.parquet() as file:
        own = {k: v for k, v in file.schema_arrow.metadata.items() if k.startswith(b"m3link.")}
        schema = schema.with_metadata((schema.metadata or {}) | own)
        batches = file.iter_batches(BATCH_ROWS, use_threads=False)
        data = parquet_bytes((conformed(batch, schema) for batch in batches), schema)
    part.write(data)
