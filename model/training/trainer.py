"""The training loop, with its checkpoints."""

import hashlib
import shutil
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from ...kb_index.dictionary import Dictionary
from ...kb_index.errors import UserError
from ...kb_index.normalise import is_chinese
from ...kb_index.progress import progress_bar
from ..config import (
    CONFIG_FILE,
    SENSES_FILE,
    STAGES,
    ModelConfig,
    model_folder,
    model_id,
    read_config,
)
from ..labelled import Labelled
from ..network import Network
from ..precision import prepare_to_link
from ..storage import (
    load_model,
    load_weights,
    own_backbone,
    save_config,
    save_model,
    trainable_weights,
    untrained_model,
)
from .batches import TrainingBatches, TrainingSet
from .calibrate import calibrate, note_peaks
from .losses import batch_losses, mixed_thresholds
from .settings import TrainingSettings

CHECKPOINT_FILE = "_checkpoint.pt"
CHECKPOINT_SECONDS = 120
CHINESE_SHARE = 0.02  # of the texts, from which a model counts as trained on Chinese
PRIOR_LEARNING_RATE = 1.5e-3  # of a new one: its few weights have far to go


@dataclass(frozen=True)
class TrainingSummary:
    steps: int
    resumed_at: int
    unknown_ids: int


def is_trained(folder: Path) -> bool:
    """The checkpoint goes last, once the model is calibrated."""
    return (folder / CONFIG_FILE).exists() and not (folder / CHECKPOINT_FILE).exists()


def train(
    config: ModelConfig,
    start: str | Path | None,
    dictionary: Dictionary,
    sets: Sequence[TrainingSet],
    dev_sets: Sequence[Sequence[Labelled]],
    output: Path,
    settings: TrainingSettings,
    device: torch.device,
    progress: bool = False,
) -> TrainingSummary:
    """Trains a new model, or `start` further, into `output`. A checkpoint there is resumed."""
    checkpoint = output / CHECKPOINT_FILE
    if is_trained(output):
        raise UserError(f"{output} already holds a model; choose another folder")
    if not sets:
        raise UserError("there is nothing to train on; give --train or --train-complete")
    torch.manual_seed(settings.seed)
    folder = model_folder(start) if start else None
    texts = [example.text for each in sets for example in each.examples]
    chinese = sum(map(is_chinese, texts)) >= CHINESE_SHARE * len(texts)
    uncalibrated = replace(
        config, calibration=ModelConfig().calibration, reads_chinese=config.reads_chinese or chinese
    )
    backbone = own_backbone(folder) if folder else None
    model = untrained_model(uncalibrated, backbone)
    if chinese and not model.tokens.knows_chinese():
        raise UserError(f"{config.backbone} does not read Chinese; train --from multilingual")
    output.mkdir(parents=True, exist_ok=True)
    public = {key: weight.clone() for key, weight in trainable_weights(model.network).items()}
    if folder:
        load_weights(model, folder)
    network = model.network.to(device).train()
    new_skimmer = not folder or read_config(folder).skim_layers != config.skim_layers
    if network.skimmer and new_skimmer:  # it starts as the encoder's first layers
        network.skimmer.load_state_dict(network.encoder.state_dict(), strict=False)
    optimiser = _optimiser(network, settings, not folder, new_skimmer)
    batches = TrainingBatches(sets, dictionary, model.tokens, settings)
    epochs = np.array([settings.shortlist_epochs, settings.local_epochs, settings.global_epochs])
    steps_an_epoch = sum(len(each.examples) for each in sets) / settings.batch_size
    stage_ends = np.ceil(epochs * steps_an_epoch).astype(int).cumsum().tolist()
    steps = stage_ends[-1]
    if epochs.sum() < 2 or not settings.learning_rate:  # little to overfit, and dropout is slow
        network.encoder.transformer.eval()
    if network.skimmer:
        network.skimmer.transformer.eval()
    frozen = [] if settings.learning_rate else list(network.encoder.parameters())
    frozen = [weight.requires_grad_(False) for weight in frozen if weight.requires_grad]
    new_turns = not folder or not read_config(folder).parts.turns
    run = (start and model_id(start), settings, model.config, dictionary.kb.info.revision, sets)
    run = hashlib.sha256(repr(run).encode()).hexdigest()
    first_step = _resume(checkpoint, run, network, optimiser)

    # On a CPU the model needs every core; a GPU needs them to keep it fed.
    workers = min(14, torch.get_num_threads() - 1) if device.type == "cuda" else 0
    loader = DataLoader(batches, None, sampler=range(first_step, steps), num_workers=workers)
    bar = progress_bar(loader, "Training", progress, total=steps, initial=first_step, unit=" steps")
    saved_at, recent = time.monotonic(), defaultdict(list)
    for step, batch in enumerate(bar, first_step):
        random = np.random.default_rng([settings.seed, step, 1])
        torch.manual_seed(random.integers(1 << 32))
        stage = STAGES[bisect_right(stage_ends, step)]
        if new_turns and step == stage_ends[1]:  # the gate starts by passing half of each option
            network.global_head.weight.data.copy_(2 * network.local_head.weight.data)
        thresholds = mixed_thresholds(batch.mentions.text, stage, settings, random)
        losses = batch_losses(network, batch, thresholds)
        done = (step + 0.5) / steps
        pace = min(done / max(settings.warmup, done), (1 - done) / (1 - min(settings.warmup, done)))
        pace *= settings.global_rate_factor if stage == "global" else 1
        _update(network, optimiser, sum(losses.values()), pace)
        for name, loss in losses.items():
            recent[name].append(loss.detach())
        if step % 20 == 0:
            bar.set_description(stage.title(), refresh=False)
            means = {name: f"{torch.stack(values).mean():.3f}" for name, values in recent.items()}
            bar.set_postfix(means, refresh=False)
            recent.clear()
        if time.monotonic() - saved_at >= CHECKPOINT_SECONDS or step + 1 == steps:
            state = {"weights": trainable_weights(network), "optimiser": optimiser.state_dict()}
            torch.save({"run": run, "step": step + 1, **state}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            saved_at = time.monotonic()

    for weight in frozen:
        weight.requires_grad_(True)
    note_peaks(model, dictionary, [*dev_sets, *(each.examples for each in sets)])
    save_model(model, public, output)
    if folder and (folder / SENSES_FILE).exists():
        shutil.copy(folder / SENSES_FILE, output)
    stored = load_model(output, backbone)  # calibrated as it will be run
    prepare_to_link(stored.network, device)
    save_config(calibrate(stored, dictionary, dev_sets, config, progress), output)
    checkpoint.unlink(missing_ok=True)
    return TrainingSummary(steps, first_step, len(batches.unknown_ids))


def _optimiser(
    network: Network, settings: TrainingSettings, is_new: bool, new_skimmer: bool
) -> torch.optim.Optimizer:
    gentle = ["encoder.transformer.", "encoder.adapter.", "gate."]
    gentle += ["skimmer."] * (not new_skimmer)
    rates: dict[str, float] = dict.fromkeys(gentle, settings.learning_rate)
    if is_new:
        rates["prior."] = PRIOR_LEARNING_RATE
    groups = defaultdict(list)
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            own = (rate for prefix, rate in rates.items() if name.startswith(prefix))
            groups[next(own, settings.head_learning_rate)].append(weight)
    return torch.optim.AdamW(
        [{"params": weights, "peak_lr": rate} for rate, weights in groups.items()],
        weight_decay=settings.weight_decay,
        fused=True,
    )


def _update(network: Network, optimiser: torch.optim.Optimizer, loss: Any, pace: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = group["peak_lr"] * pace
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    optimiser.step()


def _resume(checkpoint: Path, run: str, network: Network, optimiser: torch.optim.Optimizer) -> int:
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, "cpu", weights_only=True)
    if state["run"] != run:
        raise UserError(f"{checkpoint} is from other data or settings; delete it to start again")
    network.load_state_dict(state["weights"], strict=False)
    optimiser.load_state_dict(state["optimiser"])
    return state["step"]
