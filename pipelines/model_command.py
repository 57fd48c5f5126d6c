"""`m3link model`."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..kb_index.errors import UserError
from ..model.config import CONFIG_FILE, model_id
from .options import command, command_group


def add_model_commands(top: Any) -> None:
    group = command_group(top, "model", "prepare a model for other machines")
    add = command(group, "export", export, "write a model and its backbone, to run without the hub")
    add(
        "--model",
        default="english",
        metavar="NAME|DIR",
        help="english, multilingual or a model folder; default: %(default)s",
    )
    add("--output", required=True, metavar="DIR", help="a new folder; local, s3:// or gs://")
    add("--backbone", type=Path, metavar="DIR", help="a local copy of the model's backbone")


def export(arguments: Namespace) -> None:
    from ..kb_index.locations import Location

    name, output = model_id(arguments.model), Location.of(arguments.output)
    if output.exists() or output.files():
        raise UserError(f"{output} is not empty; choose a new folder")
    from ..model.export import export_model

    with TemporaryDirectory(prefix="m3link-") as scratch:
        export_model(arguments.model, Path(scratch), arguments.backbone)
        files = (staged := Location.of(scratch)).files()
        # Until its settings are there, nothing takes the folder for a model.
        for file in sorted(files, key=lambda file: file == CONFIG_FILE):
            (output / file).write((staged / file).read())
    megabytes = sum(version.size for version in files.values()) / 1e6
    print(f"Exported {name} to {output} ({megabytes:,.0f} MB)")
