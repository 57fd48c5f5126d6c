"""The `m3link` command: its options, and its exit codes."""

import atexit
import gc
import io
import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any, NoReturn

from ..kb_index.errors import UserError
from ..model.memory import rare_collections
from .annotate_command import add_annotate_command, annotate
from .evaluation.command import add_evaluate_command
from .kb_build_command import build
from .kb_cli import add_kb_commands
from .link_command import add_link_command
from .model_command import add_model_commands
from .senses_command import add_senses_commands
from .train_command import add_train_command

FAILED, BAD_USAGE, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is this command's own
        atexit.register(gc.freeze)  # or the collector would walk every object, only to end
    # Beam warns of unused extras, and logs each error with its traceback before it raises it.
    logging.getLogger().setLevel(logging.ERROR)
    logging.getLogger("apache_beam").setLevel(logging.CRITICAL)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a scheduler's locale may be ASCII
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments, others = _parser().parse_known_args(argv)
        runs_beam = arguments.run in (annotate, build)
        if others and (not runs_beam or not others[0].startswith("--")):
            raise UserError(f"unknown argument {others[0].partition('=')[0]}")
        arguments.beam_arguments = others
        with rare_collections():
            arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`. Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (UserError, OSError) as error:
        print("m3link: error:", *str(error).splitlines(), file=sys.stderr)
        return BAD_USAGE if isinstance(error, UserError) else FAILED
    except KeyboardInterrupt:
        print("m3link: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 0


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options, allow_abbrev=False)  # a prefix of ours may be one of Beam's

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see `{self.prog} --help`)")


def _parser() -> ArgumentParser:
    parser = _Parser(
        prog="m3link", description="Link the names in short texts to a knowledge base."
    )
    top = parser.add_subparsers(required=True, metavar="COMMAND")
    add_kb_commands(top)
    add_annotate_command(top)
    add_link_command(top)
    add_train_command(top)
    add_evaluate_command(top)
    add_model_commands(top)
    add_senses_commands(top)
    return parser
