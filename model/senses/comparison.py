"""Compares the ways to learn level 2, by cross-validation on each word's links."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold

from .levels import GENERAL, WordModel, leaf
from .links import Kind, Link
from .svms import METHODS

FOLDS = 4
FEWEST_LINKS = 10  # of a word
BASELINE = "always specific"


class Truth(NamedTuple):
    """What a link to a general sense really means."""

    specific: bool
    leaf: str = GENERAL  # also for a reference that the KB lacks


class Figures(NamedTuple):
    level_2_accuracy: float
    level_2_f1: float  # of "specific"
    overall_accuracy: float


class Comparison(NamedTuple):
    words: int
    links: int
    judged: int  # links to a general sense whose truth is known; level 2 is scored on these
    specific: int  # among those
    methods: dict[str, Figures]


def comparable(links: Sequence[Link]) -> list[Link]:
    """The links on words that have enough of them, to more than one entity."""
    return [
        links[place]
        for places in _by_word(links)
        if len(places) >= FEWEST_LINKS and len({leaf(links[place]) for place in places}) > 1
        for place in places
    ]


def compare_by_hiding(links: Sequence[Link], share: float) -> Comparison:
    """Hides a share of the specific links among the general ones, which count as generic."""
    specific = [place for place, link in enumerate(links) if link.kind is Kind.SPECIFIC]
    hidden = set(random.Random(0).sample(specific, round(share * len(specific))))
    truths = {place: Truth(True, leaf(links[place])) for place in hidden}
    truths |= {place: Truth(False) for place, link in enumerate(links) if link.kind is Kind.GENERAL}
    seen = [
        link._replace(kind=Kind.GENERAL) if p in hidden else link for p, link in enumerate(links)
    ]
    return compare(seen, truths)


def compare(links: Sequence[Link], truths: Mapping[int, Truth]) -> Comparison:
    """Trains on the links alone. `truths` are for some of the general ones, by their places."""
    judged = sorted(truths)
    really_specific = np.array([truths[place].specific for place in judged])
    gold = [truths[p].leaf if p in truths else leaf(link) for p, link in enumerate(links)]
    # In overall accuracy, the judged links stand for all the general ones.
    weights = np.array([link.kind is not Kind.GENERAL for link in links], float)
    weights[judged] = (len(links) - weights.sum()) / len(judged)
    methods = {
        name: Figures(
            float(np.mean(specific[judged] == really_specific)),
            float(f1_score(really_specific, specific[judged], zero_division=0)),  # pyright: ignore[reportArgumentType]
            float(np.average(leaves == np.array(gold, object), weights=weights)),
        )
        for name, (specific, leaves) in _held_out_answers(links).items()
    }
    words = len(_by_word(links))
    return Comparison(words, len(links), len(judged), int(really_specific.sum()), methods)


def _held_out_answers(links: Sequence[Link]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    answers = {
        name: (np.ones(len(links), bool), np.empty(len(links), object))
        for name in (BASELINE, *METHODS)
    }
    for places in map(np.array, _by_word(links)):
        for train, test in KFold(FOLDS, shuffle=True, random_state=0).split(places):
            model = WordModel([links[place] for place in places[train]])
            rows, unseen = places[test], [links[place] for place in places[test]]
            for name, (specific, leaves) in answers.items():
                if name != BASELINE:
                    specific[rows] = model.specific(unseen, name)
                leaves[rows] = model.leaves(unseen, specific[rows])
    return answers


def _by_word(links: Sequence[Link]) -> list[list[int]]:
    places = defaultdict(list)
    for place, link in enumerate(links):
        places[link.use.key].append(place)
    return list(places.values())
