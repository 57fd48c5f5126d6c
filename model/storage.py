"""Model folders: JSON and safetensors, which hold no code.

The backbone is stored as its int8 difference from the public weights: a quarter of the size, and
closer to the trained values than fp16 would be.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from ..kb_index.errors import UserError, first_line
from .backbone import find_backbone, read_backbone, read_tokenizer
from .config import (
    BACKBONE_FOLDER,
    CONFIG_FILE,
    PINNED_REVISIONS,
    WEIGHTS_FILE,
    ModelConfig,
    model_folder,
    read_config,
)
from .network import Network
from .precision import quantise_rows
from .tokens import Tokens

_BACKBONE, _SKIMMER = "encoder.transformer.", "skimmer.transformer."
_SCALES, _PEAKS = ".scales", ".peaks"
_FINGERPRINT = "backbone_fingerprint"


@dataclass
class Model:
    config: ModelConfig
    tokens: Tokens
    network: Network
    backbone_folder: Path


def untrained_model(config: ModelConfig, backbone_folder: str | Path | None = None) -> Model:
    """New heads on the public backbone, which `backbone_folder` may hold a copy of."""
    if Path(config.backbone).is_dir():
        config = replace(config, backbone=str(Path(config.backbone).resolve()))
    if backbone_folder and not Path(backbone_folder).is_dir():
        raise UserError(f"no backbone folder at {backbone_folder}")
    revision = config.backbone_revision or PINNED_REVISIONS.get(config.backbone)
    source = str(backbone_folder or config.backbone)
    backbone = read_backbone(find_backbone(source, revision))
    if max(config.layers or 0, config.skim_layers) > backbone.layers:
        raise UserError(f"{config.backbone} has only {backbone.layers} layers")
    if not revision and not Path(source).is_dir():
        revision = backbone.folder.name
    config = replace(config, backbone_revision=revision)
    try:
        network = Network(backbone, config)
    except (KeyError, RuntimeError) as error:
        raise UserError(f"the weights of {source} don't fit: {first_line(error)}") from error
    return Model(config, Tokens(read_tokenizer(backbone.folder), config), network, backbone.folder)


def load_model(name: str | Path, backbone_folder: str | Path | None = None) -> Model:
    folder = model_folder(name)
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
        model = untrained_model(read_config(folder), backbone_folder or own_backbone(folder))
    load_weights(model, folder)
    model.network.eval()
    return model


def own_backbone(folder: Path) -> Path | None:
    """The copy of the backbone that an exported model holds."""
    return folder / BACKBONE_FOLDER if (folder / BACKBONE_FOLDER).is_dir() else None


def load_weights(model: Model, folder: Path) -> None:
    """Turns an untrained model into the one in `folder`, but for the parts that it lacks."""
    weights, theirs = trainable_weights(model.network), read_config(folder)
    new = ("gate.",) * (theirs.parts.gate != model.config.parts.gate)
    new += ("skimmer.",) * (theirs.skim_layers != model.config.skim_layers)
    weights = {key: weight for key, weight in weights.items() if not key.startswith(new)}
    try:
        stored = load_file(folder / WEIGHTS_FILE)
        expected, found = stored[_FINGERPRINT], _fingerprint(weights)
        if expected.shape != found.shape or not torch.allclose(expected, found, 1e-3, 1e-4):
            raise UserError(f"this is not the backbone that the model {folder.name} was trained on")
        for key, weight in weights.items():
            if key + _SCALES in stored:
                weight.addcmul_(stored[key], stored[key + _SCALES])
            else:
                weight.copy_(stored[key])
        peaks = (key for key in stored if key.endswith(_PEAKS) and not key.startswith(new))
        model.network.peaks = {key.removesuffix(_PEAKS): stored[key].float() for key in peaks}
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise UserError(f"{folder / WEIGHTS_FILE} is damaged: {first_line(error)}") from error


def save_model(model: Model, public: dict[str, Tensor], folder: Path) -> None:
    """`public` is a copy of `trainable_weights` from before training."""
    stored = {_FINGERPRINT: _fingerprint(public)}
    stored |= {name + _PEAKS: peaks.half() for name, peaks in model.network.peaks.items()}
    for key, weight in trainable_weights(model.network).items():
        weight = weight.cpu()
        if weight.dim() != 2:
            stored[key] = weight
        elif key.startswith((_BACKBONE, _SKIMMER)):
            stored[key], stored[key + _SCALES] = quantise_rows(weight - public[key])
        else:
            stored[key] = weight.half()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS_FILE).write_bytes(save(stored))
    save_config(model.config, folder)


def save_config(config: ModelConfig, folder: Path) -> None:
    (folder / CONFIG_FILE).write_text(config.to_json(), encoding="utf-8")


def trainable_weights(network: Network) -> dict[str, Tensor]:
    return {key: value.detach() for key, value in network.named_parameters() if value.requires_grad}


def _fingerprint(weights: dict[str, Tensor]) -> Tensor:
    """A difference added to other weights would link badly, and silently."""
    return torch.stack([weights[key].std() for key in sorted(weights) if key.startswith(_BACKBONE)])
