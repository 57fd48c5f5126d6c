"""Seeded intervals and paired tests. Texts are the units: mentions of one text are not independent.

A figure is a `Statistic` of counts that add up over texts, given as a table with a row a text.
For a plain share, such as accuracy, `shares` makes that table from one flag a mention:

    interval(shares(right, text_of_mention))
    paired_test(shares(right, text_of_mention), shares(other_right, text_of_mention))
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 10_000
_RESAMPLES_A_STEP = 500
_PERCENTILES = (2.5, 97.5)
_SEED = 0

# Takes the total of each column, as an array with one value a resample.
Statistic = Callable[..., np.ndarray]


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p: float  # two-sided


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """0 where the whole is 0."""
    return part / np.where(whole == 0, 1, whole)


def shares(flags: ArrayLike, texts: ArrayLike) -> np.ndarray:
    """For each text, its mentions that are flagged, and all its mentions."""
    row = np.unique(texts, return_inverse=True)[1]
    return np.column_stack([np.bincount(row, np.asarray(flags, float)), np.bincount(row)])


def interval(counts: ArrayLike, statistic: Statistic = ratio) -> Interval:
    """The figure, with its 95% percentile bootstrap interval."""
    rows, repeats = _distinct(counts)
    totals = _draw(rows, lambda rng, n: rng.multinomial(repeats.sum(), repeats / repeats.sum(), n))
    low, high = np.percentile(statistic(*totals.T), _PERCENTILES).tolist()
    return Interval(float(statistic(*(repeats @ rows)[:, None])[0]), low, high)


def paired_test(ours: ArrayLike, other: ArrayLike, statistic: Statistic = ratio) -> Difference:
    """Our figure less the other's on the same texts, with its interval and a permutation test."""

    def difference(*columns: np.ndarray) -> np.ndarray:
        half = len(columns) // 2
        return statistic(*columns[:half]) - statistic(*columns[half:])

    both = np.hstack([ours, other])
    observed = interval(both, difference)
    rows, repeats = _distinct(both)
    swap = np.roll(rows, rows.shape[1] // 2, axis=1) - rows
    totals = repeats @ rows + _draw(swap, lambda rng, n: rng.binomial(repeats, 0.5, (n, len(rows))))
    as_large = np.abs(difference(*totals.T)) >= abs(observed.value) - 1e-12
    return Difference(*observed, (1 + int(as_large.sum())) / (1 + RESAMPLES))


def _distinct(counts: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Few texts differ in their counts, so drawing how often each row comes up is quick."""
    return np.unique(np.asarray(counts, float), axis=0, return_counts=True)


def _draw(
    rows: np.ndarray, weights: Callable[[np.random.Generator, int], np.ndarray]
) -> np.ndarray:
    rng = np.random.default_rng(_SEED)
    steps = range(RESAMPLES // _RESAMPLES_A_STEP)
    return np.vstack([weights(rng, _RESAMPLES_A_STEP) @ rows for _ in steps])
