"""The job that builds a KB from dumps: Beam workers extract, then this process merges and ranks."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from loky import cpu_count

from ..kb_index.build import publish_tables
from ..kb_index.errors import UserError
from ..kb_index.progress import progress_bar
from ..kb_index.records import KBInfo
from ..kb_index.staging import plain_failures
from ..kb_index.store import Store
from ..kb_index.wiki.dumps import Dumps
from ..kb_index.wiki.extracts import ExtractFolder, WorkUnit
from ..kb_index.wiki.merge import MergedDumps
from ..kb_index.wiki.pool import run_units
from ..kb_index.wiki.training_set import TrainingSets
from .beam_runner import following, is_in_process, run_pipeline

MAX_DEFAULT_WORKERS = 6  # each takes about 300 MB


class DumpBuild(NamedTuple):
    info: KBInfo
    text_bytes: int
    sentences: int


@plain_failures()
def build_from_dumps(
    dumps: Dumps,
    store: Store,
    scratch: Path,
    options: PipelineOptions,
    training: TrainingSets | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> DumpBuild:
    """Call it inside `store.building`, which gives `scratch`."""
    folder = ExtractFolder(scratch / "extracts")
    units = dumps.work_units(folder.path, training.share if training else 0)
    _extract(units, folder, options, workers or min(cpu_count(), MAX_DEFAULT_WORKERS), progress)
    tables = scratch / "entities.parquet", scratch / "aliases.parquet"
    with ExitStack() as labelled_sets:
        with closing(MergedDumps(dumps, folder.path)) as merged:
            merged.write_tables(*tables, progress)
            sentences = training.write(merged.mentions(), labelled_sets) if training else 0
        folder.delete()
        info = publish_tables(*tables, store, scratch, progress)
    return DumpBuild(info, folder.text_bytes, sentences)


class ExtractUnits(beam.DoFn):
    def __init__(self, processes: int) -> None:
        self._processes = processes

    def process(self, units: Sequence[WorkUnit]) -> Iterator[int]:
        if not (folder := units[0].folder).is_dir():
            raise UserError(
                f"a worker can't see {folder}; give a --work-dir that all of them share"
            )
        run_units(units, self._processes)
        yield len(units)


def _extract(
    units: list[WorkUnit],
    folder: ExtractFolder,
    options: PipelineOptions,
    workers: int,
    progress: bool,
) -> None:
    # The local runner has one process, so there one element holds every unit, for a process pool.
    if is_in_process(options):
        elements, processes = [units], workers
    else:
        elements, processes = [[unit] for unit in units], 1
    pipeline = beam.Pipeline(options=options)
    _ = (
        pipeline
        | beam.Create(elements, reshuffle=processes == 1)
        | "Extract" >> beam.ParDo(ExtractUnits(processes))
    )

    def bytes_read() -> int:
        folder.refresh()
        return folder.file_bytes

    total = sum(unit.piece.size for unit in units)
    bar = progress_bar(None, "Extracting", progress, total=total, unit="B", unit_scale=True)
    with following(bar, bytes_read):
        run_pipeline(pipeline)
    if folder.finished_units != len(units):
        raise OSError(f"only {folder.finished_units} of {len(units)} pieces of the dumps were read")
