"""The one shared encoder: a Hugging Face backbone, run on tables of tokens."""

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
from .ragged import beside, row_starts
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
        lengths, on_cpu = sequences.lengths, not self.word_vectors.is_cuda
        owners = np.arange(len(lengths)).repeat(lengths)
        vectors, tokens = [], []
        for index in [_packed(lengths)] if self.training and on_cpu else _padded(lengths, on_cpu):
            real = index != _PADDING
            fields = [sequences.ids, sequences.roles, sequences.positions, sequences.groups]
            inputs = [*(field[index] for field in fields), np.where(real, owners[index], _PADDING)]
            hidden = self._encode(*beside(self.word_vectors, np.stack(inputs)))
            wanted = np.flatnonzero(real & (sequences.outputs[index] != NO_OUTPUT))
            vectors.append(hidden.flatten(0, 1).index_select(0, beside(hidden, wanted)))
            tokens.append(index.ravel()[wanted])
        order = beside(self.word_vectors, np.concatenate(tokens).argsort())
        return torch.cat(vectors).index_select(0, order).float()

    def _encode(
        self, ids: Tensor, roles: Tensor, positions: Tensor, groups: Tensor, owners: Tensor
    ) -> Tensor:
        asking, seen = groups[:, None, :, None], groups[:, None, None, :]
        visible = (seen == SHARED) | (seen == asking) | (asking == SHARED)
        visible &= owners[:, None, :, None] == owners[:, None, None, :]
        with ExitStack() as stack:
            if ids.is_cuda:
                half = torch.bfloat16 if self.training else torch.float16
                stack.enter_context(torch.autocast("cuda", half))
                # cuDNN's attention would compile a plan for every new shape.
                stack.enter_context(sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]))
            stack.enter_context(quick_cpu_training(self))
            return self.backbone(
                inputs_embeds=self.word_vectors[ids] + self.roles(roles),
                position_ids=positions + self._first_position,
                attention_mask=torch.where(visible, 0.0, -torch.inf),
            ).last_hidden_state


def quick_cpu_training(module: nn.Module) -> torch.autocast:
    """bf16, where the processor has it."""
    quick = module.training and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=quick)


def _padded(lengths: np.ndarray, on_cpu: bool) -> Iterator[np.ndarray]:
    """Tables of tokens, a sequence a row. Each is padded by its own length, never by its batch."""
    step, batch_tokens = 2 ** np.maximum(1, np.log2(lengths).astype(int) - 2), CACHE_SIZED_BATCH
    if not on_cpu:
        step, batch_tokens = 64, LARGE_BATCH
    starts, padded = row_starts(lengths), -(-lengths // step) * step
    for length in np.unique(padded).tolist():
        rows, places = np.flatnonzero(padded == length), np.arange(length)
        for batch in np.array_split(rows, math.ceil(len(rows) / (batch_tokens // length))):
            yield np.where(places < lengths[batch, None], starts[batch, None] + places, _PADDING)


def _packed(lengths: np.ndarray) -> np.ndarray:
    """One table, with several sequences a row: in training, each pass has a high fixed cost."""
    width, starts = 16 * math.ceil(lengths.max() / 16), row_starts(lengths)
    table, used = np.full((len(lengths), width), _PADDING), np.zeros(len(lengths), int)
    for sequence in np.argsort(-lengths, kind="stable").tolist():
        length = int(lengths[sequence])
        row = (used + length <= width).argmax()
        table[row, used[row] : used[row] + length] = starts[sequence] + np.arange(length)
        used[row] += length
    return table[used > 0]
