"""All the weights: small heads on one shared encoder."""

import numpy as np
import torch
from torch import Tensor, nn

from .backbone import Backbone
from .batch import MentionBatch
from .config import ModelConfig
from .encoder import Encoder
from .mentions import MentionTagger
from .ragged import range_means
from .sequences import NO_OUTPUT, Sequences
from .shortlist import VECTOR_WIDTH, EntityEncoder, Prior, Shortlist
from .turns import GATES
from .verifier import SketchyVerifier


class Network(nn.Module):
    def __init__(self, backbone: Backbone, config: ModelConfig) -> None:
        super().__init__()
        # Frozen: they are half of a small backbone, and rare words keep their meaning.
        self.word_vectors = nn.Parameter(backbone.weights["words"], requires_grad=False)
        self.encoder = Encoder(backbone, config.layers or backbone.layers, config.adapter_rank)
        # A few layers that learn to read texts as the whole encoder does.
        self.skimmer = Encoder(backbone, config.skim_layers) if config.skim_layers else None
        width = self.word_vectors.shape[1]
        self.tagger = MentionTagger(width)
        self.prior = Prior()
        self.entity_encoder = EntityEncoder(width, config)
        self.shortlist = Shortlist(2 * width)
        self.verifier = SketchyVerifier(2 * width)
        self.local_head = nn.Linear(width, 1)  # eq. 3
        self.entity_to_history = nn.Linear(VECTOR_WIDTH, width)
        self.gate = GATES[config.parts.gate](width)
        self.global_head = nn.Linear(width, 1)  # eq. 14
        self.peaks: dict[str, Tensor] = {}  # the largest inputs of linear layers, for int8

    def token_vectors(self, texts: Sequences, skim: bool = False) -> Tensor:
        encoder = self.skimmer if skim and self.skimmer else self.encoder
        return encoder(texts, self.word_vectors)

    def entity_vectors(self, cards: np.ndarray) -> Tensor:
        return self.entity_encoder(cards, self.word_vectors)

    def mention_vectors(self, hidden: Tensor, batch: MentionBatch) -> Tensor:
        return torch.cat([range_means(hidden, *part) for part in (batch.tokens, batch.context)], 1)

    def option_vectors(self, questions: Sequences, shape: tuple[int, int]) -> Tensor:
        """Eq. 2 and 9: a vector for each option of each question."""
        hidden = self.encoder(questions, self.word_vectors)
        counts = np.bincount(
            questions.outputs[questions.outputs != NO_OUTPUT], None, np.prod(shape)
        )
        return range_means(hidden, counts.cumsum() - counts, counts.cumsum()).unflatten(0, shape)
