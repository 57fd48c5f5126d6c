"""The evaluation job: from a system's answers for labelled sets to their figures and errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import accumulate

from .baseline import Baseline, compare
from .figures import Figures, count_causes, hidden_figures, link_coverage, mention_figures
from .folder import FORMAT_VERSION
from .kb_facts import kb_facts
from .notes import notes_on
from .outcomes import Outcome, gold_outcomes, other_links
from .raw_text import raw_text_figures, without_unlabelled_anaphors
from .sets import LabelledSet
from .system import System


@dataclass(frozen=True)
class Result:
    labelled: LabelledSet
    figures: Figures
    outcomes: list[Outcome]  # of the gold mentions: what accuracy counts
    listed: list[Outcome]  # those that are wrong or changed, then the further errors of raw text


def evaluate_set(
    system: System, labelled: LabelledSet, baseline: Baseline | None = None, in_full: bool = True
) -> Result:
    """`in_full` adds what takes more linking: errors' causes, and NIL with entities hidden."""
    examples, run = labelled.examples, system.run(labelled)
    facts = kb_facts(system.dictionary, examples) if system.dictionary else None
    raw = None if run.raw is None else without_unlabelled_anaphors(examples, run.raw)
    outcomes = gold_outcomes(examples, run.given or raw or [], run.given is None, facts)
    if baseline:
        baseline.fill_in(labelled.name, outcomes)
    listed = [outcome for outcome in outcomes if not outcome.right or outcome.change]

    end_to_end = None if raw is None else raw_text_figures(labelled, raw)
    if raw is not None and end_to_end and end_to_end["complete"]:
        found = gold_outcomes(examples, raw, True, facts)
        found += list(other_links(raw, found))
        end_to_end["coverage"] = link_coverage(found)
        known = set(map(_mistake, listed))
        listed += [each for each in found if not each.right and _mistake(each) not in known]

    figures = {
        "texts": len(examples),
        "spans_given": run.given is not None,
        **mention_figures(outcomes),
        "end_to_end": end_to_end,
        "speed": run.speed,
        "baseline": compare(outcomes),
    }
    if in_full:
        _explain(system, labelled, listed)
        figures["errors"] = count_causes(outcomes)
        hidden = system.run_hidden(labelled)
        figures["nil"]["hidden"] = hidden_figures(hidden) if hidden else None
    concepts = system.about.get("concepts", False)
    figures["notes"] = run.notes + notes_on(labelled, figures, outcomes, bool(baseline), concepts)
    return Result(labelled, figures, outcomes, listed)


def metrics_of(system: System, results: Sequence[Result], baseline: Baseline | None) -> Figures:
    return {
        "format_version": FORMAT_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        **system.about,
        "baseline": baseline.about if baseline else None,
        "sets": {result.labelled.name: result.figures for result in results},
        "pooled": _pooled(results) if len(results) > 1 else None,
    }


def _pooled(results: Sequence[Result]) -> Figures:
    sizes = [len(result.labelled.examples) for result in results]
    outcomes = [
        replace(outcome, row=first + outcome.row)
        for result, first in zip(results, accumulate(sizes, initial=0), strict=False)
        for outcome in result.outcomes
    ]
    return {
        "texts": sum(sizes),
        "spans_given": not any(outcome.raw for outcome in outcomes),
        **mention_figures(outcomes),
        "baseline": compare(outcomes),
        "errors": count_causes(outcomes),
    }


def _mistake(outcome: Outcome) -> tuple[object, ...]:
    return outcome.row, outcome.span, outcome.answer and outcome.answer[:2], outcome.link


def _explain(system: System, labelled: LabelledSet, outcomes: Sequence[Outcome]) -> None:
    for raw in (False, True):
        own = [outcome for outcome in outcomes if outcome.raw == raw]
        rows = sorted({outcome.row for outcome in own})
        explained = system.explain([labelled.examples[row] for row in rows], not raw)
        by_span = [{each.annotation[:2]: each for each in text} for text in explained]
        by_row = dict(zip(rows, by_span, strict=True))
        for outcome in own:
            outcome.explained = by_row[outcome.row]
