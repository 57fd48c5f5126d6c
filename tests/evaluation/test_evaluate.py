import json

import pandas as pd
import pytest

from m3link.pipelines.cli import main


def answers(links):
    return [(f"text {number}", ("text", link)) for number, link in enumerate(links)]


@pytest.fixture(scope="module")
def report(examples, example_kb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    arguments = [examples / "labelled.jsonl", "--kb", example_kb, "--output", folder, "--quiet"]
    assert main(["evaluate", *map(str, arguments)]) == 0
    return folder


@pytest.fixture(scope="module")
def figures(report):
    return json.loads((report / "metrics.json").read_text())["sets"]["labelled"]


def test_a_default_run_has_every_figure(report, figures):
    low, high = figures["accuracy_interval"]
    assert figures["page_view_accuracy"] < low < figures["accuracy"] < high
    assert figures["accuracy"] > 0.85 and figures["end_to_end"]["f1"] > 0.8
    assert list(figures["candidate_recall"].values())[-1] >= figures["in_kb_accuracy"]
    hidden = figures["nil"]["hidden"]
    assert hidden["labelled"] > hidden["with_candidate"]["labelled"] > figures["nil"]["labelled"]
    assert min(figures["speed"].values()) > 0
    mentions = pd.read_parquet(report / "mentions.parquet")
    assert mentions["right"].mean() == figures["accuracy"]
    assert (
        sum(figures["errors"].values()) == mentions["cause"].count() == (~mentions["right"]).sum()
    )
    assert '"turns":[[' in (report / "report.html").read_text("utf-8")


def test_it_links_as_annotate_does(
    m3link, evaluate, refusal, examples, example_kb, report, figures, tmp_path
):
    labelled, given, raw = examples / "labelled.jsonl", tmp_path / "given", tmp_path / "raw"
    m3link("annotate", labelled, "--kb", example_kb, "--output", given)
    scored = evaluate(labelled, "--predictions", given, "--baseline", report)["sets"]["labelled"]
    assert scored["accuracy"] == figures["accuracy"] and scored["end_to_end"] is None
    assert [scored["baseline"][key] for key in ("fixed", "broken", "still_wrong")] == [0, 0, 0]

    advised = figures["end_to_end"]["coverage"]["at_95"]
    texts = examples / "headlines.csv", examples / "queries.csv"
    least = "--min-score", advised["min_score"]
    flat = "--flat", "--flat-prefix", "link_"
    m3link("annotate", *texts, "--kb", example_kb, "--output", raw, *least, *flat)
    scored = evaluate(labelled, "--predictions", raw)["sets"]["labelled"]
    assert scored["end_to_end"]["precision"] == advised["precision"] >= 0.95

    (raw / "_SUCCESS").unlink()
    assert "has not finished" in refusal("evaluate", labelled, "--predictions", raw)


def test_a_baseline_is_compared_mention_by_mention(m3link, evaluate, write_set, tmp_path):
    gold = write_set("gold", answers("A" * 20))
    evaluate(gold, "--predictions", write_set("old", answers("B" * 12 + "A" * 8)))
    # Renamed, reordered, with one label changed, and written over the baseline.
    gold = write_set("renamed", answers("A" * 19 + "C")[::-1])
    new = write_set("new", answers("A" * 10 + "BCC" + "A" * 7))
    arguments = gold, "--predictions", new, "--baseline", tmp_path / "report"
    printed = m3link("evaluate", *arguments)
    assert "+47.4 points against the baseline, better" in printed and "lacks 1 of" in printed
    found = evaluate(*arguments)["sets"]["renamed"]["baseline"]
    assert [found[key] for key in ("mentions", "fixed", "broken", "still_wrong")] == [19, 10, 1, 1]
    assert found["p_value"] == pytest.approx(2 * 12 / 2**11, abs=0.004)


def test_an_unusable_baseline_is_refused(evaluate, write_set, refusal, tmp_path):
    gold, other = write_set("gold", answers("A")), write_set("other", answers("B"))
    arguments = "evaluate", gold, "--predictions", gold, "--baseline", tmp_path / "report"
    assert "no report in" in refusal(*arguments)
    evaluate(other, "--predictions", other)
    assert "none of the mentions" in refusal(*arguments)
    (tmp_path / "report" / "mentions.parquet").write_text("cut short")
    assert "damaged" in refusal(*arguments)
    (tmp_path / "report" / "metrics.json").write_text('{"format_version": 2}')
    assert "has format 2" in refusal(*arguments)


def test_the_gate_fails_under_the_minimum_and_still_writes_the_report(
    evaluate, write_set, refusal, tmp_path, capsys
):
    easy, hard = write_set("easy", answers("A")), write_set("hard", answers("AABB"))
    arguments = easy, hard, "--predictions", write_set("found", answers("AAAA")), "--fail-under"
    metrics = evaluate(*arguments, 0.5)
    assert metrics["gate"]["hard"]["passed"] and metrics["pooled"]["accuracy"] == 3 / 5
    evaluate(*arguments, 0.9, "--fail-under", "hard=0.4")
    assert main(["evaluate", *map(str, arguments), "0.51", f"--output={tmp_path / 'report'}"]) == 1
    assert capsys.readouterr().err.endswith("too low: hard has 0.5000, under 0.51\n")
    assert "Release gate failed" in (tmp_path / "report" / "report.html").read_text("utf-8")
    assert "from 0 to 1" in refusal("evaluate", *arguments, 85)
    assert "no set is called" in refusal("evaluate", *arguments, "hrad=0.9")


def test_coreference_sets_take_no_options_that_they_would_ignore(refusal):
    assert "--fail-under is not for" in refusal("evaluate", "a.conllu.gz", "--fail-under", 0.5)
    assert "a command of their own" in refusal("evaluate", "a.conllu", "b.jsonl")


def test_it_needs_a_kb_or_predictions(refusal, examples):
    assert "give --kb" in refusal("evaluate", examples / "labelled.jsonl")


def test_a_folder_is_no_set(refusal, examples):
    assert "is a folder; give its files" in refusal("evaluate", examples)
