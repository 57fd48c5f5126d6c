"""Compares a job with its output folder: what is done, what is to do, and what must go."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, count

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
        sources = self._sources(inputs.files, known, others)
        manifest.sources = sorted(sources + others, key=lambda source: source.number)

        # Of the files that are not listed, only the units' names are needed.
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

    def _sources(
        self, files: list[InputFile], known: dict[str, Source], others: list[Source]
    ) -> list[Source]:
        """A source for each file: the manifest's if it can be carried on, or else a new one."""
        numbers = count(1 + max((s.number for s in (*known.values(), *others)), default=0))
        can_open = cache(self._can_open)
        sources: dict[InputFile, Source] = {}
        to_split: dict[InputFile, int] = {}
        for file in files:
            if (old := known.get(str(file.location))) is None:
                to_split[file] = next(numbers)
                continue
            missing = [unit for unit in old.units(file.location) if not self._is_done(old, unit)]
            half_done = 0 < len(missing) < len(old.sizes)  # it must end on the revision it began on
            unchanged = (old.version, old.partition) == (file.version, file.partition)
            if unchanged and (not half_done or can_open(old.kb_revision)):
                sources[file] = old
                if not old.staged or all(unit.staged_file in self.present for unit in missing):
                    continue
            to_split[file] = old.number
        for file, new in self._split(to_split):
            old = sources.get(file)
            # If it was split only to stage its units again, the parts that it has still stand.
            sources[file] = old if old and (old.key, old.sizes) == (new.key, new.sizes) else new
        return [sources[file] for file in files]

    def _split(self, numbers: dict[InputFile, int]) -> Iterator[tuple[InputFile, Source]]:
        def split(file: InputFile) -> tuple[InputFile, Source]:
            return file, self._new_source(file, numbers[file])

        small = [file for file in numbers if file.version.size < _SMALL_FILE_BYTES]
        large = [file for file in numbers if file.version.size >= _SMALL_FILE_BYTES]
        sources = chain(in_parallel(split, small), map(split, large))
        yield from progress_bar(
            sources, "Splitting", self.progress, total=len(numbers), unit=" files"
        )

    def _can_open(self, revision: str) -> bool:
        if revision == self.settings.kb_info.revision:
            return True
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
