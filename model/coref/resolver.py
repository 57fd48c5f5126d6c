"""Gives a linker's annotations their clusters, and adds the anaphors."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...kb_index.dictionary import Dictionary
from ...kb_index.normalise import folded_words
from ..annotations import Annotation
from . import lexicon
from .adaptive import cluster
from .clusters import Graph
from .facts import abbreviates
from .features import Features
from .links import Kinds, Link
from .mentions import NAME, Mention, describe
from .parser import Parser
from .phrases import find_phrases
from .references import chance, is_risky, names_its_kind, references
from .requirements import check_ready
from .syntax import Parse
from .weights import load_weights

LEAST_CHANCE = 0.75  # of referring to the name: a wrong link is worse than a missing one
LEAST_CHANCE_OF_KIND = 0.6  # "the company": the training documents underrate it in short texts

# An annotation, and the linker's own annotation of what it refers to.
Resolved = tuple[Annotation, Annotation]


class Resolver:
    """Threads may share one. `model` is a folder from `m3link train`, or None for the shipped."""

    def __init__(
        self, dictionary: Dictionary, model: str | Path | None = None, min_score: float = 0.0
    ) -> None:
        check_ready(dictionary.kb.info, model)
        self._model, self._min_score = load_weights(model), min_score
        self._kinds, self._parser = Kinds(dictionary), Parser()

    def resolve(
        self, texts: Sequence[str], annotations: Sequence[Sequence[Annotation]]
    ) -> list[list[Annotation]]:
        resolved = [[(each, each) for each in found] for found in annotations]
        places = [p for p, text in enumerate(texts) if may_hold_anaphor(text, annotations[p])]
        links = self._kinds.links([annotations[place] for place in places])
        parses = self._parser.parse([texts[place] for place in places], links)
        for place, parse, text_links in zip(places, parses, links, strict=True):
            resolved[place] = self._resolve(texts[place], parse, text_links)
        return [_numbered(each) for each in resolved]

    def _resolve(self, text: str, parse: Parse, links: list[Link]) -> list[Resolved]:
        mentions = describe(parse, find_phrases(parse, links))
        _, merges = cluster(Features(Graph(mentions)), self._model.found_mentions)
        known = {link.annotation: (link.annotation, link.annotation) for link in links}
        taken = {(link.annotation.start, link.annotation.end) for link in links}
        named = {p for a, _ in links if a.kind != "concept" for p in range(a.start, a.end)}
        added = []
        for reference in references(mentions, merges):
            mention, source = mentions[reference.anaphor], mentions[reference.source]
            likelihood = chance(mentions, reference, self._model.confidence)
            least = LEAST_CHANCE_OF_KIND if names_its_kind(mention, source) else LEAST_CHANCE
            if likelihood < least or not source.link or is_risky(mention, source):
                continue
            answer, origin = known[source.link.annotation]
            answer = answer._replace(score=round(answer.score * likelihood, 4))
            if answer.entity_id and answer.score < self._min_score:
                continue
            if mention.link and mention.link.annotation.kind != "concept":
                own = mention.link.annotation
                if _gives_way(mention, own, source, answer):
                    known[own] = _placed(answer, text, own.start, own.end, own.kind), origin
            elif mention.core_span not in taken and parse.words[mention.head].start not in named:
                taken.add(mention.core_span)
                added.append((_placed(answer, text, *mention.core_span, "anaphor"), origin))
        every = [known[link.annotation] for link in links] + added
        if links[0].annotation.kind == "given":  # these keep the places that they were given in
            return every
        return sorted(every, key=lambda pair: pair[0][:2])


def may_hold_anaphor(text: str, annotations: Sequence[Annotation]) -> bool:
    """Whether a pronoun, a definite article or a word of a name comes after a mention."""
    if not annotations:
        return False
    after = folded_words(text[min(annotation.end for annotation in annotations) :])
    cues = lexicon.CUES | lexicon.QUOTED_CUES if '"' in text or "“" in text else lexicon.CUES
    if not cues.isdisjoint(after):
        return True
    counts = Counter(folded_words(text))
    for annotation in annotations:
        words = [w for w in folded_words(annotation.surface) if w not in lexicon.FUNCTION_WORDS]
        initials = "".join(word[:1] for word in words)
        if any(counts[word] > 1 for word in words) or (len(words) > 1 and initials in counts):
            return True
    return False


def _gives_way(mention: Mention, own: Annotation, source: Mention, answer: Annotation) -> bool:
    """A short name takes the link of the full one, unless the linker is surer of its own."""
    if mention.form != NAME:  # a pronoun, given as a span or taken for a name
        return own.kind == "given" or answer.score > own.score
    if not abbreviates(mention, source) or (own.entity_id and own.entity_id == answer.entity_id):
        return False
    return own.entity_id is None or answer.score > own.score


def _placed(answer: Annotation, text: str, start: int, end: int, kind: str) -> Annotation:
    return answer._replace(start=start, end=end, surface=text[start:end], kind=kind)


def _numbered(resolved: list[Resolved]) -> list[Annotation]:
    """A cluster is an entity, or a name that the KB lacks."""
    numbers: dict[object, int] = {}
    numbered = []
    for annotation, origin in resolved:
        key = origin.entity_id or tuple(folded_words(origin.surface))
        numbered.append(annotation._replace(cluster=numbers.setdefault(key, len(numbers))))
    return numbered
