import pandas as pd
import pytest

GOLD = [
    ("Ann met Bo in New York", ("Ann", "Ann"), ("Bo", None), ("New York", "NYC")),
    ("Cy left Rome", ("Cy", None), ("Rome", "Rome")),
    ("nothing here",),
]
FOUND = [
    ("nothing here", ("here", "Here", 0.2)),
    ("Cy left Rome", ("Rome", "Rome", 0.9)),
    ("Ann met Bo in New York", ("Ann", "Ann", 0.8), ("Bo", "Bo", 0.6), ("York", "NYC", 0.4)),
    ("a text of another set", ("set", "Set", 0.5)),
]


@pytest.fixture
def score(evaluate, write_set):
    def run(predictions, *options, gold=GOLD, ids=None):
        path = write_set("found", predictions) if isinstance(predictions, list) else predictions
        return evaluate(write_set("gold", gold, ids), "--predictions", path, *options)["sets"][
            "gold"
        ]

    return run


def test_another_systems_answers_are_scored_without_a_kb(score):
    figures = score(FOUND, "--complete", "gold")
    assert (figures["accuracy"], figures["spans_given"]) == (3 / 5, False)
    raw = figures["end_to_end"]
    assert (raw["precision"], raw["recall"], raw["f1"]) == (2 / 5, 2 / 3, 1 / 2)
    assert (figures["errors"]["span"], figures["errors"]["missed_nil"]) == (1, 1)
    assert raw["coverage"]["at_95"]["min_score"] == 0.8
    assert figures["page_view_accuracy"] is figures["candidate_recall"] is None
    sure = score(FOUND, "--complete", "gold", "--min-score", 0.8)
    assert sure["end_to_end"]["precision"] == 1


def test_precision_is_withheld_where_many_links_have_no_label(score):
    gold = [("Ann met Bo", ("Ann", "Ann"))]
    found = [("Ann met Bo", ("Ann", "Ann"), ("Bo", "Bo"))]
    figures = score(found, gold=gold)
    raw = figures["end_to_end"]
    assert (raw["complete"], raw["recall"], raw["precision"], raw["f1"]) == (False, 1, None, None)
    assert "(--complete gold), end-to-end precision is 50.0" in figures["notes"][-1]
    assert score(found, "--complete", "gold", gold=gold)["end_to_end"]["precision"] == 0.5
    assert score(FOUND)["end_to_end"]["complete"]
    assert score(FOUND, "--partial", "gold")["end_to_end"]["f1"] is None


def test_answers_for_given_spans_get_no_end_to_end_figures(score):
    figures = score(GOLD)
    assert (figures["accuracy"], figures["end_to_end"], figures["calibration"]) == (1, None, None)
    assert figures["accuracy_interval"] == pytest.approx([0.158, 1], abs=0.001)  # two texts
    assert "equal the labels" in figures["notes"][0]


def test_one_mention_a_row_may_leave_out_texts(score, tmp_path):
    (tmp_path / "found.csv").write_text(
        "text;mention;entity_id;score\nCy left Rome;Rome;Rome;0,9\n"
    )
    figures = score(tmp_path / "found.csv")
    assert figures["accuracy"] == 3 / 5 and figures["errors"]["false_nil"] == 2
    assert figures["calibration"]["error"] == pytest.approx(0.1)
    assert "lack 2 of the 3 texts" in figures["notes"][0]


def test_scores_that_are_no_probabilities_are_left_out(score):
    figures = score([(text, *((*m[:2], 7.5) for m in mentions)) for text, *mentions in FOUND])
    assert figures["calibration"] is figures["coverage"] is None


def test_equal_texts_are_matched_by_id_or_refused(score, write_set, refusal):
    gold = [("jaguar", ("jaguar", "Cat")), ("jaguar", ("jaguar", "Car"))]
    assert score(write_set("found", gold[::-1], [2, 1]), gold=gold, ids=["1", "2"])["accuracy"] == 1
    arguments = write_set("gold", gold), "--predictions", write_set("found", gold)
    assert "different answers for 'jaguar'" in refusal("evaluate", *arguments)


@pytest.mark.parametrize(
    ("found", "ids", "options", "cause"),
    [
        (FOUND[1:], None, [], "lack 1 of the 3 texts of gold, such as 'nothing here'"),
        ([("ann met bo",)], ["a"], [], "keep the text unchanged"),
        ([("Cy left Rome", ("Rome", "A"), ("Rome", "B"))], None, [], "more than one entity_id"),
        (GOLD, None, ["--min-score", "0.5"], "needs a score"),
        (FOUND, None, ["--effort", "full"], "leave out --effort"),
        (FOUND, None, ["--predictions", "absent"], "absent: no such file or folder"),
        (FOUND, None, ["--complete", "other"], "no set is called 'other'"),
    ],
)
def test_what_cannot_be_matched_is_refused(write_set, refusal, found, ids, options, cause):
    gold, predictions = write_set("gold", GOLD, "abc"), write_set("found", found, ids)
    assert cause in refusal("evaluate", gold, "--predictions", predictions, *options)


@pytest.mark.parametrize("prefix", ["", "link_"])
def test_flat_partitions_are_scored_and_not_the_labels_beside_them(
    score, write_set, tmp_path, prefix
):
    rows = pd.read_json(write_set("gold", GOLD), lines=True)
    for day, (start, end, link) in enumerate([(0, 3, "Ann"), (8, 12, "Paris")]):
        added = {"start": start, "end": end, "entity_id": link, "kind": "given", "sense_id": None}
        (folder := tmp_path / "out" / f"day={day}").mkdir(parents=True)
        part = rows[day : day + 1].assign(**{prefix + key: cell for key, cell in added.items()})
        part.to_parquet(folder / "part-0.parquet")
    (tmp_path / "out" / "_rejected").mkdir()
    (tmp_path / "out" / "_rejected" / "part-0.jsonl").write_text("{}")
    assert score(tmp_path / "out")["accuracy"] == 3 / 5
