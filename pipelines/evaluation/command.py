"""`m3link evaluate`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..kb_cli import kb_options
from ..options import command, linking_options, open_linker


def add_evaluate_command(top: Any) -> None:
    add = command(top, "evaluate", evaluate, "score a model on labelled sets")
    add(
        "sets",
        nargs="+",
        type=Path,
        metavar="SET",
        help="Parquet or JSON Lines, with text and mentions",
    )
    add("--output", type=Path, metavar="DIR", help="a folder for metrics.json")
    kb_options(add)
    linking_options(add)


def evaluate(arguments: Namespace) -> None:
    from ...model.config import model_for, model_id
    from ...model.labelled import read_labelled
    from .evaluate import FORMAT_VERSION, evaluate_set, set_names, summary

    examples = dict(zip(set_names(arguments.sets), map(read_labelled, arguments.sets), strict=True))
    linker = open_linker(arguments)
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    sets = {
        name: evaluate_set(linker, name, each, not arguments.quiet)
        for name, each in examples.items()
    }
    print(summary(sets))
    if arguments.output:
        metrics = {
            "format_version": FORMAT_VERSION,
            "model": model_id(model_for(arguments.model, linker.dictionary.kb.info)),
            "kb_revision": linker.dictionary.kb.info.revision,
            "effort": arguments.effort,
            "sets": sets,
        }
        (arguments.output / "metrics.json").write_text(
            json.dumps(metrics, indent=2) + "\n", "utf-8"
        )
