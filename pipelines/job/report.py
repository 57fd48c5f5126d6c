"""The morning after: `_run.json`, the names that the KB lacks, and the closing summary."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from ...kb_index.errors import JobError
from ...kb_index.locations import Location, in_parallel
from ...transforms.tally import COUNTS, SCORE_STEPS, Tally, commonest
from ...transforms.units import REJECTED
from ...transforms.write import json_lines
from ..terminal import plain_table
from .manifest import Manifest
from .planning import Plan

RUN_FILE = "_run.json"
NIL_NAMES_FILE = "_nil_names.jsonl"
LISTED_NIL_NAMES = 1000
RANKED = 20
SHOWN = 5
STAGES = ("plan", "load", "read", "candidates", "disambiguate", "write", "report")

Report = dict[str, Any]


def add_up(plan: Plan, folder: Location) -> tuple[Tally, dict[str, dict[str, int]]]:
    """The tally of the fresh units, and the counts of each file that is fresh as a whole."""
    total, by_file = Tally(), {}
    kept = {unit.name for unit in plan.done}
    fresh = [(source, unit) for source, units in plan.fresh for unit in units]
    records = in_parallel(lambda pair: (folder / pair[1].record_file).read(), fresh)
    for (source, unit), record in zip(fresh, records, strict=True):
        tally = Tally.decode(record)
        if tally.counts["rows_out"] + tally.counts["rejected"] != unit.rows:
            raise JobError(
                f"the rows of {folder / unit.part_file} don't add up; delete it and rerun"
            )
        if unit.name in kept:
            tally.seconds = {}  # an earlier job's
        total.add(tally)
        if source.counts is None:
            counts = by_file.setdefault(source.url, dict.fromkeys(COUNTS, 0))
            counts |= {name: counts[name] + tally.counts[name] for name in COUNTS}
    return total, by_file


def findings(tally: Tally, files: int) -> Report:
    counts = tally.counts
    return {
        "files": files,
        **counts,
        "nil_rate": round(counts["nil"] / counts["mentions"], 4) if counts["mentions"] else None,
        "scores": {"links": _spread(tally.link_scores), "nil": _spread(tally.nil_scores)},
        "top_entities": [
            {"entity_id": entity_id, "title": title, "mentions": n}
            for entity_id, (n, title) in commonest(tally.entities, RANKED)
        ],
        "top_nil_names": [
            {"name": name, "mentions": n, "example": example}
            for _, (n, name, example) in commonest(tally.nil_names, RANKED)
        ],
        "rejection_reasons": [
            {"reason": reason, "rows": n} for _, (n, reason) in commonest(tally.reasons, RANKED)
        ],
    }


def output_counts(manifest: Manifest) -> dict[str, int]:
    counts = [source.counts for source in manifest.sources if source.counts]
    return {"files": len(counts), **{name: sum(each[name] for each in counts) for name in COUNTS}}


def write_nil_names(tally: Tally, folder: Location) -> None:
    """An entity table for `kb add`. The prefix keeps a name from changing an entity of that id."""
    rows = (
        {"id": f"new:{name}", "title": name, "description": "", "mentions": n, "example": example}
        for _, (n, name, example) in commonest(tally.nil_names, LISTED_NIL_NAMES)
    )
    (folder / NIL_NAMES_FILE).write(json_lines(rows))


def write_report(report: Report, folder: Location) -> None:
    text = json.dumps(report, indent=2, ensure_ascii=False) + "\n"
    (folder / RUN_FILE).write(text.encode(errors="replace"))


def summary(report: Report, folder: Location) -> Iterator[str]:
    output, run, found = report["output"], report["run"], report["findings"]
    kept = f" ({run['rows_kept']:,} kept from an earlier run)" if run["rows_kept"] else ""
    yield (
        f"Annotated {output['rows_out']:,} rows{kept} in {report['seconds']:.1f} s: "
        f"{output['links']:,} links and {output['nil']:,} NIL, in {folder}"
    )
    if run["unlisted_files"]:
        yield f"That includes {run['unlisted_files']:,} files that are not among these inputs."
    if output["rejected"]:
        share = f"{output['rejected']:,} of {output['rows_in']:,}"
        yield f"Rejected {share} rows: see {folder / REJECTED}"
    if not run["files"]:
        yield "Nothing was new."
        return
    stages = (f"{stage} {seconds:.1f}" for stage, seconds in report["seconds_by_stage"].items())
    yield f"Seconds by stage, summed over workers: {', '.join(stages)}"
    if found["mentions"]:
        yield f"In the {found['rows_in']:,} new rows, {found['nil_rate']:.1%} of mentions are NIL."
    if found["links"]:
        spread = "median {p50:.2f}, 10th percentile {p10:.2f}, 90th {p90:.2f}"
        yield f"Scores of links: {spread.format(**found['scores']['links'])}"
    yield from _table(found["top_entities"], ["Most linked", "Title", "Mentions"])
    yield from _table(found["top_nil_names"], ["NIL name", "Mentions", "Example"])
    yield from _table(found["rejection_reasons"], ["Rejected for", "Rows"])
    yield f"\nMore is in {RUN_FILE}; edit {NIL_NAMES_FILE} to give those names to `m3link kb add`."


def _table(rows: list[dict[str, Any]], headers: list[str]) -> Iterator[str]:
    if rows:
        cells = [[str(cell)[:100] for cell in row.values()] for row in rows[:SHOWN]]
        yield "\n" + plain_table(cells, headers)


def _spread(steps: list[int]) -> dict[str, Any]:
    running, width = list(accumulate(steps)), SCORE_STEPS // 10
    spread: dict[str, Any] = {
        f"p{p}": bisect_left(running, running[-1] * p / 100) / SCORE_STEPS if running[-1] else None
        for p in (10, 50, 90)
    }
    return spread | {"tenths": [sum(steps[i : i + width]) for i in range(0, SCORE_STEPS, width)]}
