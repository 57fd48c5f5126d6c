"""`m3link link`."""

from argparse import Namespace
from typing import Any

from .options import command, kb_options, linking_options, open_linker


def add_link_command(top: Any) -> None:
    add = command(top, "link", link, "link one text")
    add("text", metavar="TEXT")
    add("--explain", action="store_true", help="show the turns, candidates and scores")
    kb_options(add)
    linking_options(add)


def link(arguments: Namespace) -> None:
    from .terminal import explanation_table, links_table

    linker, tables = open_linker(arguments), []
    if arguments.explain:
        tables.append(explanation_table(linker.explain([arguments.text])[0]))
    if not arguments.explain or arguments.coref or arguments.coref_model:  # anaphors take no turn
        tables.append(links_table(linker.link([arguments.text])[0]))
    print(*tables, sep="\n\n")
