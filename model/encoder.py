"""The one shared encoder: a Hugging Face backbone, run on batches of equal length."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from .adapter import Adapter
from .ragged import beside, ranges, row_starts
from .sequences import NO_OUTPUT, SHARED, SequenceBuilder, Sequences
from .tokens import MARKED, Passages

WINDOW_TOKENS = 96
WINDOW_MARGIN = 16
CACHE_SIZED_BATCH, LARGE_BATCH = 1024, 65_536  # in tokens
_PADDING = -1


class Encoder(nn.Module):
    def __init__(self, backbone: Any, adapter_rank: int = 0) -> None:
        super().__init__()
        self.backbone = backbone
        self.width: int = backbone.config.hidden_size
        self.adapter = Adapter(backbone, adapter_rank) if adapter_rank else None
        # Frozen: they are half of a small backbone, and rare words keep their meaning.
        self.word_vectors.requires_grad_(False)
        self.roles = nn.Embedding(2 * MARKED, self.word_vectors.shape[1])
        nn.init.zeros_(self.roles.weight)
        # RoBERTa counts positions from just after its padding index.
        self._first_position = getattr(backbone.embeddings, "padding_idx", -1) + 1

    @property
    def word_vectors(self) -> Tensor:
        return self.backbone.get_input_embeddings().weight

    def read_passages(self, passages: Passages, special_ids: np.ndarray) -> Tensor:
        """A vector for each token. Long texts are read through overlapping windows."""
        cls, sep = len(passages.ids), len(passages.ids) + 1
        builder = SequenceBuilder(
            np.append(passages.ids, special_ids), np.append(passages.roles, 0 * special_ids)
        )
        for first, last in pairwise(passages.token_bounds.tolist()):
            for start in range(first, max(last, first + 1), WINDOW_TOKENS):
                end = min(start + WINDOW_TOKENS, last)
                before = min(WINDOW_MARGIN, start - first)
                builder.begin()
                builder.add(cls, 1)
                builder.add(start - before, before)
                builder.add(start, end - start, output=0)
                builder.add(end, min(WINDOW_MARGIN, last - end))
                builder.add(sep, 1)
        return self(builder.build())

    def forward(self, sequences: Sequences) -> Tensor:
        """The vectors of the tokens that have an output, in their order."""
        starts = row_starts(sequences.lengths)
        vectors, tokens = [], []
        for rows, padded_length in self._batches(sequences.lengths):
            lengths = sequences.lengths[rows]
            real = np.arange(padded_length) < lengths[:, None]
            index = np.zeros(real.shape, int)
            index[real] = ranges(starts[rows], lengths)
            groups = np.where(real, sequences.groups[index], _PADDING)
            fields = [sequences.ids[index], sequences.roles[index], sequences.positions[index]]
            hidden = self._encode(*beside(self.word_vectors, np.stack([*fields, groups])))
            wanted = np.flatnonzero(real & (sequences.outputs[index] != NO_OUTPUT))
            vectors.append(hidden.flatten(0, 1).index_select(0, beside(hidden, wanted)))
            tokens.append(index.ravel()[wanted])
        order = beside(self.word_vectors, np.concatenate(tokens).argsort())
        return torch.cat(vectors).index_select(0, order).float()

    def _batches(self, lengths: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
        """A sequence is padded by its own length alone, so that its batch can't change it."""
        step, batch_tokens = 2 ** np.maximum(1, np.log2(lengths).astype(int) - 2), CACHE_SIZED_BATCH
        if self.word_vectors.is_cuda:
            step, batch_tokens = 64, LARGE_BATCH
        elif self.training:  # each batch's gradients cost a pass over all the weights
            step, batch_tokens = np.maximum(16, 2 * step), LARGE_BATCH
        padded = -(-lengths // step) * step
        for length in np.unique(padded).tolist():
            rows = np.flatnonzero(padded == length)
            for batch in np.array_split(rows, math.ceil(len(rows) / (batch_tokens // length))):
                yield batch, length

    def _encode(self, ids: Tensor, roles: Tensor, positions: Tensor, groups: Tensor) -> Tensor:
        asking, seen = groups[:, None, :, None], groups[:, None, None, :]
        visible = (seen == SHARED) | (seen == asking) | ((asking == SHARED) & (seen != _PADDING))
        with ExitStack() as stack:
            if ids.is_cuda:
                half = torch.bfloat16 if self.training else torch.float16
                stack.enter_context(torch.autocast("cuda", half))
                # cuDNN's attention would compile a plan for every new shape.
                stack.enter_context(sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]))
            elif self.training and torch.cpu.get_capabilities().get("avx512_bf16"):
                stack.enter_context(torch.autocast("cpu", torch.bfloat16))
            return self.backbone(
                inputs_embeds=self.word_vectors[ids] + self.roles(roles),
                position_ids=positions + self._first_position,
                attention_mask=torch.where(visible, 0.0, -torch.inf),
            ).last_hidden_state
