"""The three levels for one word: which sense; generic or specific; which reference."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from ...kb_index.normalise import folded_words
from .links import Kind, Link
from .svms import FEWEST_EXAMPLES, METHODS, Matrix, linear_svm
from .uses import WINDOW, context_features

GENERAL = ""  # the general sense, among the ids of the other senses and of the references


def leaf(link: Link) -> str:
    return GENERAL if link.kind is Kind.GENERAL else link.target.entity.id


class WordModel:
    """Levels 1 and 3 are plain multiclass SVMs. Level 2 has one SVM for each of `METHODS`."""

    def __init__(self, links: Sequence[Link]) -> None:
        self._vectorizer = TfidfVectorizer(analyzer=_terms, binary=True)  # pyright: ignore[reportArgumentType]
        features: Matrix = self._vectorizer.fit_transform(links)
        leaves = np.array(list(map(leaf, links)))
        specific = np.array([link.kind is Kind.SPECIFIC for link in links])
        under = specific | (leaves == GENERAL)
        self._sense = _Multiclass(features, np.where(under, GENERAL, leaves))
        self._reference = _Multiclass(features[specific], leaves[specific])
        positives, unlabeled = specific.sum(), (under & ~specific).sum()
        self._mostly_specific = positives > unlabeled
        self._level_2 = {
            name: method(features[under], specific[under])
            for name, method in METHODS.items()
            if min(positives, unlabeled) >= FEWEST_EXAMPLES
        }

    def specific(self, links: Sequence[Link], method: str) -> np.ndarray:
        if method not in self._level_2:
            return np.full(len(links), self._mostly_specific)
        return self._level_2[method].scores(self._vectorizer.transform(links)) > 0

    def leaves(self, links: Sequence[Link], specific: np.ndarray) -> np.ndarray:
        """The sense or reference of each link, given level 2's answers."""
        features = self._vectorizer.transform(links)
        sense = self._sense.predict(features)
        return np.where((sense == GENERAL) & specific, self._reference.predict(features), sense)


class _Multiclass:
    def __init__(self, features: Matrix, classes: np.ndarray) -> None:
        self._only = classes[0] if len(classes) else GENERAL
        self._svm = linear_svm(features, classes) if len(set(classes)) > 1 else None

    def predict(self, features: Matrix) -> np.ndarray:
        if self._svm is None:
            return np.full(features.shape[0], self._only)
        return np.asarray(self._svm.predict(features))


def _terms(link: Link) -> list[str]:
    use = link.use
    before = folded_words(use.text[max(0, use.start - WINDOW) : use.start])
    after = folded_words(use.text[use.end : use.end + WINDOW])
    near = [f"near {word}" for word in before[-3:] + after[:3]]
    return [*before, *after, *near, *context_features(use, link.owner)]
