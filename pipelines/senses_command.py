"""`m3link senses`."""

import json
import shutil
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..kb_index.errors import UserError
from ..model.config import CONFIG_FILE, DEFAULT_MODEL, SENSES_FILE, model_folder, model_for
from .options import Add, command, command_group, kb_options

if TYPE_CHECKING:
    from ..model.labelled import Labelled
    from ..model.senses.comparison import Comparison

METHODS = ("naive", "biased", "weighted")


def add_senses_commands(top: Any) -> None:
    group = command_group(top, "senses", "learn general senses and specific references from links")
    add = command(group, "train", train, "teach a model when general words are specific")
    _common_options(add)
    add("--output", type=Path, required=True, metavar="MODEL", help="your model, or a new folder")
    add("--from", dest="start", metavar="NAME|DIR", help="the model to copy to a new folder")
    add("--method", choices=METHODS, default="weighted", help="level 2's SVM; default: %(default)s")

    add = command(group, "evaluate", evaluate, "compare the three SVMs on each word's links")
    _common_options(add)
    add(
        "--hide",
        type=float,
        default=0.5,
        metavar="SHARE",
        help="of the specific links, to hide among the general ones; default: %(default)s",
    )
    add("--labels", type=Path, metavar="FILE", help="id, start, label; optionally entity_id")
    add("--json", action="store_true", help="print JSON")


def _common_options(add: Add) -> None:
    add("sets", nargs="+", type=Path, metavar="SET", help="labelled sets")
    kb_options(add)


def train(arguments: Namespace) -> None:
    from ..kb_index.store import open_kb

    kb, output = open_kb(arguments.kb), arguments.output
    start = None
    if (output / CONFIG_FILE).is_file():
        if arguments.start:
            raise UserError(f"{output} already holds a model; leave out --from")
    elif output.is_file() or any(output.glob("*")):
        raise UserError(f"{output} is not a model; choose a model's folder or an empty one")
    else:
        start = model_folder(model_for(arguments.start or DEFAULT_MODEL, kb.info))
    examples, _ = _read(arguments.sets)
    from ..model.senses.training import train_weights

    weights, specific, general = train_weights(kb, examples, arguments.method)
    if start:
        shutil.copytree(start, output, dirs_exist_ok=True, copy_function=shutil.copyfile)
    weights.save(output / SENSES_FILE)
    print(f"Learned from {specific:,} specific and {general:,} general links: use --model {output}")


def evaluate(arguments: Namespace) -> None:
    if not 0 < arguments.hide < 1:
        raise UserError("--hide must be above 0 and below 1")
    from ..kb_index.dictionary import Dictionary
    from ..kb_index.store import open_kb
    from ..model.senses import comparison
    from ..model.senses.labels import read_truths
    from ..model.senses.links import Kind, links_on_general_words
    from ..model.senses.names import Names

    kb = open_kb(arguments.kb)
    examples, ids = _read(arguments.sets)
    batches = links_on_general_words(kb, Names(Dictionary(kb)), examples)
    links = comparison.comparable([link for batch in batches for link in batch])
    if round(arguments.hide * sum(link.kind is Kind.SPECIFIC for link in links)) == 0:
        raise UserError(
            f"no word has {comparison.FEWEST_LINKS} links, with some to its specific references; "
            "`m3link kb lookup WORD` shows those"
        )
    truths = arguments.labels and read_truths(arguments.labels, links, ids)
    results = {"hidden": comparison.compare_by_hiding(links, arguments.hide)}
    if truths:
        results["labelled"] = comparison.compare(links, truths)
    if arguments.json:
        print(json.dumps({name: _as_json(each) for name, each in results.items()}, indent=2))
        return
    headings = {"hidden": f"{arguments.hide:.0%} of specific links hidden", "labelled": "Labelled"}
    print(*(_table(headings[name], each) for name, each in results.items()), sep="\n\n")


def _read(paths: list[Path]) -> tuple[list["Labelled"], list[str | None]]:
    from ..model.labelled import read_with_ids

    sets = list(map(read_with_ids, paths))
    return [each for some, _ in sets for each in some], [each for _, ids in sets for each in ids]


def _as_json(result: "Comparison") -> dict[str, Any]:
    methods = {name: figures._asdict() for name, figures in result.methods.items()}
    return result._asdict() | {"methods": methods}


def _table(heading: str, result: "Comparison") -> str:
    from .terminal import plain_table

    rows = [[name, *(f"{100 * f:.1f}" for f in each)] for name, each in result.methods.items()]
    return (
        f"{heading}: {result.links:,} links on {result.words:,} words. Level 2 is scored on "
        f"{result.judged:,} general links, of which {result.specific:,} are specific.\n"
    ) + plain_table(rows, ["Level 2", "Accuracy", "F1", "Overall accuracy"])
