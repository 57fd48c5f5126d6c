"""Accuracy of every stage and effort on labelled sets: `accuracy.py DATA KB [SPLIT] [MODEL]`."""

import sys
from dataclasses import replace
from operator import eq
from pathlib import Path

import numpy as np
from tabulate import tabulate

from m3link.model import Linker
from m3link.model.effort import EFFORTS
from m3link.model.labelled import Labelled, read_labelled
from m3link.pipelines.evaluation.confidence import calibration
from m3link.pipelines.evaluation.formats import p_value
from m3link.pipelines.evaluation.kb_facts import kb_facts
from m3link.pipelines.evaluation.scoring import end_to_end, gold_spans, hits, text_numbers
from m3link.pipelines.evaluation.statistics import paired_test, shares

COMPLETE_SETS = {"headlines", "web-queries", "kore50"}
VARIANTS = {
    "fast": {"effort": "fast"},
    "balanced, local only": {"effort": replace(EFFORTS["balanced"], turn_below=0)},
    "balanced": {},
    "balanced, fp32": {"int8": False},
    "full": {"effort": "full"},
}
COMPARISONS = [
    ("balanced", "balanced, local only", "several"),
    ("balanced", "balanced, fp32", "all"),
]


def most_viewed(linker: Linker, examples: list[Labelled]) -> list[str | None]:
    return [facts.most_viewed for facts in kb_facts(linker.dictionary, examples)]


def by_prior(linker: Linker, examples: list[Labelled]) -> list[str | None]:
    explained = linker.explain([e.text for e in examples], gold_spans(examples))
    return [max(m.options, key=lambda o: o.prior).entity_id for text in explained for m in text]


def calibration_errors(scores: list[list[float]], right: list[list[bool]]) -> list[list]:
    """For each set, and then for all pooled."""
    pairs = [*zip(scores, right, strict=True), (np.concatenate(scores), np.concatenate(right))]
    found = [calibration(*map(np.array, pair)) for pair in pairs]
    names = {"error": "measured", "noise": "of perfect scores"}
    return [[name, *(each[key] for each in found)] for key, name in names.items()]


def print_comparisons(right: dict[str, list[list[bool]]], examples: list[Labelled]) -> None:
    texts = np.array(text_numbers(examples))
    for ours, other, which in COMPARISONS:
        chosen = np.bincount(texts)[texts] > (which == "several")
        a, b = (np.concatenate(right[name])[chosen] for name in (ours, other))
        test = paired_test(shares(a, texts[chosen]), shares(b, texts[chosen]))
        print(
            f"{ours} {100 * a.mean():.2f} against {other} {100 * b.mean():.2f} on {len(a):,} "
            f"mentions (texts: {which}): {(a & ~b).sum()} won, {(b & ~a).sum()} lost, "
            f"paired test {p_value(test.p)}"
        )


def main(data: str, kb: str, split: str = "dev", model: str = "english") -> None:
    files = sorted(Path(data, "en", split).glob("*.parquet"))
    sets = {file.stem: read_labelled(file) for file in files}
    labels = [[m.entity_id for e in each for m in e.mentions] for each in sets.values()]
    right: dict[str, list[list[bool]]] = {}
    cheap = Linker(kb, model, effort=replace(EFFORTS["fast"], prior_floor=0), device="cpu")
    for name, baseline in (("most page views", most_viewed), ("prior", by_prior)):
        right[name] = [
            list(map(eq, baseline(cheap, each), ids))
            for each, ids in zip(sets.values(), labels, strict=True)
        ]
    f1_rows, calibration_rows = [], []
    complete = [name for name in sets if name in COMPLETE_SETS]
    for name, options in VARIANTS.items():
        linker = Linker(kb, model, device="cpu", **options)
        answers = [linker.link([e.text for e in each], gold_spans(each)) for each in sets.values()]
        right[name] = list(map(hits, sets.values(), answers))
        if name in EFFORTS:
            found = [end_to_end(sets[s], linker.link([e.text for e in sets[s]])) for s in complete]
            f1_rows.append([name, *(100 * each.f1 for each in found)])
        if not options:
            scores = [[answer.score for text in each for answer in text] for each in answers]
            calibration_rows = calibration_errors(scores, right[name])

    rows = [[name, *(100 * np.mean(each) for each in found)] for name, found in right.items()]
    for table, headers, style in (
        (rows, ["Accuracy", *sets], ".2f"),
        (f1_rows, ["End-to-end F1", *complete], ".1f"),
        (calibration_rows, ["Calibration error", *sets, "pooled"], ".3f"),
    ):
        print(tabulate(table, headers, "github", floatfmt=style), end="\n\n")
    print_comparisons(right, [example for each in sets.values() for example in each])


if __name__ == "__main__":
    main(*sys.argv[1:])
