"""Coreference metrics, as counts that add up over documents. scorch does the CoNLL ones."""

from collections.abc import Sequence
from math import comb
from typing import Any

import numpy as np
from scorch import scores

from ..kb_index.records import Span
from ..model.coref.adaptive import Example, Weights, cluster
from ..model.coref.sieves import apply_sieves
from ..model.coref.training import Prepared, as_spans
from ..model.coref.weights import CorefModel
from .evaluation.statistics import Statistic, interval, ratio
from .terminal import plain_table

METRICS = ("muc", "b_cubed", "ceaf_e", "all_pairs", "neutral_pairs")
_NEUTRAL = ("it", "its", "itself")

Clusters = Sequence[Sequence[Span]]


def count(text: str, gold: Clusters, found: Clusters) -> list[float]:
    """For each metric: the numerator and denominator of recall, then those of precision."""
    key, response = [set(each) for each in gold], [set(each) for each in found]
    counts = []
    for metric, weight in (
        (scores.muc, lambda cluster: len(cluster) - 1),
        (scores.b_cubed, len),
        (scores.ceaf_e, lambda _: 1),
    ):
        recall, precision, _ = metric(key, response)
        wanted, given = sum(map(weight, key)), sum(map(weight, response))
        counts += [recall * wanted, wanted, precision * given, given]
    common = [ours & theirs for ours in response for theirs in key if ours & theirs]

    def pairs(clusters: list[set[Span]]) -> np.ndarray:
        """All of them, and those with "it" or "its"."""
        others = [sum(text[a:b].lower() not in _NEUTRAL for a, b in each) for each in clusters]
        every = sum(comb(len(each), 2) for each in clusters)
        return np.array([every, every - sum(comb(size, 2) for size in others)])

    right = pairs(common)
    return counts + np.column_stack([right, pairs(key), right, pairs(response)]).ravel().tolist()


def statistic(metric: str, figure: str = "f1") -> Statistic:
    """`metric` is one of `METRICS`, or "conll": the mean F1 of the first three."""

    def compute(*totals: np.ndarray) -> np.ndarray:
        if metric == "conll":
            return np.mean([statistic(each)(*totals) for each in METRICS[:3]], 0)
        own = totals[4 * METRICS.index(metric) :]
        recall, precision = ratio(own[0], own[1]), ratio(own[2], own[3])
        f1 = ratio(2 * precision * recall, precision + recall)
        return {"precision": precision, "recall": recall, "f1": f1}[figure]

    return compute


def figures(counts: Sequence[Sequence[float]]) -> dict[str, dict[str, Any]]:
    """Every figure, with its 95% interval over the documents."""
    wanted = {"conll": ["f1"]} | dict.fromkeys(METRICS, ("precision", "recall", "f1"))
    return {
        metric: {name: interval(counts, statistic(metric, name))._asdict() for name in names}
        for metric, names in wanted.items()
    }


def count_system(
    prepared: Prepared, example: Example, weights: Weights | None = None
) -> list[float]:
    """Of adaptive clustering or, without weights, of the sieves."""
    features, document = example.features, prepared.document
    clusters = apply_sieves(features.graph) if weights is None else cluster(features, weights)[0]
    return count(document.text, document.clusters, as_spans(example, clusters))


def evaluate_set(documents: Sequence[Prepared], model: CorefModel) -> list[dict[str, Any]]:
    rows = []
    for mentions, syntax in (("gold", "gold"), ("found", "gold"), ("found", "spacy")):
        examples = [(each, each.example(syntax, mentions == "gold")) for each in documents]
        learned = model.gold_mentions if mentions == "gold" else model.found_mentions
        for system, weights in (("sieves", None), ("adaptive", learned)):
            counts = [count_system(*pair, weights) for pair in examples]
            rows.append(
                {"mentions": mentions, "syntax": syntax, "system": system} | figures(counts)
            )
    return rows


def with_interval(figure: dict[str, float]) -> str:
    return "{:.1f} ({:.1f}–{:.1f})".format(*(100 * figure[k] for k in ("value", "low", "high")))


def summary(sets: dict[str, list[dict[str, Any]]]) -> str:
    """F1, in percent."""
    rows = [
        [name, row["mentions"], row["syntax"], row["system"], with_interval(row["conll"]["f1"])]
        + [f"{100 * row[metric]['f1']['value']:.1f}" for metric in METRICS]
        for name, each in sets.items()
        for row in each
    ]
    headers = ["Set", "Mentions", "Syntax", "System", "CoNLL F1", "MUC", "B³", "CEAF-e"]
    return plain_table(rows, [*headers, "All pairs", "Neutral pairs"])
