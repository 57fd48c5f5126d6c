"""The options of the `m3link kb` commands."""

from pathlib import Path
from typing import Any

from . import kb_commands
from .kb_build_command import TRAINING_SHARE, WIKIMEDIA, build
from .options import Add, at_least, command, command_group, kb_options

_FILE: dict[str, Any] = {"type": Path, "metavar": "FILE"}
_FILES: dict[str, Any] = _FILE | {"nargs": "+", "action": "extend", "default": []}
_ENTITY_COLUMNS = "id, title; optionally description, page_views, qid"
_ALIAS_COLUMNS = "alias, entity_id; optionally link_count, is_redirect"


def add_kb_commands(top: Any) -> None:
    group = command_group(top, "kb", "build, inspect and edit a KB")
    add = command(group, "build", build, "build a KB; with dumps, other options go to Beam")
    _build_options(add)

    add = command(
        group, "add", kb_commands.add, "add or change entities and aliases, with no rebuild"
    )
    _edit_options(add, _ENTITY_COLUMNS)
    add("--title", help="the title of a new entity --id, or a new title for it")
    add("--description", metavar="TEXT", help="a sentence on what it is")
    add("--page-views", metavar="N", help="its views in a month")
    add("--qid", help="its Wikidata id")

    add = command(
        group, "remove", kb_commands.remove, "remove entities or aliases, with no rebuild"
    )
    _edit_options(add, "a table with an id column")

    add = command(
        group, "lookup", kb_commands.lookup, "list a name's candidates, senses and references"
    )
    add("surface", metavar="SURFACE")
    add("--limit", type=at_least(1, int), default=10, metavar="N", help="default: %(default)s")
    add("--json", action="store_true", help="print JSON Lines")
    kb_options(add)

    add = command(group, "info", kb_commands.info, "show a KB's revision and size")
    add("--json", action="store_true", help="print JSON")
    kb_options(add)

    add = command(group, "export", kb_commands.export, "write the entity table, to join results to")
    add("--output", **_FILE, required=True, help="a .parquet or .jsonl file for the entities")
    add("--aliases-output", **_FILE, help="another for the aliases")
    kb_options(add)


def _build_options(add: Add) -> None:
    add("--entities", **_FILE, help=_ENTITY_COLUMNS)
    add("--aliases", **_FILE, help=_ALIAS_COLUMNS)

    add("--wiki", metavar="NAME", help="download and build a wiki: simplewiki, enwiki, zhwiki, ...")
    add("--download-pageviews", action="store_true", help="also last month's views (about 5 GB)")
    add("--download-dir", type=Path, metavar="DIR", help="default: m3link in your cache folder")
    add("--mirror", metavar="URL", help=f"default: {WIKIMEDIA}")
    add("--contact", metavar="EMAIL", help="sent in the User-Agent, as Wikimedia asks")

    add("--wikipedia", **_FILES, help="pages-articles XML, whole or in parts")
    add("--pageviews", **_FILES, help="hourly or pageview_complete files, which are summed")
    add("--page-props", **_FILES, help="the wiki's page_props SQL dump, for Wikidata ids")
    add("--wikidata", **_FILES, help="Wikidata JSON, alone or to add names to a wiki")
    add("--language", metavar="CODE", help="of Wikidata's names; default: the wiki's, or en")

    add("--training-set", **_FILE, help="write held-out articles' linked sentences here")
    add("--dev-set", **_FILE, help="write a tenth of them here instead")
    add(
        "--training-share",
        type=float,
        metavar="SHARE",
        help=f"of articles; default: {TRAINING_SHARE}",
    )

    add(
        "--workers",
        type=at_least(1, int),
        metavar="N",
        help="local processes; default: the cores, to 6",
    )
    add("--work-dir", type=Path, metavar="DIR", help="for scratch files, seen by every worker")
    kb_options(add, "--output")


def _edit_options(add: Add, entity_columns: str) -> None:
    kb_options(add)
    add("--entities", **_FILE, help=entity_columns)
    add("--aliases", **_FILE, help=_ALIAS_COLUMNS)
    add("--id", action="append", default=[], help="an entity, in place of the files")
    add("--alias", action="append", default=[], metavar="TEXT", help="an alias of it; repeatable")
