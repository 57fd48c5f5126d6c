"""Learning from positive and unlabeled links."""

import json
import random

import numpy as np
import pytest
from scipy import sparse

from m3link.kb_index.build import build_index
from m3link.kb_index.errors import UserError
from m3link.model.config import model_id
from m3link.model.senses.svms import METHODS, lee_liu, positive_shares
from m3link.model.senses.weights import SenseWeights

OWNERS = ["Peru", "Chad", "Mali"]
SPECIFIC = ["In {0} the [{1}] met today", "{0}'s [{1}] voted again", "The [{1}] of {0} met"]
GENERIC = ["Any state may have a [{1}] by law", "What is a [{1}] in theory"]


def test_the_formulas():
    labelled = np.array([True, True, False, False, False])
    g = np.array([0.4, 0.8, 0.2, 0.6, 1.0])  # c = 0.6
    assert positive_shares(g, labelled) == pytest.approx([(0.4 / 0.6) * (0.2 / 0.8), 1, 1])
    assert lee_liu(np.array([True, False, True, False, False]), labelled) == 0.5**2 / 0.4
    assert lee_liu(np.zeros(5, bool), labelled) == 0


@pytest.mark.parametrize("seed", range(2))
def test_only_the_naive_svm_is_misled_by_hidden_positives(seed):
    rng = np.random.default_rng(seed)
    positive = rng.random(600) < 0.5
    features = sparse.csr_matrix(rng.normal(size=(600, 3)) + np.outer(positive, [3, 3, 0]))
    labelled = positive & (rng.random(600) < 0.3)
    accuracy = {
        name: np.mean((method(features, labelled).scores(features) > 0) == positive)
        for name, method in METHODS.items()
    }
    assert accuracy["naive"] < 0.7
    assert min(accuracy["biased"], accuracy["weighted"]) > 0.9


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Editors link a third of the specific uses to the general sense; labels.csv has the truth."""
    folder, rng = tmp_path_factory.mktemp("links"), random.Random(0)
    titles = ["Senate", "Senate (band)", *OWNERS, *(f"Senate of {owner}" for owner in OWNERS)]
    build_index([{"id": title, "title": title} for title in titles], None, folder / "kb")
    rows, labels = [], ["id,start,label,entity_id"]
    for number in range(130):
        owner = rng.choice(OWNERS)
        form = rng.choice(SPECIFIC + GENERIC) if number < 120 else "Rock fans love [{1}] songs"
        meant = f"Senate of {owner}" if form in SPECIFIC else "Senate"
        linked = "Senate (band)" if number >= 120 else "Senate" if rng.random() < 1 / 3 else meant
        marked = form.format(owner, "senate")
        start, text = marked.index("["), marked.replace("[", "").replace("]", "")
        mention = {"start": start, "end": start + len("senate"), "entity_id": linked}
        rows.append(json.dumps({"id": f"t{number}", "text": text, "mentions": [mention]}))
        if linked == "Senate":
            label = f"specific,{meant}" if form in SPECIFIC else "generic,"
            labels.append(f"t{number},{start},{label}")
    (folder / "links.jsonl").write_text("\n".join(rows))
    (folder / "few.jsonl").write_text(rows[0])
    (folder / "labels.csv").write_text("\n".join(labels))
    (folder / "bad.csv").write_text("id,start,label\nt1,3,maybe\n")
    (folder / "other.csv").write_text("id,start,label\nx,3,generic\n")
    return folder


def test_evaluate_compares_the_svms_at_all_three_levels(folder, m3link):
    options = ["--kb", folder / "kb", "--labels", folder / "labels.csv", "--json"]
    results = json.loads(m3link("senses", "evaluate", folder / "links.jsonl", *options))
    hidden, labelled = results["hidden"], results["labelled"]
    assert labelled["judged"] == len((folder / "labels.csv").read_text().splitlines()) - 1
    assert hidden["judged"] - hidden["specific"] == labelled["judged"]
    assert hidden["methods"]["naive"]["level_2_f1"] < hidden["methods"]["biased"]["level_2_f1"]
    assert labelled["methods"]["always specific"]["level_2_accuracy"] < 0.5
    for method in ("biased", "weighted"):
        assert min(labelled["methods"][method].values()) > 0.9


def test_train_writes_a_model_that_links(folder, m3link, refusal, tmp_path):
    model = tmp_path / "model"
    command = ["senses", "train", folder / "links.jsonl", "--kb", folder / "kb", "--output", model]
    m3link(*command)
    weights, first = SenseWeights.load(model), model_id(model)
    assert weights.specific["determiner a"] < 0 < weights.specific["determiner the"]
    assert not any("senate" in name for name in weights.specific)
    m3link(*command, "--method", "naive")
    assert model_id(model) != first
    assert "leave out --from" in refusal(*command, "--from", "english")

    link = ["link", "Chad's senate votes", "--kb", folder / "kb", "--model", model]
    assert "Senate of Chad" in m3link(*link)
    (model / "senses.json").write_text("[]")
    assert "senses.json is not a file from" in refusal(*link)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate few.jsonl", "no word has 10 links"),
        ("evaluate links.jsonl --hide 1", "above 0 and below 1"),
        ("evaluate links.jsonl --labels bad.csv", "row 1: bad label 'maybe'"),
        ("evaluate links.jsonl --labels other.csv", "no row has the id and start"),
        ("train few.jsonl --output new", "training needs 3 links"),
        ("train links.jsonl --output kb", "is not a model"),
    ],
)
def test_refusals(folder, refusal, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    assert message in refusal("senses", *arguments.split(), "--kb", "kb")
    assert not (folder / "new").exists()


def test_weights_of_a_later_format_are_refused(tmp_path):
    (tmp_path / "senses.json").write_text('{"format_version": 99}')
    with pytest.raises(UserError, match="upgrade m3link"):
        SenseWeights.load(tmp_path)
