"""`m3link train`."""

import sys
import time
from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..kb_index.errors import UserError
from ..model.config import DEFAULT_BACKBONE, LAYOUTS
from ..model.training.settings import TrainingSettings
from .kb_cli import kb_options
from .options import at_least, command, device_option


def add_train_command(top: Any) -> None:
    add = command(top, "train", train, "train a model; run again to resume")
    kb_options(add)
    device_option(add)
    sets: dict[str, Any] = {
        "nargs": "+",
        "action": "extend",
        "type": Path,
        "metavar": "SET",
        "default": [],
    }
    add("--train", **sets, help="labelled sets in which some mentions are marked")
    add("--train-complete", **sets, help="labelled sets in which every name is marked")
    add("--train-balanced", **sets, help="labelled sets that use each sense equally often")
    add("--dev", **sets, required=True, help="labelled sets to calibrate on")
    add("--output", type=Path, required=True, metavar="MODEL", help="the model folder")
    add("--from", dest="start", metavar="NAME|DIR", help="a trained model to start from")
    add("--backbone", metavar="NAME|DIR", help=f"a BERT-like encoder; default: {DEFAULT_BACKBONE}")
    add("--layout", choices=LAYOUTS, help=f"of the reader's input; default: {LAYOUTS[0]}")
    for name, default in vars(TrainingSettings()).items():
        number = at_least(1 if name == "batch_size" else 0, type(default))
        add(
            f"--{name.replace('_', '-')}",
            type=number,
            default=default,
            metavar="N",
            help="default: %(default)s",
        )


def train(arguments: Namespace) -> None:
    started = time.monotonic()
    from ..kb_index.dictionary import Dictionary
    from ..kb_index.store import open_kb
    from ..model.labelled import read_labelled

    dictionary = Dictionary(open_kb(arguments.kb))
    partial, complete, balanced, dev = (
        [read_labelled(path) for path in paths]
        for paths in (
            arguments.train,
            arguments.train_complete,
            arguments.train_balanced,
            arguments.dev,
        )
    )

    from ..model.config import ModelConfig
    from ..model.precision import choose_device
    from ..model.training.batches import TrainingSet
    from ..model.training.settings import TrainingSettings
    from ..model.training.trainer import train

    sets = [TrainingSet(each) for each in partial]
    sets += [TrainingSet(each, complete=True) for each in complete]
    sets += [TrainingSet(each, balanced=True) for each in balanced]
    settings = TrainingSettings(
        **{f.name: getattr(arguments, f.name) for f in fields(TrainingSettings)}
    )
    shape = {name: value for name in ("backbone", "layout") if (value := getattr(arguments, name))}
    if shape and arguments.start:
        raise UserError("--from keeps its model's backbone and layout")
    start = arguments.start or ModelConfig(**shape)
    device = choose_device(arguments.device)
    done = train(
        start, dictionary, sets, dev, arguments.output, settings, device, not arguments.quiet
    )
    if done.unknown_ids:
        print(
            f"The KB lacks {done.unknown_ids:,} labelled ids: only their spans were used.",
            file=sys.stderr,
        )
    resumed = f" (resumed at {done.resumed_at:,})" if done.resumed_at else ""
    print(
        f"Trained {done.steps:,} steps{resumed} on {device.type} in "
        f"{time.monotonic() - started:.0f} s: {arguments.output}"
    )
