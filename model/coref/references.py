"""Which name each anaphor refers to, and the chance that this is right."""

from collections.abc import Iterable, Sequence
from math import inf, log
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .adaptive import Example, Merge, Weights, cluster
from .facts import are_co_arguments
from .lexicon import SINGULAR
from .mentions import NAME, NOUN, Mention

_BIAS = "bias"


class Reference(NamedTuple):
    """A chain of merges, from an anaphor back to a name. It is as strong as its weakest."""

    anaphor: int
    source: int
    margin: float
    lead: float
    length: int


def references(mentions: Sequence[Mention], merges: Iterable[Merge]) -> list[Reference]:
    """In text order. Sources are the linker's mentions or, without any, the parser's names."""
    has_links = any(mention.link for mention in mentions)
    found: dict[int, Reference] = {}
    for anaphor, antecedent, margin, lead in sorted(merges):
        before = mentions[antecedent]
        is_source = bool(before.link and before.is_nominal) if has_links else before.form == NAME
        chain = found.get(antecedent)
        if is_source and (before.form == NAME or not chain):
            chain = Reference(antecedent, antecedent, inf, inf, 0)
        if chain:
            weakest = min(margin, chain.margin), min(lead, chain.lead)
            found[anaphor] = Reference(anaphor, chain.source, *weakest, chain.length + 1)
    return list(found.values())


def names_its_kind(anaphor: Mention, source: Mention) -> bool:
    return anaphor.form == NOUN and anaphor.head_word in source.other_nouns


def is_risky(anaphor: Mention, source: Mention) -> bool:
    """Patterns that are rare in the training documents, and mostly wrong in titles."""
    if anaphor.pronoun and are_co_arguments(source, anaphor):
        return True
    if anaphor.form not in ("it", "they") or anaphor.sentence != source.sentence:
        return False
    if source.role in ("compound", "amod"):  # "Broadway stars and their"
        return True
    if anaphor.form == "they":
        return source.number == SINGULAR and (source.role != "nsubj" or anaphor.role == "obj")
    if anaphor.role == "poss" or anaphor.is_reflexive:
        return False
    # "It" is often an event or an idiom: "X sang and it was great", "X gets it right".
    if anaphor.role != "nsubj" or source.role != "nsubj":
        return True
    predicate = anaphor.parse.words[anaphor.governor]
    has_verb = predicate.pos in ("VERB", "AUX") or anaphor.parse.children(anaphor.governor, "cop")
    return predicate.relation == "conj" or not has_verb


def chance(mentions: Sequence[Mention], reference: Reference, confidence: Weights) -> float:
    evidence = _evidence(mentions, reference)
    return float(expit(sum(confidence.get(name, 0) * value for name, value in evidence.items())))


def _evidence(mentions: Sequence[Mention], reference: Reference) -> dict[str, float]:
    anaphor, source = mentions[reference.anaphor], mentions[reference.source]
    form = {"she": "he", "we": "i", "you": "i"}.get(anaphor.form, anaphor.form)
    is_local = bool(anaphor.pronoun) and anaphor.sentence == source.sentence
    return {
        _BIAS: 1,
        form: 1,
        "margin": log(1 + reference.margin),
        "lead": reference.lead,
        "length": log(reference.length),
        "alone in its sentence": is_local and reference.lead == 1,
        "of its kind": names_its_kind(anaphor, source),
        "possessive": bool(anaphor.pronoun) and anaphor.role == "poss",
        "of a subject": anaphor.form != NAME and source.role == "nsubj",
        "other entity": bool(anaphor.entity) and anaphor.entity != source.entity,
    }


def calibrate(examples: Iterable[Example], weights: Weights) -> dict[str, float]:
    """A logistic regression of being right on the evidence."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    # One of each outcome without evidence: a tiny set then gives doubt, not an error.
    evidence: list[dict[str, float]] = [{_BIAS: 1}, {_BIAS: 1}]
    right = [False, True]
    for features, gold in examples:
        mentions = features.graph.mentions
        for reference in references(mentions, cluster(features, weights)[1]):
            anaphor, source = mentions[reference.anaphor], mentions[reference.source]
            is_known = anaphor.link and anaphor.entity == source.entity
            if not is_known and not is_risky(anaphor, source):
                evidence.append(_evidence(mentions, reference))
                right.append(gold[reference.anaphor] == gold[reference.source] >= 0)
    columns = DictVectorizer(sparse=False)
    fit = LogisticRegression(fit_intercept=False, max_iter=1000)
    fit.fit(columns.fit_transform(evidence), right)
    return dict(zip(columns.feature_names_, np.round(fit.coef_[0], 3).tolist(), strict=True))
