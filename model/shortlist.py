"""The cheap stages: a prior from the KB's counts, then the mention's vector against entities'."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import NIL, OVERLAP_FEATURES, MentionBatch
from .config import ModelConfig
from .encoder import quick_cpu_training
from .features import CANDIDATE_FEATURES
from .ragged import MASKED, beside, group_maxima, range_means
from .tokens import NO_TOKEN

VECTOR_WIDTH = 256
_WIDTH = 64
_POOLS = 2  # for each of the title and the description


def option_table(nil: Tensor, candidates: Tensor, batch: MentionBatch) -> Tensor:
    """A row of logits for each mention."""
    table = nil.new_full(batch.option_cards.shape, MASKED)
    table[:, NIL] = nil
    table[beside(nil, batch.mention), beside(nil, batch.column)] = candidates
    return table


class Prior(nn.Module):
    """Knows only views, link counts and the kind of match."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Sequential(
            nn.Linear(CANDIDATE_FEATURES, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, _WIDTH), nn.GELU()
        )
        self.candidate = nn.Linear(_WIDTH, 1)
        self.nil = nn.Linear(_WIDTH, 1)

    def forward(
        self, features: np.ndarray, mention: np.ndarray, count: int
    ) -> tuple[Tensor, Tensor]:
        """The logits of each mention's NIL, and of each candidate."""
        hidden = self.hidden(beside(self.nil.weight, features))
        pooled = group_maxima(hidden, beside(hidden, mention), count)
        return self.nil(pooled)[:, 0], self.candidate(hidden)[:, 0]


class EntityEncoder(nn.Module):
    """Pools the backbone's word vectors, at a tenth of the cost of one token through its layers."""

    def __init__(self, word_width: int, config: ModelConfig) -> None:
        super().__init__()
        self._fields = [config.title_tokens, config.description_tokens]
        self.word_salience = nn.Linear(word_width, _POOLS, bias=False)
        self.place_salience = nn.Parameter(torch.zeros(_POOLS, 1, sum(self._fields)))
        self.mix = nn.Sequential(
            nn.LayerNorm(2 * _POOLS * word_width),
            nn.Dropout(0.1),
            nn.Linear(2 * _POOLS * word_width, 512),
            nn.GELU(),
            nn.Linear(512, VECTOR_WIDTH),
        )

    def forward(self, cards: np.ndarray, word_vectors: Tensor) -> Tensor:
        ids = beside(word_vectors, cards).long()
        present, ids = ids != NO_TOKEN, ids.clamp(min=0)
        words, word = ids.unique(return_inverse=True)
        salience = self.word_salience(
            functional.layer_norm(word_vectors[words], [word_vectors.shape[1]])
        )
        salience = functional.embedding(word, salience).movedim(2, 0) + 4 * self.place_salience
        salience = salience.masked_fill(~present, MASKED)
        fields = (part.split(self._fields, -1) for part in (ids, present, salience))
        pools = [
            functional.embedding_bag(ids, word_vectors, mode="sum", per_sample_weights=weights)
            for ids, present, salience in zip(*fields, strict=True)
            for weights in salience.softmax(-1) * present
        ]
        with quick_cpu_training(self):
            mixed = self.mix(torch.cat(pools, 1))
        return functional.normalize(mixed.float())


class Shortlist(nn.Module):
    def __init__(self, mention_width: int) -> None:
        super().__init__()
        self.mention = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(mention_width, 512),
            nn.GELU(),
            nn.Linear(512, VECTOR_WIDTH + _WIDTH),
        )
        self.agreement = nn.Linear(VECTOR_WIDTH, _WIDTH)
        self.features = nn.Linear(CANDIDATE_FEATURES + OVERLAP_FEATURES, _WIDTH)
        self.hidden = nn.Sequential(nn.GELU(), nn.Linear(_WIDTH, _WIDTH), nn.GELU())
        self.candidate = nn.Linear(_WIDTH, 1)
        self.nil = nn.Linear(_WIDTH, 1)
        self.similarity_scale = nn.Parameter(torch.tensor(1.0))
        self.company = nn.Linear(VECTOR_WIDTH, VECTOR_WIDTH, bias=False)
        self.company_weight = nn.Linear(_WIDTH, 1)
        nn.init.eye_(self.company.weight)
        for weight in self.company_weight.parameters():
            nn.init.zeros_(weight)

    def query(self, mentions: Tensor) -> tuple[Tensor, Tensor]:
        """The vector to compare with entities', and one that says which features matter here."""
        vector, context = self.mention(mentions).split([VECTOR_WIDTH, _WIDTH], 1)
        return functional.normalize(vector), context

    def forward(
        self, mentions: Tensor, entities: Tensor, prior: Tensor, batch: MentionBatch
    ) -> Tensor:
        """The prior's logits, with what the text adds to them."""
        owner, column = beside(mentions, batch.mention), beside(mentions, batch.column)
        vector, context = (part.index_select(0, owner) for part in self.query(mentions))
        candidates = entities.index_select(0, beside(mentions, batch.card))
        product = 16 * vector * candidates
        features = beside(mentions, np.hstack([batch.features, batch.overlap]))
        hidden = self.hidden(self.agreement(product) + self.features(features) + context)
        logits = self.candidate(hidden)[:, 0] + product.sum(1) * self.similarity_scale / 2
        nil = self.nil(group_maxima(hidden, owner, len(mentions)))[:, 0]
        alone = prior + option_table(nil, logits, batch)

        # A candidate also gains from being like what the nearby mentions seem to mean.
        chances = alone.detach().softmax(1)[owner, column, None]
        meant = candidates.new_zeros(len(mentions), VECTOR_WIDTH)
        meant = meant.index_add(0, owner, chances * candidates)
        start, end = batch.neighbours
        count = beside(meant, end - start)[:, None]
        others = (range_means(meant, start, end) * count - meant) / (count - 1).clamp(min=1).sqrt()
        likeness = 4 * (self.company(others).index_select(0, owner) * candidates).sum(1)
        return alone.index_put((owner, column), self.company_weight(hidden)[:, 0] * likeness, True)
