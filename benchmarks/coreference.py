"""Coreference, cross-validated over OntoGUM's train and dev: `coreference.py DATA KB [FOLDS]`."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

from m3link.model import Linker
from m3link.model.coref import adaptive
from m3link.model.coref.corpus import read_documents
from m3link.model.coref.features import GROUPS
from m3link.model.coref.training import SYNTAXES, Prepared, prepare
from m3link.pipelines.coref_scoring import METRICS, count_system, statistic, with_interval
from m3link.pipelines.evaluation.statistics import interval, paired_test


class System(NamedTuple):
    name: str
    groups: tuple[str, ...] = ()  # none: the sieves in order
    trained_on: tuple[str, ...] = ("gold",)
    linked: bool = True
    as_published: bool = False


SIEVES = System("Sieves")
ADAPTIVE = System("Adaptive: sieves", ("sieve",))
NEUTRAL = System("Adaptive: sieves, salience, compatibility", ("sieve", "neutral"))
FULL = System("Adaptive: all features", GROUPS)
SHIPPED = FULL._replace(trained_on=SYNTAXES)
UNLINKED = SHIPPED._replace(name="Adaptive: all, without a KB", linked=False)
PUBLISHED = FULL._replace(name="Adaptive: all, the slides' update", as_published=True)

# Mentions, syntax and system.
CONLL_ROWS = [
    *(("gold", "gold", system) for system in (SIEVES, FULL)),
    *(("found", "gold", system) for system in (SIEVES, NEUTRAL, PUBLISHED, UNLINKED, SHIPPED)),
    *(("found", "spacy", system) for system in (SIEVES, SHIPPED)),
]
# Mentions, pairs and systems: slide 86, and then slide 94.
PAIR_ROWS = [
    ("gold", "all_pairs", (SIEVES, ADAPTIVE, NEUTRAL, FULL)),
    ("gold", "neutral_pairs", (SIEVES, NEUTRAL, FULL)),
    ("found", "neutral_pairs", (SIEVES, NEUTRAL, SHIPPED)),
]


def report(documents: Sequence[Prepared], folds: int) -> None:
    @cache
    def examples(mentions: str, syntax: str, linked: bool) -> list[adaptive.Example]:
        views = documents if linked else [each._replace(links=[]) for each in documents]
        return [view.example(syntax, mentions == "gold") for view in views]

    @cache
    def weights(mentions: str, system: System, fold: int) -> dict[str, float] | None:
        if not system.groups:
            return None
        seen = [
            example
            for syntax in system.trained_on
            for place, example in enumerate(examples(mentions, syntax, system.linked))
            if place % folds != fold
        ]
        return adaptive.train(seen, system.groups, as_published=system.as_published)

    @cache
    def counts(mentions: str, syntax: str, system: System) -> list[list[float]]:
        return [
            count_system(documents[place], example, weights(mentions, system, place % folds))
            for place, example in enumerate(examples(mentions, syntax, system.linked))
        ]

    def cell(setting: tuple[str, str, System], metric: str, figure: str = "f1") -> str:
        return with_interval(interval(counts(*setting), statistic(metric, figure))._asdict())

    def gain(setting: tuple[str, str, System], metric: str) -> str:
        if setting[2] == SIEVES:
            return ""
        found = paired_test(counts(*setting), counts(*setting[:2], SIEVES), statistic(metric))
        return "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * value for value in found[:3]))

    rows = []
    for row in CONLL_ROWS:
        parts = [cell(row, metric).split()[0] for metric in METRICS[:3]]
        rows.append([*row[:2], row[2].name, *parts, cell(row, "conll"), gain(row, "conll")])
    headers = ["Mentions", "Syntax", "System", "MUC", "B³", "CEAF-e", "CoNLL F1", "Gain"]
    print(tabulate(rows, headers, "github", disable_numparse=True), end="\n\n", flush=True)

    rows = []
    for mentions, metric, systems in PAIR_ROWS:
        for system in systems:
            row = mentions, "gold", system
            cells = [cell(row, metric, figure) for figure in ("precision", "recall", "f1")]
            rows.append(
                [mentions, metric.partition("_")[0], system.name, *cells, gain(row, metric)]
            )
    headers = ["Mentions", "Pairs", "System", "Precision", "Recall", "F1", "Gain"]
    print(tabulate(rows, headers, "github", disable_numparse=True))


def main(data: str, kb: str, folds: str = "4") -> None:
    paths = [Path(data, "coref", f"ontogum-{part}.conllu.gz") for part in ("train", "dev")]
    documents = [document for path in paths for document in read_documents(path)]
    report(prepare(documents, Linker(kb, effort="fast"), progress=True), int(folds))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
