"""Learns the linker's word-independent levels 2 and 3 from a labelled set's links."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from ...kb_index.dictionary import Dictionary
from ...kb_index.errors import UserError
from ...kb_index.readings import name_key
from ...kb_index.revision import Revision
from ...kb_index.tables import batched
from ..labelled import Labelled
from .names import Known, Names
from .owners import find_owners
from .references import ReferenceFinder
from .svms import FEWEST_EXAMPLES, METHODS, Linear, Matrix, calibrated
from .uses import Features, Spot, Use, context_features, link_features, neighbours
from .weights import BIAS, SenseWeights

BATCH_TEXTS = 1000
SHARED_BY_WORDS = 0.02  # a feature seen with a smaller share of the words would learn those words


class Link(NamedTuple):
    use: Use
    target: Known
    specific: bool  # else it goes to the general sense, and so is unlabeled


def gold_spots(kb: Revision, names: Names, examples: Sequence[Labelled]) -> list[list[Spot]]:
    numbers = kb.numbers([m.entity_id for e in examples for m in e.mentions if m.entity_id])
    known = dict(zip(numbers, names.describe(list(numbers.values())), strict=True))
    return [[Spot(*m[:2], known.get(m.entity_id or "")) for m in e.mentions] for e in examples]


def train_weights(kb: Revision, examples: Iterable[Labelled], method: str) -> SenseWeights:
    names = Names(Dictionary(kb))
    finder = ReferenceFinder(names)
    alone, counted, options = _Examples(), _Examples(), _Examples()
    for batch in batched(examples, BATCH_TEXTS):
        links = list(_links(kb, names, batch))
        owners = find_owners(names, [link.use for link in links])
        for (use, _, specific), owner in zip(links, owners, strict=True):
            features = context_features(use, owner)
            if use.word.family:
                alone.add(use.key, features, specific)
            if use.counted:
                counted.add(use.key, features | link_features(use), specific)
        positives = [pair for pair in zip(links, owners, strict=True) if pair[0].specific]
        found = finder.options([link.use for link, _ in positives], [o for _, o in positives])
        for ((use, target, _), _), some in zip(positives, found, strict=True):
            for known, features, *_ in some:
                options.add(use.key, features, known.number == target.number)
    if not alone.enough():
        raise UserError(
            f"training needs {FEWEST_EXAMPLES} links from a general word to its sense and "
            f"{FEWEST_EXAMPLES} to its references; `m3link kb lookup WORD` shows them"
        )
    specific = alone.level_2(method)
    return SenseWeights(
        specific,
        counted.level_2(method) if counted.enough() else specific,
        options.level_3() if options.enough() else SenseWeights.load().reference,
    )


def _links(kb: Revision, names: Names, examples: Sequence[Labelled]) -> Iterator[Link]:
    places = [
        (example.text, spots, place, name_key(example.text[spot.start : spot.end]))
        for example, spots in zip(examples, gold_spots(kb, names, examples), strict=True)
        for place, spot in enumerate(spots)
    ]
    words = names.hierarchy.general_words([key for *_, key in places])
    for (text, spots, place, key), word in zip(places, words, strict=True):
        start, end, target, _ = spots[place]
        if word and target and (word.common or text[start:end].islower()):
            specific = bool(target.reference and target.reference.word == key)
            if specific or target.number == word.sense:
                around = neighbours(spots, start, end)
                yield Link(
                    Use(
                        text,
                        start,
                        end,
                        key,
                        word,
                        around,
                        names.hierarchy.plenty > 0,
                        (start, end),
                    ),
                    target,
                    specific,
                )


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
        return vectorizer.feature_names_, vectorizer.transform(self._rows)


def _named(names: list[str], linear: Linear) -> Features:
    weights = zip([*names, BIAS], [*linear.weights.tolist(), linear.bias], strict=True)
    return {name: round(float(weight), 3) for name, weight in weights}
