"""A public BERT-like checkpoint, from a folder or the Hugging Face hub.

Its three files are read directly: `transformers` takes longer to import than a small job to run.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from ..kb_index.errors import UserError, first_line

FILES = SETTINGS, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
KINDS = ("bert", "roberta", "xlm-roberta")
# From a checkpoint's names to those of our `Transformer`, in this order.
_RENAMED = {
    r"^(bert|roberta)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^embeddings\.(\w+)_embeddings\.weight": r"\1s",
    r"embeddings\.LayerNorm": "norm",
    r"encoder\.layer": "layers",
    r"attention\.self\.": "",
    r"attention\.output\.dense": "attended",
    r"attention\.output\.LayerNorm": "attention_norm",
    r"intermediate\.dense": "widen",
    r"output\.dense": "narrow",
    r"output\.LayerNorm": "norm",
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
        if (kind := settings["model_type"]) not in KINDS or settings["hidden_act"] != "gelu":
            raise ValueError(f"it is a {kind} model; these are supported: {', '.join(KINDS)}")
        return Backbone(
            folder,
            settings["num_hidden_layers"],
            settings["num_attention_heads"],
            settings["layer_norm_eps"],
            0 if kind == "bert" else settings["pad_token_id"] + 1,
            {own_name(key): value.float() for key, value in load_file(folder / WEIGHTS).items()},
        )
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise UserError(f"can't load the backbone at {folder}: {first_line(error)}") from error


def read_tokenizer(folder: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(folder / TOKENIZER))
    except Exception as error:  # it raises nothing narrower
        raise UserError(f"can't load {folder / TOKENIZER}: {first_line(error)}") from error


def own_name(key: str) -> str:
    for pattern, name in _RENAMED.items():
        key = re.sub(pattern, name, key)
    return key
