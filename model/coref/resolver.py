"""Gives a linker's annotations their clusters, and adds the anaphors."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...kb_index.dictionary import Dictionary
from ...kb_index.readings import name_key
from ..annotations import Annotation
from . import lexicon
from .adaptive import cluster
from .clusters import Graph
from .facts import abbreviates
from .features import Features
from .links import Link, with_kinds
from .mentions import NAME, Mention, describe
from .parser import Parser
from .phrases import find_phrases
from .references import chance, is_risky, names_its_kind, references
from .requirements import check_ready
from .syntax import Parse
from .weights import load_weights

LEAST_CHANCE = 0.75  # of referring to the name: a wrong link is worse than a missing one
LEAST_CHANCE_OF_KIND = 0.6  # "the company": the training documents underrate it in short texts
_WORD = re.compile(r"[^\W_]+")

# An annotation, and the linker's own annotation of what it refers to.
Resolved = tuple[Annotation, Annotation]


class Resolver:
    """Threads may share one. `model` is a folder from `m3link train`, or None for the shipped."""

    def __init__(
        self, dictionary: Dictionary, model: str | Path | None = None, min_score: float = 0.0
    ) -> None:
        check_ready(dictionary.kb.info, model)
        self._model, self._min_score = load_weights(model), min_score
        self._dictionary, self._parser = dictionary, Parser()

    def resolve(
        self, texts: Sequence[str], annotations: Sequence[Sequence[Annotation]]
    ) -> list[list[Annotation]]:
        resolved = [[(each, each) for each in found] for found in annotations]
        links = with_kinds(self._dictionary, annotations)
        places = [p for p, text in enumerate(texts) if may_hold_anaphor(text, links[p])]
        parses = self._parser.parse([texts[p] for p in places], [links[p] for p in places])
        for place, parse in zip(places, parses, strict=True):
            resolved[place] = self._resolve(texts[place], parse, links[place])
        return [_numbered(each) for each in resolved]

    def _resolve(self, text: str, parse: Parse, links: list[Link]) -> list[Resolved]:
        mentions = describe(parse, find_phrases(parse, links))
        graph = Graph(mentions)
        merges = cluster(Features(graph), self._model.found_mentions)[1] if graph.pairs else []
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


def may_hold_anaphor(text: str, links: Sequence[Link]) -> bool:
    """Whether a pronoun follows a mention, or a noun that may rename it, or its name recurs."""
    if not links:
        return False
    after = _words(text[min(annotation.end for annotation, _ in links) :])
    cues = lexicon.CUES | lexicon.QUOTED_CUES if '"' in text or "“" in text else lexicon.CUES
    if not cues.isdisjoint(after):
        return True
    counts = Counter(_words(text))
    if not lexicon.DEFINITE.isdisjoint(after):
        kinds = {kind for link in links for kind in link.kinds}
        nouns = (word for word in after if word not in lexicon.FUNCTION_WORDS)
        if any(noun in kinds or noun in lexicon.SYNONYMS or counts[noun] > 1 for noun in nouns):
            return True
    return any(_recurs(annotation.surface, counts) for annotation, _ in links)


def _recurs(name: str, counts: Counter[str]) -> bool:
    own = [word for word in _words(name) if word not in lexicon.FUNCTION_WORDS]
    initials = "".join(word[0] for word in own)
    return any(counts[word] > 1 for word in own) or (len(own) > 1 and initials in counts)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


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
        if origin.sense_id and origin.kind != "name":  # Kenya's president is not Zambia's
            key = origin.entity_id or origin.start
        else:
            key = origin.entity_id or name_key(origin.surface)
        numbered.append(annotation._replace(cluster=numbers.setdefault(key, len(numbers))))
    return numbered
