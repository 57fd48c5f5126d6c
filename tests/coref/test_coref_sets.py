import gzip
import json

import numpy as np
import pytest
from coref_samples import NOKIA, conllu

from m3link.kb_index.errors import UserError
from m3link.model.coref.corpus import read_documents
from m3link.model.coref.training import prepare
from m3link.model.coref.weights import load_weights
from m3link.pipelines.coref_scoring import count, count_system, statistic

CLEAN = conllu(NOKIA, NOKIA[2:])


def figure(counts, *names):
    return statistic(*names)(*np.sum(counts, 0))


def test_metrics_match_the_worked_example_of_pradhan_et_al():
    text = "abcdefghi"
    key, response = (
        [[(text.index(c), text.index(c) + 1) for c in each] for each in clusters]
        for clusters in (["abc", "defg"], ["ab", "cd", "fghi"])
    )
    counts = [count(text, key, response)]
    expected = {
        "muc": (0.4, 0.4),
        "b_cubed": (35 / 84, 0.5),
        "ceaf_e": (0.65, 1.3 / 3),
        "all_pairs": (2 / 9, 2 / 8),
    }
    for metric, pair in expected.items():
        assert [figure(counts, metric, f) for f in ("recall", "precision")] == pytest.approx(pair)
    assert figure(counts, "conll") == pytest.approx(0.458, abs=1e-3)


def test_neutral_pairs_hold_it_or_its():
    a, b, its = (0, 1), (2, 3), (4, 7)
    counts = [count("a b Its", [[a, b, its]], [[b, its]]), count("a b", [[a, b]], [])]
    assert [figure(counts, "neutral_pairs", f) for f in ("recall", "precision")] == [0.5, 1]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("# newdoc", "# newdoc id = a"),
        CLEAN.replace("(1)", "(1-organization-1)").replace("(3", "(3-place-2"),
    ],
    ids=["crlf", "bom", "no last line", "named", "fields"],
)
def test_a_file_is_read_alike_however_saved(tmp_path, saved):
    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress(saved.encode()))
    first, second = read_documents(tmp_path / "a.conllu.gz")
    assert [first.text[a:b] for a, b in first.clusters[1]] == ["Anna Berg", "Berg", "she"]
    assert second.text == "Berg said she liked the old factory . The factory closed ."
    assert (len(first.clusters), len(second.clusters)) == (3, 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "marks no coreference"),
        (b"id,text\n1,Nokia\n", "as CoNLL-U"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("Entity=2)", "_").encode(), "never ends"),
        (CLEAN.replace("Entity=(2\n", "_\n").encode(), "never began"),
        (CLEAN.replace("0\troot", "1\troot").encode(), "tree"),
        (CLEAN.replace("\t_\t_\n", "\n").encode(), "ten columns"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused(tmp_path, content, cause):
    (tmp_path / "a.conllu").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        read_documents(tmp_path / "a.conllu")


def test_a_damaged_archive_is_refused(tmp_path):
    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress(b"")[:10] + b"\xff" * 20)
    with pytest.raises(UserError, match="as CoNLL-U"):
        read_documents(tmp_path / "a.conllu.gz")


def test_trained_weights_are_evaluated(m3link, tmp_path):
    sample, model = tmp_path / "sample.conllu", tmp_path / "model"
    sample.write_text(CLEAN)
    m3link("train", "--train", sample, "--output", model)
    assert not any(name.startswith("link/") for name in load_weights(model).found_mentions)
    assert "CEAF-e" in m3link("evaluate", sample, "--coref-model", model, "--output", tmp_path)
    rows = json.loads((tmp_path / "coreference-metrics.json").read_text())["sets"]["sample"]
    assert [row["conll"]["f1"]["value"] for row in rows] == [1] * 6


def test_the_shipped_weights_beat_the_sieves_on_dev(public_data):
    documents = prepare(read_documents(public_data / "coref" / "ontogum-dev.conllu.gz"), None)
    examples = [(each, each.example("spacy", False)) for each in documents]
    sieves, adaptive = (
        figure([count_system(*pair, weights) for pair in examples], "conll")
        for weights in (None, load_weights().found_mentions)
    )
    assert 0.45 < sieves < adaptive
