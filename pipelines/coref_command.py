"""`m3link train` and `m3link evaluate`, on coreference sets."""

import json
import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..kb_index.errors import UserError

if TYPE_CHECKING:
    from ..model.coref.corpus import Document

FORMAT_VERSION = 1


def is_coref_set(path: str | Path) -> bool:
    return Path(path).name.lower().endswith((".conllu", ".conllu.gz"))


def train(arguments: Namespace) -> None:
    started = time.monotonic()
    if not arguments.train or arguments.train_complete or arguments.train_balanced:
        raise UserError("give coreference sets with --train")
    if arguments.start:
        raise UserError("coreference weights are always trained afresh; leave out --from")
    sets = _read([*arguments.train, *(arguments.dev or [])])
    documents = [document for each in sets for document in each]
    size = sum(map(len, sets[: len(arguments.train)]))
    arguments.output.mkdir(parents=True, exist_ok=True)

    from ..model.coref.training import prepare, train_model

    linker = None
    if arguments.kb:
        from ..model.linker import Linker

        linker = Linker(arguments.kb, effort="fast", device=arguments.device)
    prepared = prepare(documents, linker, not arguments.quiet)
    model = train_model(prepared[:size], prepared[size:], arguments.seed or 0, not arguments.quiet)
    model.save(arguments.output)
    seconds = time.monotonic() - started
    print(f"Trained coreference on {size:,} documents in {seconds:.0f} s: {arguments.output}")


def evaluate(arguments: Namespace) -> None:
    sets = _read(arguments.sets)

    from ..model.coref.training import prepare
    from ..model.coref.weights import load_weights, weights_id
    from .coref_scoring import evaluate_set, summary
    from .evaluation.sets import set_names
    from .options import open_linker

    model = load_weights(arguments.coref_model)
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    only_links = Namespace(**vars(arguments) | {"coref": False, "coref_model": None})
    linker = open_linker(only_links) if arguments.kb else None
    names = set_names([p.with_suffix("") if p.suffix == ".gz" else p for p in arguments.sets])
    results = {
        name: evaluate_set(prepare(documents, linker, not arguments.quiet), model)
        for name, documents in zip(names, sets, strict=True)
    }
    print(summary(results))
    if arguments.output:
        metrics = {
            "format_version": FORMAT_VERSION,
            "coref_model": weights_id(arguments.coref_model),
            "kb_revision": linker and linker.dictionary.kb.info.revision,
            "sets": results,
        }
        path = arguments.output / "coreference-metrics.json"
        path.write_text(json.dumps(metrics, indent=2) + "\n", "utf-8")


def _read(paths: Sequence[Path]) -> list[list["Document"]]:
    from ..model.coref.requirements import check_installed

    if others := [path for path in paths if not is_coref_set(path)]:
        raise UserError(
            f"{others[0]} isn't CoNLL-U; give coreference sets in a command of their own"
        )
    check_installed("conllu", "scorch")
    from ..model.coref.corpus import read_documents

    return [read_documents(path) for path in paths]
