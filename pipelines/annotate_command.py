"""`m3link annotate`."""

import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from .kb_cli import kb_options
from .options import command, linker_options, linking_options


def add_annotate_command(top: Any) -> None:
    add = command(
        top,
        "annotate",
        annotate,
        "link files of texts, into Parquet; other options go to Beam",
    )
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="Parquet, CSV, JSON Lines or .txt files, folders or globs",
    )
    add("--output", type=Path, required=True, metavar="DIR", help="the folder to write")
    add("--text-column", default="text", metavar="NAME", help="default: %(default)s")
    add("--overwrite", action="store_true", help="replace the output of another job")
    kb_options(add)
    linking_options(add)


def annotate(arguments: Namespace) -> None:
    started = time.monotonic()
    from ..transforms.worker import LinkSettings
    from .annotate import annotate

    settings = LinkSettings(text_column=arguments.text_column, **linker_options(arguments))
    counts, earlier = annotate(
        arguments.inputs,
        arguments.output,
        settings,
        arguments.beam_arguments,
        arguments.overwrite,
        not arguments.quiet,
    )
    kept = f" ({earlier.rows:,} kept from an earlier run)" if earlier.rows else ""
    print(
        f"Annotated {counts.rows:,} rows{kept} in {time.monotonic() - started:.1f} s: "
        f"{counts.mentions - counts.nil:,} links and {counts.nil:,} NIL, in {arguments.output}"
    )
