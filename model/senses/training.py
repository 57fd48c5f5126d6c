"""Learns the linker's word-independent levels 2 and 3 from a labelled set's links."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from ...kb_index.dictionary import Dictionary
from ...kb_index.errors import UserError
from ...kb_index.revision import Revision
from ..labelled import Labelled
from .links import Kind, Link, links_on_general_words
from .names import Names
from .references import ReferenceFinder
from .svms import FEWEST_EXAMPLES, METHODS, Linear, Matrix, calibrated
from .uses import Features, context_features, link_features
from .weights import BIAS, SenseWeights

SHARED_BY_WORDS = 0.02  # a feature seen with a smaller share of the words would learn those words


class Trained(NamedTuple):
    weights: SenseWeights
    specific_links: int
    general_links: int


def train_weights(kb: Revision, examples: Sequence[Labelled], method: str) -> Trained:
    """A part for which there are too few links keeps the shipped weights."""
    names = Names(Dictionary(kb))
    finder = ReferenceFinder(names)
    alone, counted, options = _Examples(), _Examples(), _Examples()
    kinds: Counter[Kind] = Counter()
    for batch in links_on_general_words(kb, names, examples):
        links = [link for link in batch if _teaches(link)]
        kinds.update(link.kind for link in links)
        for _, use, owner, _, kind in links:
            features = context_features(use, owner)
            if use.word.family:
                alone.add(use.key, features, kind is Kind.SPECIFIC)
            if use.counted:
                counted.add(use.key, features | link_features(use), kind is Kind.SPECIFIC)
        positives = [link for link in links if link.kind is Kind.SPECIFIC]
        found = finder.options([link.use for link in positives], [link.owner for link in positives])
        for link, some in zip(positives, found, strict=True):
            for option in some:
                options.add(link.use.key, option.features, option.known == link.target)
    if not alone.enough():
        raise UserError(
            f"training needs {FEWEST_EXAMPLES} links from general words to their senses, and "
            f"{FEWEST_EXAMPLES} to their references; `m3link kb lookup WORD` shows those"
        )
    shipped = SenseWeights.load()
    weights = SenseWeights(
        alone.level_2(method),
        counted.level_2(method) if counted.enough() else shipped.specific_with_links,
        options.level_3() if options.enough() else shipped.reference,
    )
    return Trained(weights, kinds[Kind.SPECIFIC], kinds[Kind.GENERAL])


def _teaches(link: Link) -> bool:
    """Links on names would pass for generic uses."""
    use = link.use
    common = use.word.common or use.surface.islower() or (not use.large_kb and use.word.marked)
    return bool(common) and link.kind is not Kind.OTHER_SENSE


class _Examples:
    def __init__(self) -> None:
        self._rows: list[Features] = []
        self._labels: list[bool] = []
        self._words: defaultdict[str, set[str]] = defaultdict(set)  # of each feature

    def add(self, word: str, features: Features, label: bool) -> None:
        self._rows.append(features)
        self._labels.append(label)
        for name in features:
            self._words[name].add(word)

    def enough(self) -> bool:
        return min(self._labels.count(True), self._labels.count(False)) >= FEWEST_EXAMPLES

    def level_2(self, method: str) -> Features:
        names, features = self._matrix(SHARED_BY_WORDS)
        labelled = np.array(self._labels)
        return _named(names, calibrated(METHODS[method](features, labelled), features, labelled))

    def level_3(self) -> Features:
        names, features = self._matrix(0)
        fitted = LogisticRegression(max_iter=1000).fit(features, self._labels)
        return _named(names, Linear(fitted.coef_[0], float(np.ravel(fitted.intercept_)[0])))

    def _matrix(self, share_of_words: float) -> tuple[list[str], Matrix]:
        fewest = share_of_words * len(set().union(*self._words.values()))
        names = [name for name, words in self._words.items() if len(words) >= fewest]
        vectorizer = DictVectorizer().fit([dict.fromkeys(names, 1)])
        rows: Matrix = vectorizer.transform(self._rows)
        # Built again, as liblinear takes only 32-bit indices.
        return vectorizer.feature_names_, csr_matrix(
            (rows.data, rows.indices, rows.indptr), rows.shape
        )


def _named(names: list[str], linear: Linear) -> Features:
    weights = zip([*names, BIAS], [*linear.weights.tolist(), linear.bias], strict=True)
    return {name: round(float(weight), 3) for name, weight in weights}
