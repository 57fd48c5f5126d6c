"""Our transformer against the reference one, and int8 against it."""

import json

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from m3link.kb_index.errors import UserError
from m3link.model import Linker, encoder, int8, threads
from m3link.model.backbone import KINDS
from m3link.model.config import ModelConfig
from m3link.model.precision import prepare_to_link
from m3link.model.requests import make_requests
from m3link.model.sequences import windows
from m3link.model.storage import load_model, untrained_model


@torch.inference_mode()
def read(model, texts, skim=False):
    sequences = windows(model.tokens.passages(texts), model.tokens.special_ids)
    return model.network.token_vectors(sequences, skim)


def in_int8():
    model = load_model("english")
    prepare_to_link(model.network, torch.device("cpu"))
    return model


@pytest.fixture(scope="module")
def quantised():
    return in_int8()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_backbone_reads_as_in_transformers(toy_backbone, tmp_path, kind):
    model = untrained_model(ModelConfig(str(toy_backbone(tmp_path, kind))))
    model.network.eval()
    cls, sep, _ = model.tokens.special_ids
    ids = torch.tensor([[cls, *model.tokens.passages(["to lisbon"]).ids, sep]])
    expected = transformers.AutoModel.from_pretrained(tmp_path)(ids).last_hidden_state[0, 1:-1]
    assert torch.allclose(read(model, ["to lisbon"]), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "mpnet"}, "it is a mpnet model"),
        ({"hidden_act": "relu"}, "only GELU"),
        ({"num_hidden_layers": 2}, "don't fit"),
    ],
)
def test_another_architecture_is_refused(toy_backbone, tmp_path, change, message):
    settings = toy_backbone(tmp_path) / "config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | change))
    with pytest.raises(UserError, match=message):
        untrained_model(ModelConfig(str(tmp_path)))


@pytest.mark.parametrize("skim", [False, True])
def test_int8_is_close_to_fp32(quantised, example_texts, skim):
    exact = read(load_model("english"), example_texts, skim)
    assert 0 < (read(quantised, example_texts, skim) - exact).norm() < 0.08 * exact.norm()


def test_int8_is_blind_to_the_rest_of_the_batch(quantised, example_texts):
    alone = torch.cat([read(quantised, [text]) for text in example_texts])
    assert torch.equal(read(quantised, example_texts), alone)


def test_int8_is_the_same_with_the_weights_for_older_processors(quantised, monkeypatch):
    monkeypatch.setattr(int8, "SIGNED_WEIGHTS", False)
    assert torch.equal(read(in_int8(), ["to lisbon"]), read(quantised, ["to lisbon"]))


def test_the_tables_for_a_gpu_give_the_same_vectors(example_texts, monkeypatch):
    model, padded = load_model("english"), encoder._padded
    on_cpu = read(model, example_texts)
    monkeypatch.setattr(encoder, "_padded", lambda lengths, _: padded(lengths, on_cpu=False))
    assert torch.allclose(read(model, example_texts), on_cpu, atol=1e-4)


def test_threads_change_no_answer_and_leave_torch_as_it_was(
    linker, example_kb, example_texts, monkeypatch
):
    expected, before = linker.link(example_texts), torch.get_num_threads()
    monkeypatch.setattr(threads, "SMALLEST_SHARED_BATCH", 100)
    torch.set_num_threads(3)
    try:
        found = Linker(example_kb, device="cpu").link(example_texts)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)
    assert [[a[:4] for a in each] for each in found] == [[a[:4] for a in each] for each in expected]


@given(st.lists(st.integers(0, 30_000), max_size=12), st.integers(1, 3))
def test_overlapping_batches_keep_every_request_in_order(lengths, count):
    requests = make_requests(["a" * length for length in lengths], None)
    assert threads.in_overlapping_batches(list, requests, count, 40_000) == requests
