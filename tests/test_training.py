"""Training and model folders, on toy backbones."""

import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from m3link.kb_index.errors import UserError
from m3link.model import Linker
from m3link.model.config import (
    CONFIG_FILE,
    SENSES_FILE,
    WEIGHTS_FILE,
    ModelConfig,
    model_folder,
    read_config,
)
from m3link.model.labelled import Gold, Labelled, read_labelled
from m3link.model.precision import prepare_to_link
from m3link.model.sequences import windows
from m3link.model.storage import load_model, save_model, trainable_weights, untrained_model
from m3link.model.training import augment, trainer
from m3link.model.training.span_labels import span_labels
from m3link.model.variants import DEFAULT_VARIANT, VARIANTS
from m3link.pipelines.cli import main


@pytest.fixture
def training(examples, example_kb, toy_backbone, tmp_path):
    def arguments(output, epochs=0.5, kind="bert"):
        labelled = examples / "labelled.jsonl"
        return [
            *("train", "--kb", example_kb, "--train-complete", labelled, "--dev", labelled),
            *("--backbone", toy_backbone(tmp_path / kind, kind), "--output", tmp_path / output),
            *(f"--local-epochs={epochs}", f"--global-epochs={epochs}", "--batch-size=14"),
            "--device=cpu",
        ]

    return arguments


def test_training_learns_to_find_and_link(m3link, training, examples, example_kb, tmp_path):
    m3link(*training("model", epochs=15), "--learning-rate=2e-3")
    assert sorted(file.name for file in (tmp_path / "model").iterdir()) == [
        CONFIG_FILE,
        WEIGHTS_FILE,
    ]
    m3link(
        "evaluate",
        examples / "labelled.jsonl",
        "--kb",
        example_kb,
        "--model",
        tmp_path / "model",
        "--output",
        tmp_path,
    )
    scores = json.loads((tmp_path / "metrics.json").read_text())["sets"]["labelled"]
    assert scores["accuracy"] > 0.6
    assert scores["end_to_end"]["f1"] > 0.5


@pytest.mark.parametrize(
    ("kind", "layout"), [("distilbert", "packed"), ("roberta", "packed"), ("electra", "paper")]
)
def test_other_backbones_and_layouts_train(
    m3link, training, examples, example_kb, tmp_path, kind, layout
):
    m3link(
        *training("model", kind=kind), "--layout", layout, "--train", examples / "labelled.jsonl"
    )
    linker = Linker(example_kb, tmp_path / "model", effort="full")
    [[explained]] = linker.explain(["flights to lisbon"], [[(11, 17)]])
    assert sum(option.local or 0 for option in explained.options) == pytest.approx(1)


def test_a_skimmer_learns_to_read_as_the_encoder_does(m3link, training, tmp_path):
    m3link(*training("model", epochs=4), "--learning-rate=2e-3", "--skim-layers=1")
    model = load_model(tmp_path / "model")
    texts = windows(model.tokens.passages(["flights to lisbon"]), model.tokens.special_ids)
    untrained = untrained_model(model.config).network.token_vectors(texts, skim=True)
    read, skimmed = (model.network.token_vectors(texts, skim) for skim in (False, True))
    assert 0 < (skimmed - read).norm() < (untrained - read).norm() / 2
    assert model.config.skimming().calibration["shortlist"] != model.config.calibration["shortlist"]


def test_a_resumed_run_equals_an_unbroken_one(m3link, refusal, training, tmp_path, monkeypatch):
    m3link(*training("unbroken"))
    m3link(*training("other seed"), "--seed=1")
    steps, losses = iter(range(4)), trainer.batch_losses

    def interrupted(*arguments):
        if next(steps) == 3:
            raise KeyboardInterrupt
        return losses(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        patch.setattr(trainer, "batch_losses", interrupted)
        assert main([*map(str, training("broken")), "--quiet"]) == 130
    assert "other data or settings" in refusal(*training("broken"), "--seed=1")
    assert "resumed at 3" in m3link(*training("broken"))
    weights = [
        (tmp_path / n / WEIGHTS_FILE).read_bytes() for n in ("unbroken", "broken", "other seed")
    ]
    assert weights[0] == weights[1] != weights[2]
    assert "already holds a model" in refusal(*training("broken"))


def test_a_saved_model_loads_as_it_was_and_only_over_its_own_backbone(toy_backbone, tmp_path):
    model = untrained_model(ModelConfig(str(toy_backbone(tmp_path / "backbone"))))
    weights = trainable_weights(model.network)
    public = {key: weight.clone() for key, weight in weights.items()}
    for weight in weights.values():
        weight += 0.01 * torch.randn_like(weight)
    save_model(model, public, tmp_path / "model")
    moved = shutil.move(tmp_path / "backbone", tmp_path / "moved")
    loaded = trainable_weights(load_model(tmp_path / "model", moved).network)
    assert all(torch.allclose(loaded[key], weights[key], atol=1e-3) for key in weights)
    with pytest.raises(UserError, match="is not the backbone"):
        load_model(tmp_path / "model", toy_backbone(tmp_path / "other", seed=1))


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    folder = shutil.copytree(model_folder("english"), tmp_path / "model")
    assert (folder / WEIGHTS_FILE).stat().st_size <= 25e6
    (folder / WEIGHTS_FILE).write_bytes(b"cut short")
    with pytest.raises(UserError, match="is damaged"):
        load_model(folder)
    (folder / CONFIG_FILE).write_text('{"format_version": 99}')
    with pytest.raises(UserError, match="format 99"):
        load_model(folder)


def test_an_unmarked_name_is_a_negative_only_in_a_complete_set():
    example = Labelled("Today Oslo met Rome", [Gold(6, 10, "Oslo")])
    offsets = np.array([[6, 10], [15, 19], [11, 14], [0, 10]])  # Oslo, Rome, met, Today Oslo
    for complete, counted in ((True, [1, 1, 1, 1]), (False, [1, 0, 1, 1])):
        targets, weights = span_labels(example, complete, offsets, np.zeros(4, bool))
        assert (targets[:, 0].tolist(), (weights[:, 0] > 0).tolist()) == ([1, 0, 0, 0], counted)


@given(seed=st.integers(0, 10_000))
def test_augmented_mentions_still_cover_their_names(examples, seed):
    random = np.random.default_rng(seed)
    for example in read_labelled(examples / "labelled.jsonl"):
        long = Labelled(example.text + " and so on" * 20, example.mentions)
        changed = augment.shorten_a_name(augment.crop(long, random), random)
        names = {(m.entity_id, example.text[m.start : m.end].split()[-1]) for m in example.mentions}
        assert {
            (m.entity_id, changed.text[m.start : m.end].split()[-1]) for m in changed.mentions
        } <= names
        assert len(augment.restyle(changed, random)) == len(changed.text)


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != DEFAULT_VARIANT])
def test_each_variant_trains_and_uses_only_its_stages(
    m3link, training, example_kb, tmp_path, variant
):
    m3link(*training("model", epochs=0.2), "--variant", variant)
    parts, text = VARIANTS[variant], "Li Na beat Cibulkova in Paris"
    linker = Linker(example_kb, tmp_path / "model", effort="full")
    [explained] = linker.explain([text], [[(0, 5), (11, 20), (24, 29)]])
    options = [option for mention in explained for option in mention.options]
    assert any(option.local is not None for option in options) == parts.reader
    assert parts.turns or all(option.global_ is None for option in options)
    nil = [option for option in options if option.title is None]
    assert any(option.final for option in nil) == parts.offers_nil
    assert parts.reranking or [mention.turn for mention in explained] == [1, 2, 3]


def test_an_adapter_leaves_the_backbone_out_and_merges_without_changing_it(
    m3link, training, tmp_path
):
    m3link(*training("model"), "--adapter-rank=2", "--learning-rate=0.01")
    stored = load_file(tmp_path / "model" / WEIGHTS_FILE)
    assert all(w.dim() == 1 for key, w in stored.items() if key.startswith("encoder.transformer."))
    model = load_model(tmp_path / "model")
    network = model.network
    texts = windows(model.tokens.passages(["flights to lisbon"]), model.tokens.special_ids)
    assert all(weight.any() for weight in network.encoder.adapter.up.parameters())
    before = network.token_vectors(texts)
    prepare_to_link(model.network, torch.device("cpu"), int8=False)
    after = network.token_vectors(texts)
    assert torch.allclose(before, after, atol=1e-4)


def test_training_further_keeps_the_shape_and_can_freeze_the_backbone(
    m3link, refusal, training, examples, example_kb, tmp_path
):
    m3link(*training("first"), "--preset=paper")
    config = read_config(tmp_path / "first")
    assert (config.layout, config.variant, config.description_tokens) == ("paper", "full", 96)
    labelled = examples / "labelled.jsonl"
    further = ["train", "--kb", example_kb, "--train", labelled, "--dev", labelled]
    further += ["--from", tmp_path / "first", "--output", tmp_path / "second", "--variant=gru"]
    assert "leave out --layers" in refusal(*further, "--layers=1")
    (tmp_path / "first" / SENSES_FILE).write_text("the user's own")
    m3link(*further, "--learning-rate=0", "--global-epochs=0.5")
    assert (tmp_path / "second" / SENSES_FILE).read_text() == "the user's own"
    first, second = (
        trainable_weights(load_model(tmp_path / name).network) for name in ("first", "second")
    )
    changed = {
        key for key in first.keys() & second.keys() if (first[key] - second[key]).abs().max() > 1e-6
    }
    assert "local_head.weight" in changed
    assert not any(key.startswith("encoder.") for key in changed)
