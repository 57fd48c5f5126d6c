"""Three ways to learn "specific or generic" from positive and unlabeled links."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

FEWEST_EXAMPLES = 3  # of each kind, as one in each fold is held out
PENALTIES = (0.03, 0.3, 3.0)  # C_U
PENALTY_RATIOS = (1.5, 2, 4, 8, 16)  # C_P / C_U

Matrix = Any  # sparse, with a row for each link


class Linear(NamedTuple):
    weights: np.ndarray
    bias: float

    def scores(self, features: Matrix) -> np.ndarray:
        return features @ self.weights + self.bias


def linear_svm(
    features: Matrix, classes: np.ndarray, weights: np.ndarray | None = None
) -> LinearSVC:
    with warnings.catch_warnings(action="ignore"):  # of slow convergence, and of rare classes
        return LinearSVC(dual="auto", random_state=0).fit(features, classes, weights)


def naive_svm(features: Matrix, labelled: np.ndarray) -> Linear:
    """Takes every unlabeled link for a generic use."""
    return _fit(features, labelled)


def biased_svm(features: Matrix, labelled: np.ndarray) -> Linear:
    """Errors on positives cost more. Tuned on held-out positive and unlabeled links."""

    def fit(features: Matrix, labelled: np.ndarray, penalties: tuple[float, float]) -> Linear:
        return _fit(features, labelled, penalties[0] * np.where(labelled, penalties[1], 1))

    def criterion(penalties: tuple[float, float]) -> float:
        scores = _held_out(features, labelled, partial(fit, penalties=penalties))
        return lee_liu(scores > 0, labelled)

    return fit(features, labelled, max(product(PENALTIES, PENALTY_RATIOS), key=criterion))


def lee_liu(predicted: np.ndarray, labelled: np.ndarray) -> float:
    """r² / Pr(f = 1), which rises and falls with F1, and needs no negatives."""
    return float(predicted[labelled].mean() ** 2 / predicted.mean()) if predicted.any() else 0.0


def weighted_svm(features: Matrix, labelled: np.ndarray) -> Linear:
    """Elkan and Noto: each unlabeled link counts as a positive and as a negative, in shares."""
    return _fit(*weighted_samples(features, labelled))


def weighted_samples(
    features: Matrix, labelled: np.ndarray
) -> tuple[Matrix, np.ndarray, np.ndarray]:
    scores = _held_out(features, labelled, naive_svm)
    scaling = _platt(scores, labelled)
    share = positive_shares(expit(scaling.scores(scores[:, None])), labelled)
    weights = np.ones(len(labelled))
    weights[~labelled] = share
    return (
        sparse.vstack([features, features[~labelled]], format="csr"),
        np.arange(len(labelled) + len(share)) < len(labelled),
        np.append(weights, 1 - share),
    )


def positive_shares(g: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """w of each unlabeled link, from g = p(labelled | x) on held-out links."""
    c, unlabeled = g[labelled].mean(), g[~labelled].clip(max=1 - 1e-9)
    return ((1 - c) / c * unlabeled / (1 - unlabeled)).clip(max=1)


def calibrated(svm: Linear, features: Matrix, labelled: np.ndarray) -> Linear:
    """Scaled so that its scores are the log-odds of a specific use."""
    features, positive, weights = weighted_samples(features, labelled)
    [slope], bias = _platt(svm.scores(features), positive, weights)
    return Linear(slope * svm.weights, slope * svm.bias + bias)


METHODS = {"naive": naive_svm, "biased": biased_svm, "weighted": weighted_svm}


def _fit(features: Matrix, positive: np.ndarray, weights: np.ndarray | None = None) -> Linear:
    svm = linear_svm(features, positive, weights)
    return Linear(svm.coef_[0], float(np.ravel(svm.intercept_)[0]))


def _platt(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray | None = None) -> Linear:
    scaling = LogisticRegression(C=100).fit(scores[:, None], positive, weights)
    return Linear(scaling.coef_[0], float(np.ravel(scaling.intercept_)[0]))


def _held_out(
    features: Matrix, labelled: np.ndarray, fit: Callable[[Matrix, np.ndarray], Linear]
) -> np.ndarray:
    """Each link's score from an SVM that did not see it."""
    scores = np.empty(len(labelled))
    folds = StratifiedKFold(FEWEST_EXAMPLES, shuffle=True, random_state=0)
    for train, dev in folds.split(labelled, labelled):
        scores[dev] = fit(features[train], labelled[train]).scores(features[dev])
    return scores
