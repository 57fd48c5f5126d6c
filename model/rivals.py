"""Imagined namesakes for a lone candidate in a small KB.

The model tells far better which of two entities fits a text than whether one fits at all. So a
lone candidate must also beat its own name as other kinds of thing; if one of those wins, it is NIL.
"""

from typing import NamedTuple

import numpy as np

from ..kb_index.normalise import is_chinese
from ..kb_index.records import SMALL_KB
from .tokens import EntityText

HANDICAP = 1.5  # in logits: the KB's own entity has the benefit of the doubt
OWN_KINDS = 2
READ_BELOW = 0.9  # the reader judges rivals better than the shortlist does
KINDS = {  # in English, and in Chinese
    "American politician": "中国政治人物",
    "city": "一座城市",
    "company": "一家公司",
    "film": "一部电影",
    "song": "一首歌曲",
    "rock band": "一支摇滚乐队",
    "species of animal": "一种动物",
    "species of plant": "一种植物",
}


class Rivals(NamedTuple):
    beside: np.ndarray  # the candidate that each one challenges, and whose features it shares
    place: np.ndarray  # among that candidate's rivals
    texts: list[EntityText]


def imagine_rivals(
    mention: np.ndarray, described: np.ndarray, surfaces: list[str], kb_size: int
) -> Rivals:
    """`mention` and `described` are those of each candidate."""
    lone = np.bincount(mention)[mention] == 1
    challenged = np.flatnonzero(lone & described & (kb_size <= SMALL_KB))
    texts: list[EntityText] = [
        (surfaces[m], kind)
        for m in mention[challenged]
        for kind in (KINDS.values() if is_chinese(surfaces[m]) else KINDS)
    ]
    places = np.tile(np.arange(len(KINDS)), len(challenged))
    return Rivals(challenged.repeat(len(KINDS)), places, texts)


def handicaps(rival_vectors: np.ndarray, candidate_vectors: np.ndarray) -> np.ndarray:
    """What each rival's prior loses. The nearest kinds may be the candidate's own: they are out."""
    likeness = (rival_vectors * candidate_vectors).sum(1).reshape(-1, len(KINDS))
    nearest = (-likeness).argsort(1).argsort(1) < OWN_KINDS
    return np.where(nearest, 30, HANDICAP).astype(np.float32).ravel()


def reading_thresholds(usual: float, challenged: np.ndarray, mentions: int) -> np.ndarray:
    """If any mention is read, a challenged one is read sooner."""
    thresholds = np.full(mentions, float(usual))
    thresholds[challenged] = usual and max(usual, READ_BELOW)
    return thresholds
