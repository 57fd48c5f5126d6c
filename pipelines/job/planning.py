"""Compares a job with its output folder: what is done, what is to do, and what must go."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

import pyarrow as pa

from ...kb_index.columns import joined
from ...kb_index.errors import JobError, UserError
from ...kb_index.locations import Location, in_parallel
from ...kb_index.progress import progress_bar
from ...kb_index.records import KBInfo
from ...kb_index.store import open_kb
from ...kb_index.tables import Piece
from ...transforms.read import packed, partition_values
from ...transforms.units import WorkUnit, staged_file, unit_name
from ...transforms.worker import LinkSettings
from .inputs import InputFile, Inputs
from .manifest import Manifest, Source
from .splitting import Splitter

_SMALL_FILE_BYTES = 16_000_000  # several of these are split at once


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    columns: pa.Schema
    done: list[WorkUnit]
    to_do: dict[str, list[WorkUnit]]  # by KB revision
    fresh: list[tuple[Source, list[WorkUnit]]]  # the units that no successful job has reported
    unlisted: int  # files that earlier jobs did, and that are not among these inputs


@dataclass(frozen=True)
class Planner:
    """Changes nothing that a reader of the output sees."""

    folder: Location
    present: Collection[str]  # the folder's files
    manifest: Manifest
    settings: LinkSettings
    splitter: Splitter
    progress: bool

    def plan(self, inputs: Inputs, removed: str | None) -> Plan:
        manifest, revision = self.manifest, self.settings.kb_info.revision
        manifest.revisions[revision] = self.settings.kb_info.to_json()
        known, others = self._recognise(inputs)
        others = self._still_wanted(others, inputs, removed)
        sources = self._split(inputs.files, known, others)
        manifest.sources = sorted(sources + others, key=lambda source: source.number)

        done = [unit for source in others for unit in source.units(self.folder)]
        to_do, fresh = defaultdict(list), []
        for file, source in zip(inputs.files, sources, strict=True):
            units = source.units(file.location)
            missing = {unit.name for unit in units if not self._is_done(source, unit)}
            if source is not known.get(str(file.location)) or len(missing) == len(units):
                source.kb_revision, source.counts = revision, None
                missing = {unit.name for unit in units}
            done += [unit for unit in units if unit.name not in missing]
            if waiting := [unit for unit in units if unit.name in missing]:
                to_do[source.kb_revision] += waiting
            if source.counts is None or waiting:
                fresh.append((source, units if source.counts is None else waiting))
        columns = _common_columns(manifest.sources)
        return Plan(manifest, columns, done, dict(to_do), fresh, len(others))

    def _is_done(self, source: Source, unit: WorkUnit) -> bool:
        has_record = source.counts is not None or unit.record_file in self.present
        return has_record and unit.part_file in self.present

    def _recognise(self, inputs: Inputs) -> tuple[dict[str, Source], list[Source]]:
        """The manifest's sources at the inputs' addresses, and the rest."""
        listed = {str(file.location) for file in inputs.files}
        known = {source.url: source for source in self.manifest.sources if source.url in listed}
        others = [source for source in self.manifest.sources if source.url not in listed]
        # A folder that was moved, or is mounted elsewhere, must not be added a second time.
        lookalikes = {(s.url.rpartition("/")[2], s.version, s.partition): s for s in others}
        for file in (file for file in inputs.files if str(file.location) not in known):
            if source := lookalikes.pop((file.location.name, file.version, file.partition), None):
                old = Location.of(source.url)
                if old.scheme == file.location.scheme and not old.exists():
                    source.url = str(file.location)
                    known[source.url] = source
        return known, [source for source in others if source.url not in listed]

    def _still_wanted(
        self, others: list[Source], inputs: Inputs, removed: str | None
    ) -> list[Source]:
        """Half a file that this job won't finish can't stay under its `_SUCCESS`."""
        others = [
            source
            for source in others
            if source.counts is not None
            and any(unit.part_file in self.present for unit in source.units(self.folder))
        ]
        gone = {source.url for source in others if inputs.covers(source.url)}
        if gone and removed is None:
            # Expired inputs must keep their rows; inputs rewritten under new names must not.
            raise UserError(
                f"{min(gone)} is gone, and its rows are in {self.folder}; "
                "add --removed keep or --removed drop"
            )
        return [source for source in others if removed == "keep" or source.url not in gone]

    def _split(
        self, files: list[InputFile], known: dict[str, Source], others: list[Source]
    ) -> list[Source]:
        """A source for each file: the manifest's if it can be carried on, or else a new one."""
        numbers = count(1 + max((s.number for s in (*known.values(), *others)), default=0))
        sources: dict[InputFile, Source] = {}
        new: list[tuple[InputFile, int]] = []
        revisions: dict[str, bool] = {self.settings.kb_info.revision: True}
        for file in files:
            source = known.get(str(file.location))
            if source and self._can_carry_on(source, file, revisions):
                sources[file] = source
            else:
                new.append((file, source.number if source else next(numbers)))

        total = sum(file.version.size for file, _ in new)
        with progress_bar(
            None, "Splitting", self.progress, total=total, unit="B", unit_scale=True
        ) as bar:

            def split(numbered: tuple[InputFile, int]) -> tuple[InputFile, Source]:
                source = self._new_source(*numbered)
                bar.update(source.version.size)
                return numbered[0], source

            sources.update(
                in_parallel(split, [n for n in new if n[0].version.size < _SMALL_FILE_BYTES])
            )
            sources.update(map(split, [n for n in new if n[0] not in sources]))
        for file, _ in new:  # the same split as before, so its parts stand
            old, source = known.get(str(file.location)), sources[file]
            if (
                old
                and (old.key, old.sizes) == (source.key, source.sizes)
                and revisions.get(old.kb_revision)
            ):
                sources[file] = old
        return [sources[file] for file in files]

    def _can_carry_on(self, source: Source, file: InputFile, revisions: dict[str, bool]) -> bool:
        if (source.version, source.partition) != (file.version, file.partition):
            return False
        missing = [unit for unit in source.units(file.location) if not self._is_done(source, unit)]
        if 0 < len(missing) < len(source.sizes):  # a file ends on the revision that it began on
            if source.kb_revision not in revisions:
                revisions[source.kb_revision] = self._can_open(source.kb_revision)
            if not revisions[source.kb_revision]:
                return False
        return not source.staged or all(unit.staged_file in self.present for unit in missing)

    def _can_open(self, revision: str) -> bool:
        try:
            kb = self.settings.kb
            open_kb(kb, KBInfo.from_json(self.manifest.revisions[revision], kb))
        except UserError:
            return False
        return True

    def _new_source(self, file: InputFile, number: int) -> Source:
        url = str(file.location)
        about = [self.manifest.settings, url, file.version, self.splitter.unit_rows]
        key = hashlib.sha256(json.dumps(about).encode()).hexdigest()[:12]

        def stage(index: int, piece: Piece) -> None:
            (self.folder / staged_file(unit_name(number, key, index))).write(packed(piece))

        sizes, staged, columns = self.splitter.split(file, stage)
        if file.location.version() != file.version:
            raise JobError(f"{url} changed while it was read; run the job when it is complete")
        return Source(url, file.version, file.partition, number, key, sizes, staged, columns)


def _common_columns(sources: list[Source]) -> pa.Schema:
    """A reader of the output folder takes one part's columns for all, so all have the same."""
    columns = pa.schema([])
    for source in [each for each in sources if each.version.size] or sources:
        try:
            columns = joined(columns, source.columns)
        except UserError as error:
            raise UserError(f"{source.url}: {error} in the files before it") from None
    keys = {key.casefold(): s.url for s in sources for key in partition_values(s.partition)}
    for name in columns.names:
        if url := keys.get(name.casefold()):
            raise UserError(
                f"'{name}' is a column in some files, and a partition of {url}; annotate them apart"
            )
    return columns
