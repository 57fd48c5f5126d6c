"""Adaptive clustering (Bunescu, 2012): greedy merging, and the perceptron that learns its score."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .clusters import Clustering
from .features import GROUPS, THRESHOLD, Features, cluster_features

EPOCHS = 10
STOP = -1  # as a row: the pair of empty clusters
STOP_GOODNESS = 0.5  # a merge is worth making if most of its new pairs are right
# In updates. Under 0, pairs without any feature would merge; near it, the weights would be noise.
LEAST_THRESHOLD = 10

Weights = Mapping[str, float]


class Merge(NamedTuple):
    anaphor: int
    antecedent: int
    margin: float  # over the threshold
    lead: float  # the share of the margin that the anaphor's next best cluster lacks


class Search:
    """The score of every open pair of clusters. A merge rescores only the pairs that it touches."""

    def __init__(self, features: Features, weights: np.ndarray) -> None:
        self._features, self._form = features, features.graph.form
        self.clustering = Clustering(features.graph)
        rows = np.arange(len(self._form))
        self._of_clusters = cluster_features(self.clustering.pairs(rows)).astype(np.float32)
        self.reweigh(weights)

    def reweigh(self, weights: np.ndarray) -> None:
        self.threshold = weights[0]
        self._mention_scores = self._features.of_mentions @ weights
        self._cluster_weights = weights[self._features.cluster_columns].astype(np.float32)
        self.scores = np.full(len(self._form), -np.inf)
        self._rescore(np.flatnonzero(self.clustering.is_open))

    def best(self, allowed: np.ndarray | None = None, may_stop: bool = True) -> int:
        scores = self.scores if allowed is None else np.where(allowed, self.scores, -np.inf)
        floor = self.threshold if may_stop else -np.inf
        return int(scores.argmax()) if scores.max(initial=-np.inf) > floor else STOP

    def merge(self, row: int) -> np.ndarray:
        changed = self.clustering.merge(row)
        self.scores[~self.clustering.is_open] = -np.inf
        if len(changed):
            self._of_clusters[changed] = cluster_features(self.clustering.pairs(changed))
            self._rescore(changed)
        return changed

    def vector(self, row: int) -> np.ndarray:
        features = self._features
        vector = np.zeros(len(features.names))
        if row == STOP:
            vector[0] = 1
        else:
            start, end = features.of_mentions.indptr[row : row + 2]
            vector[features.of_mentions.indices[start:end]] = 1
            vector[features.cluster_columns[self._form[row]]] = self._of_clusters[row]
        return vector

    def _rescore(self, rows: np.ndarray) -> None:
        weights = self._cluster_weights[self._form[rows]]
        of_clusters = np.einsum("ij,ij->i", self._of_clusters[rows], weights)
        self.scores[rows] = self._mention_scores[rows] + of_clusters


def cluster(features: Features, weights: Weights) -> tuple[np.ndarray, list[Merge]]:
    """Each mention's cluster, and the merges that made them."""
    search = Search(features, np.array([weights.get(name, 0.0) for name in features.names]))
    graph, state, merges = features.graph, search.clustering, []
    while (row := search.best()) != STOP:
        rivals = (state.later == state.later[row]) & (state.earlier != state.earlier[row])
        score, runner_up = search.scores[row], search.scores[rivals].max(initial=search.threshold)
        pair = int(graph.anaphor[row]), int(graph.antecedent[row])
        margin = float(score - search.threshold)
        merges.append(Merge(*pair, margin, float(score - runner_up) / margin))
        search.merge(row)
    return state.cluster, merges


class Example(NamedTuple):
    features: Features
    gold: np.ndarray  # each mention's gold cluster, or -1


class Goodness:
    """For each open pair of clusters, the share of its new mention pairs that are coreferent."""

    def __init__(self, clustering: Clustering, gold: np.ndarray) -> None:
        self._clustering = clustering
        self._members = (gold[:, None] == np.arange(gold.max(initial=0) + 1)).astype(np.float32)
        earlier, later = gold[clustering.earlier], gold[clustering.later]
        self.values = ((earlier == later) & (later >= 0)).astype(float)

    def after_merge(self, kept: int, gone: int, changed: np.ndarray) -> None:
        self._members[kept] += self._members[gone]
        state = self._clustering
        earlier, later = state.earlier[changed], state.later[changed]
        right = np.einsum("ij,ij->i", self._members[earlier], self._members[later])
        self.values[changed] = right / (state.size[earlier] * state.size[later])


def train(
    examples: Sequence[Example],
    groups: Collection[str] = GROUPS,
    epochs: Iterable[object] = range(EPOCHS),
    seed: int = 0,
    as_published: bool = False,
) -> dict[str, float]:
    """The averaged ranking perceptron, over the features of `groups`."""
    places: dict[str, int] = {}
    columns = [
        np.array([places.setdefault(name, len(places)) for name in example.features.names])
        for example in examples
    ]
    used = np.array([name == THRESHOLD or name.partition("/")[0] in groups for name in places])
    weights, total, visits = np.zeros(len(places)), np.zeros(len(places)), 0
    weights[places[THRESHOLD]] = LEAST_THRESHOLD
    random = np.random.default_rng(seed)
    for _ in epochs:
        for index in random.permutation(len(examples)):
            own = columns[index]
            weights[own] = perceptron_update(examples[index], weights[own], used[own], as_published)
            total += weights
            visits += 1
    return {
        name: round(float(total[p]) / visits, 3) for name, p in sorted(places.items()) if total[p]
    }


def perceptron_update(
    example: Example, weights: np.ndarray, used: np.ndarray, as_published: bool
) -> np.ndarray:
    """Clusters a text greedily. Where a better pair lost, the weights move towards it.

    As published, the first stop ends the text, so hard pairs are never reached and the threshold
    ends far too high. By default, a mistaken stop makes the better merge and goes on, and a merge
    that is mostly right is left alone.
    """
    search = Search(example.features, weights)
    state = search.clustering
    goodness = Goodness(state, example.gold)
    while True:
        chosen = search.best()
        achieved = STOP_GOODNESS if chosen == STOP else goodness.values[chosen]
        if achieved < 1 if as_published else achieved <= STOP_GOODNESS:
            better, stop_is_better = (
                state.is_open & (goodness.values > achieved),
                achieved < STOP_GOODNESS,
            )
            if stop_is_better or better.any():
                wanted = search.best(better, stop_is_better)
                weights = weights + used * (search.vector(wanted) - search.vector(chosen))
                weights[0] = max(weights[0], LEAST_THRESHOLD)
                search.reweigh(weights)
                if chosen == STOP and not as_published:
                    chosen = wanted
        if chosen == STOP:
            return weights
        kept, gone = state.earlier[chosen], state.later[chosen]
        goodness.after_merge(kept, gone, search.merge(chosen))
