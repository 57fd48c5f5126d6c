"""How far scores can be trusted: calibration, and precision against coverage."""

from typing import Any

import numpy as np

BINS = 10
TARGET_PRECISION = 0.95
_CURVE_POINTS = 50


def calibration(scores: np.ndarray, right: np.ndarray) -> dict[str, Any] | None:
    """The expected calibration error, over bins of equal width. NaN is no score."""
    scored = (scores >= 0) & (scores <= 1)
    scores, right = scores[scored], right[scored]
    if not len(scores):
        return None
    bins = np.minimum((scores * BINS).astype(int), BINS - 1)
    counts, promised, kept, variance = (
        np.bincount(bins, weights) for weights in (None, scores, right, scores * (1 - scores))
    )
    return {
        "error": float(np.abs(kept - promised).sum() / len(scores)),
        # What perfect scores would show on so few answers: the mean size of a normal deviation.
        "noise": float(np.sqrt(2 / np.pi * variance).sum() / len(scores)),
        "bins": [
            {"answers": count, "score": score / count, "accuracy": hits / count}
            for count, score, hits in zip(
                counts.tolist(), promised.tolist(), kept.tolist(), strict=True
            )
            if count
        ],
    }


def precision_and_coverage(scores: np.ndarray, right: np.ndarray) -> dict[str, Any] | None:
    """For the scores of links. Coverage is the share of them that a minimum score keeps."""
    if not len(scores) or np.isnan(scores).any():
        return None
    negated, level = np.unique(-scores, return_inverse=True)
    links = np.bincount(level).cumsum()
    precision = np.bincount(level, right).cumsum() / links

    def point(place: int) -> dict[str, float]:
        return {
            "min_score": abs(float(negated[place])),
            "precision": float(precision[place]),
            "coverage": float(links[place] / len(scores)),
            "links": int(links[place]),
        }

    precise = np.flatnonzero(precision >= TARGET_PRECISION)
    steps = np.searchsorted(links, np.linspace(0, len(scores), _CURVE_POINTS + 1)[1:])
    return {
        "at_95": point(precise[-1]) if len(precise) else None,
        "curve": [point(place) for place in np.unique([*steps, *precise[-1:]])],
    }
