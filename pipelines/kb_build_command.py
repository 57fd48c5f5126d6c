"""`m3link kb build`: which sources go together, and what the user is told."""

import sys
import time
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..kb_index.errors import UserError
from .startup import import_arrow, import_beam

if TYPE_CHECKING:
    from ..kb_index.records import KBInfo
    from ..kb_index.store import Store
    from ..kb_index.wiki.dumps import Dumps

WIKIMEDIA = "https://dumps.wikimedia.org"
TRAINING_SHARE = 0.05

_PAGES = ("wiki", "wikipedia")
_DUMPS = (*_PAGES, "wikidata")
# An option that would be ignored is refused: each needs one of the options beside it.
_NEEDS = {
    "aliases": ("entities",),
    **dict.fromkeys(["download_pageviews", "download_dir", "mirror", "contact"], ("wiki",)),
    **dict.fromkeys(["pageviews", "workers"], _DUMPS),
    "page_props": ("wikipedia",),
    "language": ("wikidata",),
    "training_set": _PAGES,
    **dict.fromkeys(["dev_set", "training_share"], ("training_set",)),
}


def build(arguments: Namespace) -> None:
    started = time.monotonic()
    _check_sources(arguments)
    import_arrow()
    from ..kb_index.build import publish_tables
    from ..kb_index.store import open_store

    store = open_store(arguments.output)
    with store.building(arguments.work_dir) as scratch:
        edits = _edit_count(store)
        if arguments.entities:
            tables = arguments.entities, arguments.aliases
            info, source = publish_tables(*tables, store, scratch, not arguments.quiet), ""
        else:
            info, source = _from_dumps(arguments, store, scratch)
    if edits:
        print(f"This build lacks the edits made to the last one ({edits:,}).", file=sys.stderr)
    print(
        f"Indexed {info.entities:,} entities and {info.aliases:,} aliases{source} in "
        f"{time.monotonic() - started:.1f} s: {store.location}, revision {info.revision}"
    )


def _check_sources(arguments: Namespace) -> None:
    given = {name for name, value in vars(arguments).items() if value or type(value) is float}
    sources = [name for name in ("entities", *_DUMPS) if name in given]
    if not sources:
        raise UserError("give a source: --entities, --wiki, --wikipedia or --wikidata")
    if len(sources) > 1 and (sources[0] == "entities" or sources[1] == "wikipedia"):
        raise UserError(f"--{sources[0]} and --{sources[1]} don't go together")
    for name, needs in _NEEDS.items():
        if name in given and given.isdisjoint(needs):
            message = f"--{name} needs --{' or --'.join(needs)}"
            raise UserError(message.replace("_", "-"))
    if arguments.entities and arguments.beam_arguments:
        option = arguments.beam_arguments[0].partition("=")[0]
        raise UserError(f"unknown option {option}; only a build from dumps takes Beam's options")
    if arguments.work_dir and not arguments.work_dir.is_dir():
        raise UserError(f"{arguments.work_dir}: no such folder")


def _edit_count(store: "Store") -> int:
    with suppress(UserError):  # there may be no KB yet
        return len(store.current().edits)
    return 0


def _from_dumps(arguments: Namespace, store: "Store", scratch: Path) -> tuple["KBInfo", str]:
    import_beam(arguments.beam_arguments)
    from ..kb_index.wiki.training_set import TrainingSets
    from .beam_runner import pipeline_options
    from .dump_build import build_from_dumps

    options, training = pipeline_options(arguments.beam_arguments), None
    if arguments.training_set:
        share = TRAINING_SHARE if arguments.training_share is None else arguments.training_share
        training = TrainingSets(arguments.training_set, arguments.dev_set, share)
        training.check()
    done = build_from_dumps(
        _dumps(arguments), store, scratch, options, training, arguments.workers, not arguments.quiet
    )
    if training:
        files = " and ".join(str(path) for path in (training.train, training.dev) if path)
        print(f"Wrote {done.sentences:,} labelled sentences to {files}")
    return done.info, f" from {done.text_bytes / 1e6:,.1f} MB of dumps"


def _dumps(arguments: Namespace) -> "Dumps":
    from platformdirs import user_cache_path

    from ..kb_index.wiki.download import Downloader
    from ..kb_index.wiki.dumps import Dumps
    from ..kb_index.wiki.mirror import download_wiki

    files = arguments.wikipedia, arguments.pageviews, arguments.page_props, arguments.wikidata
    given = Dumps(*files, arguments.language)
    if not arguments.wiki:
        return given
    if absent := [path for paths in files for path in paths if not path.is_file()]:
        raise UserError(f"{absent[0]}: no such file")  # before hours of downloading
    folder = arguments.download_dir or user_cache_path("m3link") / "dumps"
    if not arguments.quiet:
        print(f"Downloads are kept in {folder}", file=sys.stderr)
    downloader = Downloader(arguments.contact, not arguments.quiet)
    mirror = arguments.mirror or WIKIMEDIA
    got = download_wiki(arguments.wiki, mirror, folder, downloader, arguments.download_pageviews)
    views = [*got.pageviews, *given.pageviews]
    return replace(given, wikipedia=got.wikipedia, page_props=got.page_props, pageviews=views)
