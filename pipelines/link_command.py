"""`m3link link`."""

from argparse import Namespace
from typing import Any

from .kb_cli import kb_options
from .options import command, linking_options, open_linker


def add_link_command(top: Any) -> None:
    add = command(top, "link", link, "link one text")
    add("text", metavar="TEXT")
    add("--explain", action="store_true", help="show the turns, candidates and scores")
    kb_options(add)
    linking_options(add)


def link(arguments: Namespace) -> None:
    from .terminal import explanation_table, links_table

    [explanations] = open_linker(arguments).explain([arguments.text])
    if arguments.explain:
        print(explanation_table(explanations))
    else:
        print(links_table([each.annotation for each in explanations]))
