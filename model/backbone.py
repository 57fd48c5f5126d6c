"""A public BERT-like checkpoint, from a folder or the Hugging Face hub.

Its three files are read directly: `transformers` takes longer to import than a small job to run.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

from huggingface_hub.constants import HF_HUB_CACHE
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from ..kb_index.errors import UserError, first_line

FILES = SETTINGS, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
KINDS = ("bert", "distilbert", "electra", "roberta", "xlm-roberta")
# From a checkpoint's names to those of our `Transformer`, in this order.
_RENAMED = {
    r"^(bert|distilbert|electra|roberta)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^embeddings\.(\w+)_embeddings\.weight": r"\1s",
    r"embeddings\.LayerNorm": "norm",
    r"(encoder|transformer)\.layer": "layers",
    r"attention\.(self\.query|q_lin)": "query",
    r"attention\.(self\.key|k_lin)": "key",
    r"attention\.(self\.value|v_lin)": "value",
    r"attention\.(output\.dense|out_lin)": "attended",
    r"attention\.output\.LayerNorm|sa_layer_norm": "attention_norm",
    r"intermediate\.dense|ffn\.lin1": "widen",
    r"output\.dense|ffn\.lin2": "narrow",
    r"output\.LayerNorm|output_layer_norm": "norm",
}


class Backbone(NamedTuple):
    folder: Path
    layers: int
    heads: int
    epsilon: float
    first_position: int
    weights: dict[str, Tensor]  # mapped from the file, so that unused ones cost no memory


def find_backbone(name: str, revision: str | None) -> Path:
    """A folder as it is. A hub model is downloaded once; a snapshot is named by its commit."""
    if Path(name).is_dir():
        return Path(name)
    # The hub's client is slow to import, and a pinned snapshot never changes.
    cached = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", str(revision))
    if all((cached / file).is_file() for file in FILES):
        return cached
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(name, SETTINGS, revision=revision)).parent
        for file in (TOKENIZER, WEIGHTS):
            hf_hub_download(name, file, revision=folder.name)
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise UserError(f"can't load the backbone {name}: {first_line(error)}") from error
    return folder


def read_backbone(folder: Path) -> Backbone:
    try:
        settings = json.loads((folder / SETTINGS).read_bytes())
        weights = {_own_name(k): each.float() for k, each in load_file(folder / WEIGHTS).items()}
        if (kind := settings["model_type"]) not in KINDS:
            raise ValueError(f"it is a {kind} model; these are supported: {', '.join(KINDS)}")
        if settings.get("hidden_act", settings.get("activation")) != "gelu":
            raise ValueError("only GELU activations are supported")
        weights.setdefault("token_types", 0 * weights["words"][:1])
        return Backbone(
            folder,
            settings.get("num_hidden_layers") or settings["n_layers"],
            settings.get("num_attention_heads") or settings["n_heads"],
            settings.get("layer_norm_eps", 1e-12),
            settings["pad_token_id"] + 1 if "roberta" in kind else 0,
            weights,
        )
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise UserError(f"can't load the backbone at {folder}: {first_line(error)}") from error


def read_tokenizer(folder: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(folder / TOKENIZER))
    except Exception as error:  # it raises nothing narrower
        raise UserError(f"can't load {folder / TOKENIZER}: {first_line(error)}") from error


def _own_name(key: str) -> str:
    for pattern, name in _RENAMED.items():
        key = re.sub(pattern, name, key)
    return key
