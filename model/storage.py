"""Model folders: JSON and safetensors, which hold no code.

The backbone is stored as its int8 difference from the public weights: a quarter of the size, and
closer to the trained values than fp16 would be.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from ..kb_index.errors import UserError, first_line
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

_BACKBONE = "encoder.backbone."
_SCALES = ".scales"
_FINGERPRINT = "backbone_fingerprint"


@dataclass
class Model:
    config: ModelConfig
    tokens: Tokens
    network: Network


def untrained_model(config: ModelConfig, backbone_folder: str | Path | None = None) -> Model:
    """New heads on the public backbone, which `backbone_folder` may hold a copy of."""
    if Path(config.backbone).is_dir():
        config = replace(config, backbone=str(Path(config.backbone).resolve()))
    if backbone_folder and not Path(backbone_folder).is_dir():
        raise UserError(f"no backbone folder at {backbone_folder}")
    revision = config.backbone_revision or PINNED_REVISIONS.get(config.backbone)
    backbone, tokenizer = _load_backbone(
        str(backbone_folder or config.backbone), revision, config.layers
    )
    revision = revision or getattr(backbone.config, "_commit_hash", None)
    config = replace(config, backbone_revision=revision)
    return Model(config, Tokens(tokenizer, config), Network(backbone, config))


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
    """Turns an untrained model into the one in `folder`. Another kind of gate stays untrained."""
    weights = trainable_weights(model.network)
    if read_config(folder).parts.gate != model.config.parts.gate:
        weights = {key: weight for key, weight in weights.items() if not key.startswith("gate.")}
    try:
        stored = load_file(folder / WEIGHTS_FILE)
        expected, found = stored[_FINGERPRINT], _fingerprint(weights)
        if expected.shape != found.shape or not torch.allclose(expected, found, 1e-3, 1e-4):
            raise UserError(f"this is not the backbone that the model {folder.name} was trained on")
        for key, weight in weights.items():
            if key + _SCALES in stored:
                weight += stored[key] * stored[key + _SCALES]
            else:
                weight.copy_(stored[key])
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise UserError(f"{folder / WEIGHTS_FILE} is damaged: {first_line(error)}") from error


def save_model(model: Model, public: dict[str, Tensor], folder: Path) -> None:
    """`public` is a copy of `trainable_weights` from before training."""
    stored = {_FINGERPRINT: _fingerprint(public)}
    for key, weight in trainable_weights(model.network).items():
        weight = weight.cpu()
        if weight.dim() != 2:
            stored[key] = weight
        elif key.startswith(_BACKBONE):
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


def _load_backbone(name: str, revision: str | None, layers: int | None) -> tuple[Any, Any]:
    transformers.utils.logging.disable_progress_bar()
    verbosity = transformers.utils.logging.get_verbosity()
    transformers.utils.logging.set_verbosity_error()  # unused pre-training heads are no news
    source = {"revision": revision, "trust_remote_code": False}
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
        shape = transformers.AutoConfig.from_pretrained(name, **source)
        if layers and layers > shape.num_hidden_layers:
            raise UserError(f"{name} has only {shape.num_hidden_layers} layers")
        shape.num_hidden_layers = layers or shape.num_hidden_layers
        backbone = transformers.AutoModel.from_pretrained(
            name, config=shape, dtype=torch.float32, use_safetensors=True, **source
        )
    except (OSError, ValueError) as error:
        raise UserError(f"can't load the backbone {name}: {first_line(error)}") from error
    finally:
        transformers.utils.logging.set_verbosity(verbosity)
    if not hasattr(backbone, "embeddings"):
        raise UserError(f"{name} is not a BERT-like encoder")
    if hasattr(backbone, "pooler"):
        backbone.pooler = None
    return backbone, tokenizer
