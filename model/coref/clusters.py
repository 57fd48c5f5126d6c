"""Clusters as they grow, and pairs of them as arrays, so that a rule judges many pairs at once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from . import lexicon
from .facts import NEUTRAL_FACTS, Fact
from .mentions import FORMS, NAME, Mention
from .pairs import candidate_pairs

_BITS = 1 << np.arange(len(Fact))
_NEUTRAL_BITS = _BITS[NEUTRAL_FACTS].sum()


class Graph:
    """A text's mentions, with a row for each candidate pair. It never changes."""

    def __init__(self, mentions: Sequence[Mention]) -> None:
        self.mentions = mentions
        self.pairs = pairs = candidate_pairs(mentions)
        self.anaphor = np.array([pair.anaphor for pair in pairs], int)
        self.antecedent = np.array([pair.antecedent for pair in pairs], int)
        self.facts = np.array([sum(1 << fact for fact in pair.facts) for pair in pairs], int)
        anaphors = [mentions[pair.anaphor] for pair in pairs]
        self.form = np.array([FORMS.index(m.form) for m in anaphors], int)
        self.is_third_person = np.array([m.form in lexicon.THIRD_PERSON for m in anaphors], bool)
        self.is_definite = np.array([_is_definite(m) for m in anaphors], bool)
        self.points_back = np.array([m.article == "this" for m in anaphors], bool)


def _is_definite(mention: Mention) -> bool:
    return mention.form == NAME or mention.article in ("the", "this", "owned", "none")


class Clustering:
    """A pair of clusters is a row whose anaphor is the first mention of its cluster."""

    def __init__(self, graph: Graph) -> None:
        self.graph, mentions = graph, graph.mentions
        self.cluster = np.arange(len(mentions))  # of each mention: its cluster's first mention
        self.earlier, self.later = graph.antecedent.copy(), graph.anaphor.copy()
        self.is_open = np.ones(len(graph.pairs), bool)
        self._facts, self.lifted = graph.facts.copy(), graph.facts.copy()
        # Of each cluster.
        self.size = np.ones(len(mentions), int)
        self.number = np.array([m.number for m in mentions], int)
        self.gender = np.array([m.gender for m in mentions], int)
        self.forms = np.array([1 << FORMS.index(m.form) for m in mentions], int)
        self.words = [m.words for m in mentions]
        self.known_as = [m.words | m.other_nouns for m in mentions]

    def pairs(self, rows: np.ndarray) -> "ClusterPairs":
        return ClusterPairs(self, rows)

    def merge(self, row: int) -> np.ndarray:
        """Joins a row's clusters, and gives the open rows whose features may have changed."""
        kept, gone = self.earlier[row], self.later[row]
        resolved = self.graph.anaphor == gone
        self.is_open[resolved] = False
        self._facts[resolved] &= ~_NEUTRAL_BITS
        for clusters in (self.cluster, self.earlier, self.later):
            clusters[clusters == gone] = kept
        self.size[kept] += self.size[gone]
        self.forms[kept] |= self.forms[gone]
        self.words[kept] |= self.words[gone]
        self.known_as[kept] |= self.known_as[gone]
        for values in (self.number, self.gender):
            values[kept] = values[kept] & values[gone] or values[kept] | values[gone]

        touching = np.flatnonzero((self.earlier == kept) | (self.later == kept))
        others = self.earlier[touching] + self.later[touching] - kept
        facts = np.zeros(len(self.cluster), int)
        np.bitwise_or.at(facts, others, self._facts[touching])
        self.lifted[touching] = facts[others]

        affected = np.zeros(len(self.cluster), bool)
        affected[self.graph.anaphor[touching]] = True
        return np.flatnonzero(affected[self.graph.anaphor] & self.is_open)


class ClusterPairs:
    """Open rows, with all of each anaphor's. Every property has a value for each."""

    def __init__(self, clustering: Clustering, rows: np.ndarray) -> None:
        self.clustering, self.rows = clustering, rows
        self.earlier, self.later = clustering.earlier[rows], clustering.later[rows]
        self.facts = clustering.lifted[rows, None] & _BITS != 0
        self.is_definite = clustering.graph.is_definite[rows]
        self.points_back = clustering.graph.points_back[rows]
        self.is_third_person = clustering.graph.is_third_person[rows]

    def has(self, fact: Fact) -> np.ndarray:
        return self.facts[:, fact]

    @cached_property
    def numbers_agree(self) -> np.ndarray:
        return self.clustering.number[self.earlier] & self.clustering.number[self.later] != 0

    @cached_property
    def genders_agree(self) -> np.ndarray:
        return self.clustering.gender[self.earlier] & self.clustering.gender[self.later] != 0

    @cached_property
    def are_apart(self) -> np.ndarray:
        """Neither lies within the other, and they are not the subject and object of one verb."""
        return ~(self.has(Fact.NESTED) | self.has(Fact.CO_ARGUMENTS))

    @cached_property
    def agree(self) -> np.ndarray:
        return self.numbers_agree & self.genders_agree & self.are_apart

    @cached_property
    def heads_match(self) -> np.ndarray:
        return self.has(Fact.SAME_HEAD) & self.is_definite & self.are_apart

    @cached_property
    def no_new_words(self) -> np.ndarray:
        words, known = self.clustering.words, self.clustering.known_as
        pairs = zip(self.earlier.tolist(), self.later.tolist(), strict=True)
        return np.array([words[later] <= known[earlier] for earlier, later in pairs], bool)

    def most_salient(self, eligible: np.ndarray) -> np.ndarray:
        """Whether the earlier cluster is that of the anaphor's first eligible row."""
        first = np.full(len(self.clustering.cluster), -1)
        backwards = np.flatnonzero(eligible)[::-1]
        first[self.later[backwards]] = self.earlier[backwards]
        return first[self.later] == self.earlier
