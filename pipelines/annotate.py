"""The annotation job: one linear Beam chain, which is the shape that every runner supports."""

import codecs
import errno
import json
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from ..kb_index.errors import JobError, first_line
from ..kb_index.locations import Location
from ..kb_index.progress import progress_bar
from ..kb_index.records import KBInfo
from ..transforms.chunks import timed
from ..transforms.disambiguate import COUNTERS
from ..transforms.layout import Layout
from ..transforms.link import LinkChunks
from ..transforms.read import ReadUnits
from ..transforms.tally import Tally, commonest
from ..transforms.units import RECORDS, REJECTED, Destination
from ..transforms.worker import LinkSettings
from ..transforms.write import FORMAT_VERSION, WriteChunks
from .beam_runner import counters, following, is_in_process, local_workers, run_pipeline
from .job import report as reports
from .job.claim import claimed
from .job.inputs import Inputs
from .job.output_folder import OutputFolder, refuse_foreign_folder
from .job.planning import Plan, Planner
from .job.splitting import Splitter


@dataclass(frozen=True)
class JobOptions:
    """As the command's options of the same names."""

    layout: Layout
    encoding: str
    unit_rows: int
    max_rejected: float
    removed: str | None
    overwrite: bool
    workers: int | None
    progress: bool


def annotate(
    inputs: Sequence[str | Path],
    output: Location,
    settings: LinkSettings,
    options: JobOptions,
    beam_options: PipelineOptions,
) -> reports.Report:
    """Gives what it wrote to `_run.json`."""
    job = _Job(settings, options, beam_options)
    with timed(job.seconds, "plan"):
        listed = Inputs(inputs, output)
    refuse_foreign_folder(output)
    try:
        with claimed(output) as destination:
            return job.run(listed, destination)
    except OSError as error:
        if any(text in str(error) for text in map(os.strerror, (errno.ENOSPC, errno.EDQUOT))):
            raise JobError(f"{error}; free some space, and the same command goes on") from error
        raise


class _Job:
    def __init__(
        self, settings: LinkSettings, options: JobOptions, beam_options: PipelineOptions
    ) -> None:
        self._settings, self._options, self._beam_options = settings, options, beam_options
        self._started = time.monotonic()
        self.seconds: dict[str, float] = {}
        # All that decides a row's result, but for the KB.
        self._decisive: dict[str, Any] = {
            "model": settings.model_id,
            **settings.options,
            "coref_model": settings.coref_id,
            "text_column": settings.text_column,
            "encoding": codecs.lookup(options.encoding).name,
            "flat": options.layout.flat,
            "flat_prefix": options.layout.prefix,
        }
        self._report: reports.Report = {
            "format_version": FORMAT_VERSION,
            "status": None,
            "error": None,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": None,
            "settings": self._decisive,
            "kb": str(settings.kb),
            "kb_revision": settings.kb_info.revision,
        }

    def run(self, inputs: Inputs, destination: Destination) -> reports.Report:
        settings, options = self._settings, self._options
        with timed(self.seconds, "plan"):
            folder = OutputFolder(destination)
            manifest = folder.manifest(_compared(self._decisive), settings, options.overwrite)
        splitter = Splitter(
            settings.text_column, options.encoding, options.layout, options.unit_rows
        )
        planner = Planner(
            folder.path, folder.present, manifest, settings, splitter, options.progress
        )
        try:
            self._write_report(folder.path, status="running")  # which a kill leaves standing
            with timed(self.seconds, "plan"):
                plan = planner.plan(inputs, options.removed)
                folder.prepare(plan, options.layout)
            self._link(plan, destination)
            with timed(self.seconds, "report"):
                folder.check(plan)
                self._sum_up(plan, folder.path)
            self._write_report(folder.path, status="succeeded")
            folder.finish(manifest)
        except BaseException as error:
            with suppress(OSError):
                destination.check_claim()
                self._write_report(folder.path, status="failed", error=first_line(error))
            raise
        return self._report

    def _link(self, plan: Plan, destination: Destination) -> None:
        rows = {f"{u.name}.json": u.rows for units in plan.to_do.values() for u in units}
        self._report["run"] = {
            "files": len(plan.fresh),
            "units": len(rows),
            "rows": sum(rows.values()),
            "units_kept": len(plan.done),
            "rows_kept": sum(unit.rows for unit in plan.done),
            "unlisted_files": plan.unlisted,
        }
        if not rows:
            return
        options, counted = self._options, Counter[str]()

        def rows_done() -> int:
            return sum(rows.get(name, 0) for name in (destination / RECORDS).files())

        shown = {"total": sum(rows.values()), "unit": " rows", "miniters": 0}
        with (
            local_workers(self._beam_options, options.workers),
            following(progress_bar(None, "Linking", options.progress, **shown), rows_done),
        ):
            # There are several only when a killed job's file must end on an older revision.
            for revision, units in plan.to_do.items():
                info = KBInfo.from_json(plan.manifest.revisions[revision], self._settings.kb)
                stamp = self._stamp(revision)
                pipeline = beam.Pipeline(options=self._beam_options)
                _ = (
                    pipeline
                    | beam.Create(units, reshuffle=not is_in_process(self._beam_options))
                    | "Read" >> beam.ParDo(ReadUnits(destination, plan.columns))
                    | "Link" >> LinkChunks(self._settings.at_revision(info))
                    | "Write" >> beam.ParDo(WriteChunks(destination, options.layout, stamp))
                )
                counted.update(counters(run_pipeline(pipeline), COUNTERS))
        self._report["beam_counters"] = dict(counted) or None

    def _stamp(self, revision: str) -> dict[str, str]:
        facts = {"format_version": FORMAT_VERSION, "kb_revision": revision, **self._decisive}
        return {f"m3link.{k}": v if isinstance(v, str) else json.dumps(v) for k, v in facts.items()}

    def _sum_up(self, plan: Plan, folder: Location) -> None:
        manifest = plan.manifest
        if plan.fresh:
            tally, by_file = reports.add_up(plan, folder)
            self.seconds |= tally.seconds
            self._report["findings"] = reports.findings(tally, len(plan.fresh))
            self._check_rejected(tally, folder)
            reports.write_nil_names(tally, folder)
            manifest.findings = self._report["findings"]
            for source, _ in plan.fresh:
                source.counts = by_file.get(source.url, source.counts)
        self._report |= {"findings": manifest.findings, "output": reports.output_counts(manifest)}

    def _check_rejected(self, tally: Tally, folder: Location) -> None:
        rejected, rows = tally.counts["rejected"], tally.counts["rows_in"]
        if rejected and rejected / rows > self._options.max_rejected:
            [(_, (count, reason))] = commonest(tally.reasons, 1)
            raise JobError(
                f"{rejected:,} of {rows:,} rows were rejected, over --max-rejected "
                f"{self._options.max_rejected:g}; see {folder / REJECTED}. "
                f"The commonest reason, for {count:,}: {reason}"
            )

    def _write_report(self, folder: Location, **outcome: str) -> None:
        stages = {stage: round(self.seconds.get(stage, 0), 3) for stage in reports.STAGES}
        seconds = round(time.monotonic() - self._started, 3)
        self._report |= {**outcome, "seconds": seconds, "seconds_by_stage": stages}
        reports.write_report(self._report, folder)


def _compared(decisive: dict[str, Any]) -> dict[str, Any]:
    """A model that was exported or renamed is the same, by its digest."""
    ids = {name: decisive[name] for name in ("model", "coref_model") if decisive[name]}
    return decisive | {name: each.rpartition("@")[2] for name, each in ids.items()}
