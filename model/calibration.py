"""From a stage's logits to probabilities, and from an answer's probability to its score."""

import numpy as np

from .batch import NIL, MentionBatch
from .config import StageCalibration
from .features import is_own_name

CROWDED = 8  # mentions in a text; the fit says nothing of more


def blend(
    own: np.ndarray, shortlist: np.ndarray, offered: np.ndarray, stage: StageCalibration
) -> np.ndarray:
    logits = stage.own_weight * own + stage.shortlist_weight * shortlist
    logits[:, NIL] += stage.nil_bias
    logits = np.where(offered, logits, -np.inf)
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def log_odds(probability: np.ndarray) -> np.ndarray:
    probability = probability.clip(1e-4, 1 - 1e-4)
    return np.log(probability / (1 - probability))


def clues(batch: MentionBatch) -> np.ndarray:
    """What tells how often the right entity is no option. Common nouns are often paraphrases."""
    passages, count = batch.passages, len(batch.text)
    lower = np.char.islower(
        passages.characters[passages.text_starts[batch.text] + batch.spans[:, 0]]
    )
    named = np.bincount(batch.mention, is_own_name(batch.features), count) > 0
    crowd = np.log(np.bincount(batch.text)[batch.text].clip(max=CROWDED))
    return np.column_stack([lower, named, crowd])


def chance_of_being_right(
    final: np.ndarray, clues: np.ndarray, stage: StageCalibration
) -> np.ndarray:
    """Also allows for the right entity not being among the options."""
    odds = log_odds(final.max(1))
    linked = stage.link_slope * odds + clues @ stage.link_clues + stage.link_intercept
    nil = stage.nil_slope * odds + clues @ stage.nil_clues + stage.nil_intercept
    return 1 / (1 + np.exp(-np.where(final.argmax(1) == NIL, nil, linked)))
