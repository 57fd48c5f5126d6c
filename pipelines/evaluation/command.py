"""`m3link evaluate`."""

from argparse import ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...kb_index.errors import JobError, UserError
from ...model.config import DEFAULT_MODEL
from ...model.effort import DEFAULT_EFFORT
from .. import coref_command
from ..options import command, linker_options, linking_options, optional_kb_options
from ..startup import import_arrow

if TYPE_CHECKING:
    from .sets import LabelledSet
    from .system import System

_LINKING_DEFAULTS = {"model": DEFAULT_MODEL, "effort": DEFAULT_EFFORT}


def add_evaluate_command(top: Any) -> None:
    add = command(top, "evaluate", evaluate, "score a model, or predictions, on labelled sets")
    add(
        "sets",
        nargs="+",
        type=Path,
        metavar="SET",
        help="Parquet, JSON Lines or CSV; or CoNLL-U, for coreference",
    )
    add("--output", type=Path, metavar="DIR", help="a folder for report.html and metrics.json")
    add_each = partial(add, action="append", default=[])
    add_each(
        "--predictions",
        type=Path,
        metavar="PATH",
        help="score this instead of linking: `annotate`'s output, or another system's file",
    )
    add("--baseline", type=Path, metavar="DIR", help="compare with the report in this folder")
    add_each(
        "--fail-under",
        type=_minimum,
        metavar="[NAME=]ACCURACY",
        help="exit with 1 if any set, or the named one, has a lower accuracy, from 0 to 1",
    )
    add_each("--complete", metavar="NAME", help="this set labels every mention")
    add_each("--partial", metavar="NAME", help="this set leaves some mentions unlabelled")
    optional_kb_options(add)
    linking_options(add)


def evaluate(arguments: Namespace) -> None:
    if not any(map(coref_command.is_coref_set, arguments.sets)):
        return _evaluate_links(arguments)
    for name in ("predictions", "baseline", "fail_under", "complete", "partial"):
        if getattr(arguments, name):
            raise UserError(f"{_option(name)} is not for coreference sets; leave it out")
    return coref_command.evaluate(arguments)


def _evaluate_links(arguments: Namespace) -> None:
    import_arrow()
    from .baseline import Baseline
    from .evaluate import evaluate_set, metrics_of
    from .report import write_report
    from .sets import check_names, read_sets
    from .summary import summary

    sets = read_sets(arguments.sets, arguments.complete, arguments.partial)
    minimums, output = dict(arguments.fail_under), arguments.output
    check_names(filter(None, minimums), [each.name for each in sets])
    baseline = Baseline(arguments.baseline, sets) if arguments.baseline else None
    if output and output.exists() and not output.is_dir():
        raise UserError(f"{output} is a file; --output takes a folder")
    system = _open_system(arguments, sets)
    if output:
        output.mkdir(parents=True, exist_ok=True)

    results = [evaluate_set(system, each, baseline, in_full=bool(output)) for each in sets]
    metrics = metrics_of(system, results, baseline)
    metrics["gate"] = _gate(minimums, metrics["sets"])
    print(summary(metrics))
    if output:
        print(f"\nReport: {write_report(output, metrics, results, system.dictionary)}")
    if failed := [
        f"{name} has {each['accuracy']:.4f}, under {each['minimum']:g}"
        for name, each in metrics["gate"].items()
        if not each["passed"]
    ]:
        raise JobError(f"accuracy is too low: {'; '.join(failed)}")


def _open_system(arguments: Namespace, sets: "list[LabelledSet]") -> "System":
    from ...kb_index.dictionary import Dictionary
    from ...kb_index.store import open_kb
    from .linking import Linking
    from .predictions import Predictions

    if not arguments.predictions:
        if not arguments.kb:
            raise UserError("give --kb to link the sets, or --predictions to score earlier answers")
        return Linking(arguments)
    for name, value in linker_options(arguments).items():
        if value and value != _LINKING_DEFAULTS.get(name) and name not in ("kb", "min_score"):
            raise UserError(f"--predictions links nothing; leave out {_option(name)}")
    dictionary = Dictionary(open_kb(arguments.kb)) if arguments.kb else None
    return Predictions(arguments.predictions, sets, dictionary, arguments.min_score)


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _minimum(text: str) -> tuple[str, float]:
    """The set's name is empty for a minimum that holds for all."""
    name, _, number = text.rpartition("=")
    try:
        if 0 <= (accuracy := float(number)) <= 1:
            return name, accuracy
    except ValueError:
        pass
    raise ArgumentTypeError("give an accuracy from 0 to 1, such as 0.85 or news=0.85")


def _gate(minimums: dict[str, float], sets: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {"minimum": least, "accuracy": each["accuracy"], "passed": each["accuracy"] >= least}
        for name, each in sets.items()
        if (least := minimums.get(name, minimums.get(""))) is not None
    }
