"""What the reader is shown, and how turns pass their results on."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from m3link.kb_index.dictionary import Dictionary
from m3link.kb_index.store import open_kb
from m3link.model.backbone import read_tokenizer
from m3link.model.effort import EFFORTS
from m3link.model.engine import Engine
from m3link.model.questions import Questions
from m3link.model.requests import Request
from m3link.model.storage import load_model
from m3link.model.tokens import Tokens

KB = """id,title,description
tennis,Li Na (tennis),tennis player
singer,Li Na (singer),folk singer
open,Australian Open,tennis event
hingis,Martina Hingis,swiss champion
"""
REQUEST = Request("Li Na beat Hingis in Australian Open", ((0, 5), (11, 17), (21, 36)))


@pytest.fixture(scope="module")
def model():
    return load_model("english")


@pytest.fixture(scope="module")
def tokenizer(model):
    return read_tokenizer(model.backbone_folder)


@pytest.fixture
def decide(model, tokenizer, make_kb):
    def run(layout="packed", effort=EFFORTS["full"]):
        config = replace(model.config, layout=layout)
        laid_out = replace(model, config=config, tokens=Tokens(tokenizer, config))
        engine = Engine(laid_out, Dictionary(open_kb(make_kb(KB))), effort, concepts=False)
        decisions = engine.decide([REQUEST], {})
        return decisions.cascade, {e.id: card for card, e in enumerate(decisions.entities) if e}

    return run


def written(tokenizer, sequences):
    return [
        tokenizer.decode(ids.tolist(), skip_special_tokens=False)
        for ids in np.split(sequences.ids, sequences.lengths.cumsum()[:-1])
    ]


def test_eq_1_and_9_in_the_papers_layout(decide, tokenizer):
    cascade, card = decide("paper")
    questions, ask = Questions(cascade.batch), (np.array([2]), np.array([[0, card["open"], -1]]))
    assert written(tokenizer, questions.write(*ask)) == [
        "[CLS] this is a nil option [SEP] li na beat hingis in [MASK] [SEP] nil [SEP]",
        "[CLS] tennis event [SEP] li na beat hingis in [MASK] [SEP] australian open [SEP]",
    ]
    questions.link(np.array([1]), np.array([card["hingis"]]))
    assert "li na beat martina hingis in [MASK]" in written(tokenizer, questions.write(*ask))[1]


def test_the_packed_layout_shares_one_updated_query(decide, tokenizer):
    cascade, card = decide()
    questions = Questions(cascade.batch)
    questions.link(np.array([1]), np.array([card["hingis"]]))
    assert written(tokenizer, questions.write(np.array([2]), np.array([[0, card["open"]]]))) == [
        "[CLS] li na beat martina hingis swiss champion in australian open [SEP] "
        "nil australian open tennis event"
    ]


@torch.inference_mode()
def test_the_order_of_packed_options_means_nothing(decide, model):
    cascade, card = decide()
    options = np.array([[0, card["tennis"], card["singer"]], [0, card["singer"], card["tennis"]]])
    sequences = Questions(cascade.batch).write(np.array([0, 0]), options)
    one_way, other_way = model.network.option_vectors(sequences, options.shape)
    assert torch.allclose(one_way, other_way[[0, 2, 1]], atol=1e-4)
    assert not torch.allclose(one_way[1], one_way[2], atol=1e-2)


def test_history_flows_from_each_turns_choice_to_the_next(decide, model):
    calls = []
    hook = model.network.gate.register_forward_hook(
        lambda _, given, out: calls.append((given, out))
    )
    cascade, _ = decide()
    hook.remove()
    second, third = (reading for reading in cascade.readings if reading.stage == "global")
    assert cascade.turn[[second.mentions[0], third.mentions[0]]].tolist() == [1, 2]
    chosen = second.columns[0].tolist().index(cascade.choice[second.mentions[0]])
    (_, second_options), ((_, third_history), _) = calls
    assert torch.equal(third_history[0, 0], second_options[0, chosen])


def test_clear_cases_are_not_read_but_start_the_history(decide):
    sureness = decide(effort=replace(EFFORTS["full"], read_below=0))[0].sureness
    cascade, _ = decide(effort=replace(EFFORTS["full"], read_below=np.sort(sureness)[:2].mean()))
    doubtful = [sureness.argmin()]
    later = [(reading.stage, reading.mentions.tolist()) for reading in cascade.readings[1:]]
    assert later == [("local", doubtful), ("global", doubtful)]
    assert cascade.turn[doubtful] == 2
