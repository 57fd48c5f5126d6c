"""From labelled documents to a `CorefModel`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...kb_index.progress import progress_bar
from ...kb_index.records import Span
from . import adaptive
from .adaptive import Example
from .clusters import Graph
from .corpus import Document
from .features import Features
from .links import Link, with_kinds
from .mentions import describe
from .parser import Parser
from .phrases import find_phrases, given_phrases, word_ranges
from .references import calibrate
from .syntax import Parse
from .weights import CorefModel

if TYPE_CHECKING:
    from ..linker import Linker

SYNTAXES = ("gold", "spacy")


class Prepared(NamedTuple):
    document: Document
    links: list[Link]
    parses: dict[str, Parse]  # by each of SYNTAXES

    def example(self, syntax: str, gold_mentions: bool) -> Example:
        parse = self.parses[syntax]
        numbers = {span: n for n, spans in enumerate(self.document.clusters) for span in spans}
        spans = list(numbers)
        if gold_mentions:
            mentions = describe(parse, given_phrases(parse, spans, self.links))
        else:
            mentions = describe(parse, find_phrases(parse, self.links))
        # A mention with the wrong edges still teaches who refers to whom.
        by_range = dict(zip(word_ranges(parse, spans), numbers.values(), strict=True))
        found = {(m.start, m.end) for m in mentions}
        by_head = {parse.head_of(*r): n for r, n in by_range.items() if r not in found}
        gold = [by_range.get((m.start, m.end), by_head.get(m.head, -1)) for m in mentions]
        return Example(Features(Graph(mentions)), np.array(gold, int))


def prepare(
    documents: Sequence[Document], linker: "Linker | None", progress: bool = False
) -> list[Prepared]:
    """Links and parses each document. Without a linker, the link features are absent."""
    parser, prepared = Parser(), []
    for document in progress_bar(documents, "Parsing", progress):
        text = document.text
        [links] = with_kinds(linker.dictionary, linker.link([text])) if linker else [[]]
        [parse] = parser.parse([text], [links])
        prepared.append(Prepared(document, links, {"gold": document.parse, "spacy": parse}))
    return prepared


def train_model(
    train: Sequence[Prepared], dev: Sequence[Prepared], seed: int = 0, progress: bool = False
) -> CorefModel:
    """One set of weights serves both parses. Scores are calibrated on spaCy's, which jobs use."""

    def learn(syntaxes: Iterable[str], gold_mentions: bool) -> dict[str, float]:
        examples = [each.example(syntax, gold_mentions) for each in train for syntax in syntaxes]
        epochs = progress_bar(range(adaptive.EPOCHS), "Training", progress)
        return adaptive.train(examples, epochs=epochs, seed=seed)

    found = learn(SYNTAXES, gold_mentions=False)
    # Few anaphors refer to names, so the training documents help to calibrate.
    every = (each.example("spacy", gold_mentions=False) for each in (*train, *dev))
    return CorefModel(found, learn(["gold"], gold_mentions=True), calibrate(every, found))


def as_spans(example: Example, clusters: np.ndarray) -> list[list[Span]]:
    """Without singletons."""
    mentions = example.features.graph.mentions
    owners = {mention.span: c for mention, c in zip(mentions, clusters.tolist(), strict=True)}
    spans = defaultdict(list)
    for span, owner in owners.items():
        spans[owner].append(span)
    return [each for each in spans.values() if len(each) > 1]
