"""What a training run can be told, and its presets. Needs no torch."""

from dataclasses import dataclass
from typing import NamedTuple

from ..config import ModelConfig


@dataclass(frozen=True)
class TrainingSettings:
    shortlist_epochs: float = 0.0
    local_epochs: float = 2.0
    global_epochs: float = 2.0
    batch_size: int = 128  # texts
    learning_rate: float = 3e-4  # of the backbone; at 0 it is frozen
    head_learning_rate: float = 1.5e-3
    global_rate_factor: float = 1.0  # on both rates, once the turns begin
    read_below: float = 0.97  # the reader trains where the shortlist is less sure than this
    read_anyway: float = 0.25  # and on this share of the other mentions
    warmup: float = 0.05  # share of the steps
    weight_decay: float = 0.01
    seed: int = 0


class Preset(NamedTuple):
    config: ModelConfig
    settings: TrainingSettings


PRESETS = {
    "new": Preset(ModelConfig(), TrainingSettings()),
    # Gentle, so that a trained model keeps what the new labels don't speak of.
    "adapt": Preset(
        ModelConfig(),
        TrainingSettings(
            local_epochs=0,
            global_epochs=3,
            batch_size=32,
            learning_rate=4e-5,
            head_learning_rate=2e-4,
            warmup=0.1,
        ),
    ),
    "paper": Preset(
        ModelConfig(
            backbone="google-bert/bert-base-uncased",
            layout="paper",
            variant="full",
            # With the separators and the mask, the paper's 256 tokens.
            title_tokens=27,
            description_tokens=96,
            context_tokens=64,
        ),
        TrainingSettings(
            batch_size=16,
            learning_rate=5e-6,
            head_learning_rate=2e-4,  # the tagger and the prior, which the paper lacks, start blank
            global_rate_factor=2,
            warmup=0.1,
            weight_decay=0,
        ),
    ),
}
