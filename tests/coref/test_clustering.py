import numpy as np
import pytest
from coref_samples import NOKIA
from hypothesis import given, settings
from hypothesis import strategies as st

from m3link.model.coref import adaptive, sieves
from m3link.model.coref.clusters import Clustering
from m3link.model.coref.features import THRESHOLD, cluster_features
from m3link.model.coref.training import as_spans
from m3link.model.coref.word_table import word_table


def surfaces(sample, example, clusters):
    return [[sample.document.text[a:b] for a, b in each] for each in as_spans(example, clusters)]


def left(*words):
    """A sentence whose subject is a marked phrase, with its head last."""
    tokens = [f"{word}/{len(words)}/{relation}" for word, relation in words[:-1]]
    tokens.append(f"{words[-1]}/{len(words) + 1}/nsubj")
    if len(tokens) == 1:
        tokens[0] += "/(1)"
    else:
        tokens[0], tokens[-1] = tokens[0] + "/(1", tokens[-1] + "/1)"
    return " ".join([*tokens, "left/VERB/0/root"])


THE, THIS, A = (("the/DET", "det"), ("this/DET", "det"), ("a/DET", "det"))
OLD, NEW = ("old/ADJ", "amod"), ("new/ADJ", "amod")
ANNA, EVA, WORLD, HEALTH = ((f"{w}/PROPN", "compound") for w in ("Anna", "Eva", "World", "Health"))
OLD_SHIP, THE_SHIP, BERG = (
    left(THE, OLD, "ship/NOUN"),
    left(THE, "ship/NOUN"),
    left(ANNA, "Berg/PROPN"),
)
SHIP_OF_OSLO = (
    "the/DET/2/det/(1 ship/NOUN/5/nsubj of/ADP/4/case Oslo/PROPN/2/nmod/1) left/VERB/0/root"
)
WHO = left(WORLD, HEALTH, "Organization/PROPN")
CASES = {  # the first sentence, one that the sieve joins to it, and one that it doesn't
    "discourse_processing": (left("I/PRON"), left("I/PRON"), left("we/PRON")),
    "exact_string_match": (OLD_SHIP, OLD_SHIP, THE_SHIP),
    "relaxed_string_match": (SHIP_OF_OSLO, THE_SHIP, OLD_SHIP),
    "precise_constructs": (WHO, left("WHO/PROPN"), left("WTO/PROPN")),
    "strict_head_match_1": (OLD_SHIP, THE_SHIP, left(THE, NEW, "ship/NOUN")),
    "strict_head_match_2": (OLD_SHIP, THE_SHIP, left(A, "ship/NOUN")),
    "strict_head_match_3": (THE_SHIP, SHIP_OF_OSLO, OLD_SHIP),
    "strict_head_match_4": (THE_SHIP, left(THIS, OLD, "ship/NOUN"), OLD_SHIP),
    "proper_head_word_match": (left("Berg/PROPN"), BERG, left(ANNA, "Holm/PROPN")),
    "alias": (BERG, left("Anna/PROPN"), left(EVA, "Berg/PROPN")),
    "relaxed_head_match": (WHO, left("Health/PROPN"), left(EVA, "Health/PROPN")),
    "lexical_chain": (THE_SHIP, left(THE, "vessel/NOUN"), left(THE, "city/NOUN")),
    "pronouns": (THE_SHIP, left("it/PRON"), left("she/PRON")),
}


@pytest.mark.parametrize("sieve", sieves.SIEVES)
def test_each_sieve_joins_only_its_own_kind_of_pair(prepared, sieve):
    first, *seconds = CASES[sieve.__name__]
    fired = []
    for second in seconds:
        graph = prepared([first, second]).example("gold", True).features.graph
        fired.append(sieve(Clustering(graph).pairs(np.arange(len(graph.pairs)))).any())
    assert fired == [True, False]


def test_the_sieves_find_mentions_and_cluster_them(prepared):
    sample = prepared(NOKIA)
    example = sample.example("gold", False)
    assert surfaces(sample, example, sieves.apply_sieves(example.features.graph)) == [
        ["Nokia", "its", "Nokia"],
        ["Anna Berg", "Berg", "she"],
        ["the old factory", "The factory"],
    ]


def test_speakers_keep_their_own_pronouns(prepared):
    turns = ["# speaker = Ann", "# addressee = Bo", left("I/PRON")]
    turns += ["# speaker = Bo", "# addressee = Ann", left("I/PRON")]
    turns += ["# speaker = Bo", "# addressee = Ann", left("you/PRON")]
    graph = prepared(turns).example("gold", True).features.graph
    assert sieves.apply_sieves(graph).tolist() == [0, 1, 0]


def test_the_language_model_prefers_the_antecedent_of_the_slides():
    fits = {
        noun: word_table().compatibility(noun, "possessor", "authority")
        for noun in ("court", "case", "caution", "distribution", "view")
    }
    assert max(fits, key=fits.get) == "court"


@pytest.mark.parametrize("as_published", [False, True])
def test_the_perceptron_learns_a_document_from_the_chosen_features(prepared, as_published):
    sample = prepared(NOKIA)
    example = sample.example("gold", False)
    weights = adaptive.train([example], ["sieve"], range(100), as_published=as_published)
    assert all(name == THRESHOLD or name.startswith("sieve/") for name in weights)
    assert (
        as_spans(example, adaptive.cluster(example.features, weights)[0])
        == sample.document.clusters
    )
    assert adaptive.cluster(example.features, weights | {THRESHOLD: 1000})[1] == []


@settings(max_examples=15)
@given(seed=st.integers(0, 1000))
def test_a_merge_leaves_every_score_and_goodness_as_if_computed_afresh(prepared, seed):
    features, gold = prepared(NOKIA * 2).example("gold", False)
    weights = np.random.default_rng(seed).normal(0.2, 1, len(features.names))
    search = adaptive.Search(features, weights)
    state, goodness = search.clustering, adaptive.Goodness(search.clustering, gold)
    while (row := search.best(may_stop=False)) != adaptive.STOP:
        goodness.after_merge(state.earlier[row], state.later[row], search.merge(row))
        rows = np.flatnonzero(state.is_open)
        for each, fresh in zip(rows, cluster_features(state.pairs(rows)), strict=True):
            of_clusters = fresh @ weights[features.cluster_columns[features.graph.form[each]]]
            expected = of_clusters + (features.of_mentions @ weights)[each]
            assert abs(search.scores[each] - expected) < 1e-4
            assert abs(search.vector(each) @ weights - expected) < 1e-4
            one, other = (
                gold[state.cluster == c] for c in (state.earlier[each], state.later[each])
            )
            assert (
                abs(goodness.values[each] - ((one[:, None] == other) & (other >= 0)).mean()) < 1e-6
            )


def test_pairs_grow_linearly_with_the_text(prepared):
    sizes = [len(prepared(NOKIA * n).example("gold", False).features.graph.pairs) for n in (20, 80)]
    assert sizes[1] < 4.5 * sizes[0]
