import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from m3link.kb_index.candidates import find_candidates
from m3link.kb_index.dictionary import Dictionary
from m3link.kb_index.store import open_kb
from m3link.model.annotations import Annotation, Explanation, OptionScores
from m3link.model.labelled import Gold, Labelled, read_labelled
from m3link.pipelines.evaluation.confidence import calibration, precision_and_coverage
from m3link.pipelines.evaluation.hidden import hide_gold_entities
from m3link.pipelines.evaluation.kb_facts import Facts, GoldEntity, kb_facts
from m3link.pipelines.evaluation.outcomes import Outcome
from m3link.pipelines.evaluation.scoring import end_to_end, hits


def answer(entity_id, start=0):
    return Annotation(start, start + 1, "", entity_id, "", None, 1, "name")


def test_scores_on_a_worked_example():
    gold = [Labelled("a b c d", [Gold(0, 1, "A"), Gold(2, 3, None), Gold(4, 5, "C")])]
    assert hits(gold, [[answer("A"), answer(None, 2), answer(None, 4)]]) == [True, True, False]
    scores = end_to_end(gold, [[answer("A"), answer("B", 2), answer(None, 4), answer("C", 6)]])
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx((1 / 3, 1 / 2, 0.4))


@pytest.mark.parametrize(
    ("label", "link", "candidates", "finals", "cause"),
    [
        ("A", "A", [1], {"A": 0.9}, None),
        (None, "B", [2], {"B": 0.9}, "missed_nil"),
        ("A", None, [], {None: 1}, "no_candidate"),
        ("A", "B", [2], {"B": 0.9}, "no_candidate"),
        ("A", "B", [2, 1], {"B": 0.9}, "cut_from_shortlist"),
        ("A", None, [2, 1], {None: 0.9, "A": None}, "cut_from_shortlist"),
        ("A", "B", [2, 1], {"B": 0.9, "A": 0.1}, "wrong_choice"),
        ("A", None, [1], {None: 0.9, "A": 0.1}, "false_nil"),
    ],
)
def test_the_cause_is_the_first_step_that_went_wrong(label, link, candidates, finals, cause):
    options = [OptionScores(id_, id_, 0, 0, None, None, final) for id_, final in finals.items()]
    facts = Facts(label and GoldEntity(1, "A", 0), np.array(candidates), None)
    explained = {(0, 1): Explanation(answer(link), 1, options)}
    assert Outcome(0, Gold(0, 1, label), answer(link), False, facts, None, explained).cause == cause


def test_calibration_error_weighs_each_bin_by_its_answers():
    scores = np.array([0.25, 0.25, 0.95, 0.95, 0.95, 1, np.nan])
    found = calibration(scores, np.array([1, 0, 1, 1, 1, 0, 0], bool))
    assert found["error"] == pytest.approx((abs(1 - 0.5) + abs(3 - 3.85)) / 6)


def test_perfect_scores_show_about_the_stated_noise():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.3, 1, 300)
    found = [calibration(scores, rng.random(300) < scores) for _ in range(200)]
    assert np.mean([each["error"] for each in found]) == pytest.approx(found[0]["noise"], rel=0.1)


@given(st.lists(st.tuples(st.sampled_from([0.2, 0.5, 0.8, 1]), st.booleans()), min_size=1))
def test_the_advised_minimum_score_is_the_lowest_with_95_percent_precision(links):
    scores, right = map(np.array, zip(*links, strict=True))
    precise = [least for least in scores if right[scores >= least].mean() >= 0.95]
    advised = precision_and_coverage(scores, right)["at_95"]
    assert (advised and advised["min_score"]) == min(precise, default=None)
    assert not advised or advised["coverage"] == np.mean(scores >= min(precise))


def test_hidden_entities_are_no_candidates_and_their_mentions_are_nil(examples, example_kb):
    labelled = read_labelled(examples / "labelled.jsonl")
    relabelled, dictionary, count = hide_gold_entities(labelled, Dictionary(open_kb(example_kb)))
    before, after = (
        {m.entity_id for e in each for m in e.mentions} - {None} for each in (labelled, relabelled)
    )
    assert len(before - after) == count == pytest.approx(len(before) / 2, rel=0.25)
    surfaces = [[e.text[m.start : m.end] for m in e.mentions] for e in labelled]
    numbers = find_candidates(dictionary, surfaces).postings["entity"].tolist()
    offered = {entity.id for entity in dictionary.entities(numbers)}
    assert offered.isdisjoint(before - after) and len(offered & after) > 0.9 * len(after)


def test_the_page_view_baseline_takes_titles_before_aliases(make_kb):
    kb = make_kb(
        "id,title,page_views\nJapan,Japan,10\nEmpire,Empire of Japan,90\nband,Japan (band),20\n",
        "alias,entity_id\nJapan,Empire\nNippon,Empire\nNippon,Japan\n",
    )
    examples = [Labelled(text, [Gold(0, len(text), None)]) for text in ("Japan", "Nippon", "Japon")]
    facts = kb_facts(Dictionary(open_kb(kb)), examples)
    assert [each.most_viewed for each in facts] == ["band", "Empire", None]


def test_the_figures_that_need_a_kb(evaluate, write_set, make_kb):
    kb = make_kb(
        "id,title,page_views\ncat,Jaguar,50\ncar,Jaguar (car),200000\nOslo,Oslo,5000\nx,Rome,9\n"
    )
    texts = ["a jaguar in Oslo", "Zed drives a jaguar", "Rome and the big city", "Atlantis"]
    labels = [
        [("jaguar", "cat"), ("Oslo", "Oslo")],
        [("Zed", None), ("jaguar", "car")],
        [("Rome", None), ("big city", "Oslo")],
        [("Atlantis", "gone")],
    ]
    links = iter(["car", "Oslo", None, "car", "x", None, None])
    answers = [[(surface, next(links)) for surface, _ in each] for each in labels]
    gold, found = (
        write_set(name, [(text, *each) for text, each in zip(texts, mentions, strict=True)])
        for name, mentions in (("gold", labels), ("found", answers))
    )
    figures = evaluate(gold, "--predictions", found, "--kb", kb)["sets"]["gold"]
    assert (figures["accuracy"], figures["page_view_accuracy"]) == (3 / 7, 3 / 7)
    assert (figures["in_kb_accuracy"], figures["mentions_outside_kb"]) == (2 / 4, 1)
    assert (figures["candidate_recall"]["1"], figures["candidate_recall"]["2"]) == (2 / 4, 3 / 4)
    nil, hard = figures["nil"], figures["nil"]["with_candidate"]
    assert (nil["precision"], nil["recall"]) == (1 / 3, 1 / 2)
    assert (hard["precision"], hard["recall"]) == (None, 0)
    causes = {cause: count for cause, count in figures["errors"].items() if count}
    assert causes == {"no_candidate": 2, "wrong_choice": 1, "missed_nil": 1}
    popularity = {group["group"]: group["accuracy"] for group in figures["by_popularity"]}
    assert popularity == {"<100": 0, "1k+": 0.5, "100k+": 1}
    assert [(g["group"], g["mentions"]) for g in figures["by_mentions"]] == [("1", 1), ("2", 6)]
    assert "'gone'" in figures["notes"][0]
