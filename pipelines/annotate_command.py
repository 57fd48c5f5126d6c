"""`m3link annotate`."""

from argparse import ArgumentTypeError, Namespace
from typing import Any

from ..kb_index.errors import UserError
from .options import at_least, command, kb_options, linker_options, linking_options
from .startup import import_beam

UNIT_ROWS = 10_000
MAX_REJECTED = 0.05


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
        help="Parquet, CSV, JSON Lines or .txt files, folders or globs; local, s3:// or gs://",
    )
    add("--output", required=True, metavar="DIR", help="the folder to write or to add to")
    add("--text-column", default="text", metavar="NAME", help="default: %(default)s")
    add("--encoding", type=_encoding, default="UTF-8", help="of text files; default: %(default)s")
    add("--flat", action="store_true", help="write a row for each mention")
    add("--flat-prefix", default="", metavar="TEXT", help="put before the names that --flat adds")
    add("--overwrite", action="store_true", help="replace the output of another job")
    add("--removed", choices=["keep", "drop"], help="the rows of input files that are gone")
    add(
        "--max-rejected",
        type=_share,
        default=MAX_REJECTED,
        metavar="SHARE",
        help="of the new rows, past which the job fails; default: %(default)s",
    )
    add("--workers", type=at_least(1, int), metavar="N", help="start N local worker processes")
    add(
        "--unit-rows",
        type=at_least(1, int),
        default=UNIT_ROWS,
        metavar="N",
        help="the most rows in a unit of work and its output file; default: %(default)s",
    )
    kb_options(add)
    linking_options(add)


def annotate(arguments: Namespace) -> None:
    import_beam(arguments.beam_arguments)
    from ..kb_index.locations import Location
    from ..transforms.layout import Layout
    from ..transforms.worker import LinkSettings
    from .annotate import JobOptions, annotate
    from .beam_runner import pipeline_options, without_storage_options
    from .job.report import summary

    if arguments.flat_prefix and not arguments.flat:
        raise UserError("--flat-prefix goes with --flat")
    beam_arguments = without_storage_options(arguments.beam_arguments)
    beam_options = pipeline_options(beam_arguments, arguments.workers)
    settings = LinkSettings(text_column=arguments.text_column, **linker_options(arguments))
    names = ("encoding", "unit_rows", "max_rejected", "removed", "overwrite", "workers")
    options = JobOptions(
        layout=Layout(arguments.flat, arguments.flat_prefix),
        progress=not arguments.quiet,
        **{name: getattr(arguments, name) for name in names},
    )
    output = Location.of(arguments.output)
    report = annotate(arguments.inputs, output, settings, options, beam_options)
    print(*summary(report, output), sep="\n")


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"no encoding '{name}'; try cp1252, gb18030 or utf-16") from None
    return name


def _share(text: str) -> float:
    try:
        if 0 <= (share := float(text)) <= 1:
            return share
    except ValueError:
        pass
    raise ArgumentTypeError("must lie between 0 and 1")
