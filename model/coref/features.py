"""The features of a merge. A name's first part is its group, which a model may do without.

sieve: the thirteen sieves.  neutral: salience and compatibility for "it" and "its".
link: what the linker and the KB say.  context: distance, roles, articles and agreement.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from . import lexicon
from .clusters import ClusterPairs, Graph
from .facts import NEUTRAL_FACTS, RENAMING, Fact
from .mentions import FORMS, NAME, NOUN, Mention
from .pairs import Pair
from .sieves import SIEVES

GROUPS = ("sieve", "neutral", "link", "context")
THRESHOLD = "threshold"  # the one feature of the decision to stop

_LINK_FACTS = (Fact.SAME_ENTITY, Fact.OTHER_ENTITY, Fact.OF_ITS_KIND)
_FACT_GROUPS = dict.fromkeys(NEUTRAL_FACTS, "neutral") | dict.fromkeys(_LINK_FACTS, "link")
_NOMINAL_BITS = 1 << FORMS.index(NAME) | 1 << FORMS.index(NOUN)
_OF_CLUSTERS = {
    "numbers differ": lambda p: ~p.numbers_agree,
    "genders differ": lambda p: ~p.genders_agree,
    "no new words": lambda p: p.no_new_words,
    "first to agree": lambda p: p.most_salient(p.agree),
    "earlier has 2": lambda p: p.clustering.size[p.earlier] >= 2,
    "earlier has 4": lambda p: p.clustering.size[p.earlier] >= 4,
    "earlier has 8": lambda p: p.clustering.size[p.earlier] >= 8,
    "later has 2": lambda p: p.clustering.size[p.later] >= 2,
    "earlier is pronouns": lambda p: p.clustering.forms[p.earlier] & _NOMINAL_BITS == 0,
    "earlier has this form": lambda p: (
        p.clustering.forms[p.earlier] & p.clustering.forms[p.later] != 0
    ),
}


def _family(form: str) -> str:
    """Forms that share their weights."""
    if form in lexicon.THIRD_PERSON:
        return "pronoun"
    return form if form in (NAME, NOUN) else "speaker"


def cluster_features(pairs: ClusterPairs) -> np.ndarray:
    """The features that change as clusters grow, in the order of `_cluster_feature_names`."""
    computed = [rule(pairs) for rule in (*SIEVES, *_OF_CLUSTERS.values())]
    return np.hstack([np.array(computed).T, pairs.facts])


def _cluster_feature_names(form: str) -> list[str]:
    family = _family(form)
    return [
        *(f"sieve/{sieve.__name__}" for sieve in SIEVES),
        *(f"context/{family}/{name}" for name in _OF_CLUSTERS),
        *(f"{_FACT_GROUPS.get(f, 'context')}/{family}/{f.name.lower()}" for f in Fact),
    ]


def _numbered(columns: dict[str, int], names: Iterable[str]) -> list[int]:
    return [columns.setdefault(name, len(columns)) for name in names]


_SHARED_COLUMNS = {THRESHOLD: 0}  # the first columns of every text
_CLUSTER_COLUMNS = np.array([_numbered(_SHARED_COLUMNS, _cluster_feature_names(f)) for f in FORMS])


class Features:
    """A text's features, as columns of its own list of `names`."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.cluster_columns = graph, _CLUSTER_COLUMNS
        columns = dict(_SHARED_COLUMNS)
        numbered = partial(_numbered, columns)
        of_anaphor = {
            place: numbered(_anaphor_features(graph.mentions[place]))
            for place in set(graph.anaphor.tolist())
        }
        rows = [of_anaphor[p.anaphor] + numbered(_pair_features(graph, p)) for p in graph.pairs]
        indices = np.array([column for row in rows for column in row], int)
        starts = np.cumsum([0, *map(len, rows)])
        self.names = list(columns)
        self.of_mentions = csr_array(
            (np.ones(len(indices)), indices, starts), (len(rows), len(columns))
        )


def _step(value: float, steps: Sequence[float]) -> int:
    return bisect_left(steps, value)


def _anaphor_features(mention: Mention) -> Iterator[str]:
    """Whether it refers back at all."""
    form, parse = mention.form, mention.parse
    yield f"context/{form}"
    yield f"context/{form}/as {mention.role}"
    if mention.is_nominal:
        yield f"context/{form}/{mention.article}/number {mention.number}"
        yield f"context/{form}/words after the head {len(mention.text) > len(mention.core)}"
        yield f"context/{form}/{mention.article}/modifiers {min(len(mention.modifiers), 2)}"
        yield f"context/{form}/{parse.words[mention.head].pos}"
        if mention.link:
            yield f"link/{form}/linked {bool(mention.entity)}"
    elif form == "it" and mention.governor >= 0:
        clause = parse.children(mention.governor, "ccomp", "xcomp", "csubj", "advcl")
        yield f"context/it/{mention.role} of {parse.words[mention.governor].pos}/{bool(clause)}"
    elif form in ("we", "you", "i"):
        yield f"context/{form}/addressee {bool(mention.voice.addressee)}"
        yield f"context/{form}/quoted {mention.voice.quotation is not None}"


def _pair_features(graph: Graph, pair: Pair) -> Iterator[str]:
    first, second = graph.mentions[pair.antecedent], graph.mentions[pair.anaphor]
    family, distance = _family(second.form), second.sentence - first.sentence
    prefix = f"context/{family}"
    if pair.facts & RENAMING:
        yield from _renaming_features(first, second, pair.facts)
        return
    yield f"context/{second.form}/after {first.form}"
    yield f"{prefix}/rank {_step(pair.rank, (0, 1, 2, 4, 8))}"
    yield f"{prefix}/sentences {_step(distance, (0, 1, 2, 4, 8, 16))}"
    if second.is_nominal:
        yield from _nominal_features(first, second, pair.facts)
    elif family == "speaker":
        same = Fact.SAME_SPEAKER in pair.facts
        yield f"context/{second.form}/same {same}/sentences {_step(distance, (0, 1, 3, 8))}"
    else:
        yield from _pronoun_features(first, second, pair)


def _renaming_features(first: Mention, second: Mention, facts: set[Fact]) -> Iterator[str]:
    """Of "the company" after "Nokia". Such pairs are few, and unlike those that share words."""
    prefix = "link/kind" if Fact.OF_ITS_KIND in facts else "context/synonym"
    yield prefix
    yield f"{prefix}/nearest {Fact.NEAREST_RENAMED in facts}"
    yield f"{prefix}/same noun {second.head_word in (*first.kinds, *first.said_to_be)}"
    yield f"{prefix}/subject {first.is_topic}"
    yield f"{prefix}/adjacent {second.sentence - first.sentence <= 1}"
    yield f"{prefix}/modified {bool(second.modifiers)}"


def _nominal_features(first: Mention, second: Mention, facts: set[Fact]) -> Iterator[str]:
    prefix = f"context/{second.form}"
    match = next((fact.name.lower() for fact in _MATCHES if fact in facts), "none")
    yield f"{prefix}/{match}/{second.article}"
    yield f"{prefix}/{match}/modified {len(first.words) > 1} {len(second.words) > 1}"
    yield f"{prefix}/{match}/sentences {_step(second.sentence - first.sentence, (0, 2, 8))}"
    yield f"{prefix}/{second.article} after {first.article}"
    yield f"{prefix}/antecedent as {first.role}"
    yield f"{prefix}/antecedent {first.parse.words[first.head].pos}"
    yield f"{prefix}/new words {min(len(second.words - first.words), 3)}"
    yield f"{prefix}/lost words {min(len(first.words - second.words), 3)}"
    yield f"{prefix}/shared words {min(len(first.words & second.words), 3)}"
    if second.form == NAME:
        yield f"{prefix}/{match}/people {first.gender & lexicon.NEUTER == 0}"


_MATCHES = (
    Fact.SAME_TEXT,
    Fact.SAME_CORE,
    Fact.SAME_NAME_HEAD,
    Fact.NO_NEW_MODIFIERS,
    Fact.SAME_HEAD,
    Fact.CONSTRUCT,
    Fact.SHORT_NAME,
)


def _pronoun_features(first: Mention, second: Mention, pair: Pair) -> Iterator[str]:
    distance = min(second.sentence - first.sentence, 2)
    owns = second.role == "poss"
    prefix = "context/pronoun"
    role = second.role if second.role in ("poss", "nsubj") else "other"
    yield f"{prefix}/{first.role} before {role}"
    yield f"{prefix}/{first.role}/sentences {distance}"
    yield f"{prefix}/possessive {owns}/sentences {distance}"
    yield f"context/{second.form}/sentences {distance}"
    yield f"{prefix}/mentions {_step(pair.anaphor - pair.antecedent, (1, 2, 4, 8, 16))}"
    yield f"{prefix}/after {first.article}"
    yield f"{prefix}/same voice {first.voice == second.voice}"
    if distance == 0 and first.governor in second.parse.ancestors(second.head):
        yield f"{prefix}/commanded by {first.role}/possessive {owns}"
    if first.role == "nsubj" and first.parse.words[first.governor].relation == "root":
        yield f"{prefix}/main subject/sentences {distance}"
    if first.is_nominal:
        shares = first.pronoun_shares
        share = None if shares is None else shares[lexicon.THIRD_PERSON.index(second.form)]
        fit = "unknown" if share is None else _step(share, (0.05, 0.2, 0.5, 0.8))
        kind = "they" if second.form == "they" else "it" if second.form == "it" else "person"
        yield f"context/{kind}/{first.form} fits {fit}"
        yield f"{prefix}/antecedent {first.parse.words[first.head].pos}"
        if first.kinds:
            yield f"link/{kind}/kind fits {fit}"
