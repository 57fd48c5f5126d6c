"""`m3link train`."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..kb_index.errors import UserError
from ..model.config import DEFAULT_BACKBONE, LAYOUTS, model_folder, read_config
from ..model.training.settings import PRESETS, Preset, TrainingSettings
from ..model.variants import VARIANTS
from . import coref_command
from .options import at_least, command, device_option, optional_kb_options

_SHAPE = (
    "backbone",
    "layers",
    "adapter_rank",
    "layout",
    "title_tokens",
    "description_tokens",
    "context_tokens",
)


def add_train_command(top: Any) -> None:
    add = command(top, "train", train, "train a model; run again to resume")
    optional_kb_options(add)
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
    add("--dev", **sets, help="labelled sets to calibrate on")
    add("--output", type=Path, required=True, metavar="MODEL", help="the model folder")
    add("--from", dest="start", metavar="NAME|DIR", help="a trained model to start from")
    add(
        "--preset", choices=PRESETS, help="the defaults below; default: adapt with --from, else new"
    )
    add("--variant", choices=VARIANTS, help="one of the paper's models or ablations")
    add("--backbone", metavar="NAME|DIR", help=f"a BERT-like encoder; default: {DEFAULT_BACKBONE}")
    add("--layers", type=at_least(1, int), metavar="N", help="keep only its first N layers")
    add("--skim-layers", type=at_least(0, int), metavar="N", help="of a small encoder for fast")
    add("--adapter-rank", type=at_least(0, int), metavar="N", help="train a small adapter over it")
    add("--layout", choices=LAYOUTS, help=f"of the reader's input; default: {LAYOUTS[0]}")
    for name in ("title", "description", "context"):
        add(f"--{name}-tokens", type=at_least(1, int), metavar="N", help="the most that are read")
    for name, default in vars(TrainingSettings()).items():
        number = at_least(1 if name == "batch_size" else 0, type(default))
        defaults = (f"{key} {getattr(preset.settings, name):g}" for key, preset in PRESETS.items())
        add(f"--{name.replace('_', '-')}", type=number, metavar="N", help=", ".join(defaults))


def _given(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _recipe(arguments: Namespace) -> Preset:
    config, settings = PRESETS[arguments.preset or ("adapt" if arguments.start else "new")]
    shape = _given(arguments, _SHAPE)
    if arguments.start:
        if shape or arguments.preset == "paper":
            option = next(iter(shape), "preset paper").replace("_", "-")
            raise UserError(f"--from keeps its model's backbone and shape; leave out --{option}")
        config = read_config(model_folder(arguments.start))
    return Preset(
        replace(config, **shape, **_given(arguments, ["variant", "skim_layers"])),
        replace(settings, **_given(arguments, vars(settings))),
    )


def train(arguments: Namespace) -> None:
    if any(map(coref_command.is_coref_set, arguments.train + arguments.dev)):
        return coref_command.train(arguments)
    if missing := [name for name in ("kb", "dev") if not getattr(arguments, name)]:
        raise UserError(f"--{missing[0]} is required (see `m3link train --help`)")
    started = time.monotonic()
    from ..kb_index.dictionary import Dictionary
    from ..kb_index.store import open_kb
    from ..model.labelled import read_labelled

    config, settings = _recipe(arguments)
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

    from ..model.precision import choose_device
    from ..model.training.batches import TrainingSet
    from ..model.training.trainer import train

    sets = [TrainingSet(each) for each in partial]
    sets += [TrainingSet(each, complete=True) for each in complete]
    sets += [TrainingSet(each, balanced=True) for each in balanced]
    device = choose_device(arguments.device)
    done = train(
        config,
        arguments.start,
        dictionary,
        sets,
        dev,
        arguments.output,
        settings,
        device,
        not arguments.quiet,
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
