"""The thirteen sieves of Lee et al. (2011), from the most precise to the least."""

import numpy as np

from .clusters import Clustering, ClusterPairs, Graph
from .facts import Fact


def discourse_processing(pair: ClusterPairs) -> np.ndarray:
    return pair.has(Fact.SAME_SPEAKER)


def exact_string_match(pair: ClusterPairs) -> np.ndarray:
    return pair.has(Fact.SAME_TEXT) & pair.is_definite & pair.are_apart


def relaxed_string_match(pair: ClusterPairs) -> np.ndarray:
    """The same words up to the head."""
    return (
        pair.has(Fact.SAME_CORE)
        & pair.heads_match
        & ~pair.has(Fact.CLASHING_SPECIFICS)
        & pair.no_new_words
    )


def precise_constructs(pair: ClusterPairs) -> np.ndarray:
    return pair.has(Fact.CONSTRUCT) & ~pair.has(Fact.NESTED)


def strict_head_match_1(pair: ClusterPairs) -> np.ndarray:
    return pair.heads_match & pair.no_new_words & pair.has(Fact.NO_NEW_MODIFIERS)


def strict_head_match_2(pair: ClusterPairs) -> np.ndarray:
    return pair.heads_match & pair.no_new_words


def strict_head_match_3(pair: ClusterPairs) -> np.ndarray:
    return (
        pair.heads_match
        & pair.has(Fact.NO_NEW_MODIFIERS)
        & pair.has(Fact.SAME_CORE)
        & ~pair.has(Fact.CLASHING_SPECIFICS)
    )


def strict_head_match_4(pair: ClusterPairs) -> np.ndarray:
    """After "this" or "these", new modifiers are no obstacle."""
    return pair.heads_match & pair.points_back & ~pair.has(Fact.CLASHING_SPECIFICS)


def proper_head_word_match(pair: ClusterPairs) -> np.ndarray:
    return pair.has(Fact.SAME_NAME_HEAD) & pair.agree


def alias(pair: ClusterPairs) -> np.ndarray:
    return pair.has(Fact.SHORT_NAME) & pair.agree & ~pair.has(Fact.OTHER_ENTITY)


def relaxed_head_match(pair: ClusterPairs) -> np.ndarray:
    return (
        pair.has(Fact.HEAD_AMONG_WORDS)
        & pair.no_new_words
        & pair.agree
        & ~pair.has(Fact.OTHER_ENTITY)
    )


def lexical_chain(pair: ClusterPairs) -> np.ndarray:
    return pair.has(Fact.SYNONYM) & pair.agree


def pronouns(pair: ClusterPairs) -> np.ndarray:
    return pair.is_third_person & pair.most_salient(pair.agree)


SIEVES = (
    discourse_processing,
    exact_string_match,
    relaxed_string_match,
    precise_constructs,
    strict_head_match_1,
    strict_head_match_2,
    strict_head_match_3,
    strict_head_match_4,
    proper_head_word_match,
    alias,
    relaxed_head_match,
    lexical_chain,
    pronouns,
)


def apply_sieves(graph: Graph) -> np.ndarray:
    """The deterministic baseline: each mention's cluster, after one pass of each sieve."""
    clustering = Clustering(graph)
    for sieve in SIEVES:
        fires = np.zeros(len(graph.pairs), bool)
        changed = np.flatnonzero(clustering.is_open)
        while True:
            fires[changed] = sieve(clustering.pairs(changed))
            fires &= clustering.is_open
            if not fires.any():
                break
            changed = clustering.merge(int(fires.argmax()))
    return clustering.cluster
