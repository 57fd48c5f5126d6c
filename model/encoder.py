"""The encoder that every head shares: a transformer, run on tables of tokens."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from .adapter import Adapter
from .backbone import Backbone
from .ragged import MASKED, beside, row_starts
from .sequences import NO_OUTPUT, SHARED, Sequences
from .tokens import MARKED
from .transformer import Transformer

CACHE_SIZED_TABLE, GPU_TABLE = 384, 65_536  # in tokens
_PADDING = -1

Table = tuple[Tensor, Tensor]  # rows of token vectors, and their attention masks


class Encoder(nn.Module):
    def __init__(self, backbone: Backbone, layers: int, adapter_rank: int = 0) -> None:
        super().__init__()
        self.transformer = Transformer(backbone, layers)
        self.adapter = Adapter(self.transformer, adapter_rank) if adapter_rank else None
        self.roles = nn.Parameter(torch.zeros(2 * MARKED, self.transformer.positions.shape[1]))
        self.run: Callable[[Iterable[Table]], Iterable[Tensor]] = self._run_in_torch

    def forward(self, sequences: Sequences, word_vectors: Tensor) -> Tensor:
        """The vectors of the tokens that have an output, in their order."""
        lengths, on_cpu = sequences.lengths, not word_vectors.is_cuda
        packed = self.training and on_cpu
        indexes = [_packed(lengths)] if packed else list(_padded(lengths, on_cpu))
        owners = np.arange(len(lengths)).repeat(lengths)
        fields = [sequences.ids, sequences.roles, sequences.positions, sequences.groups, owners]
        # `_PADDING` points at this last column: a token of no sequence.
        fields = np.column_stack([np.stack(fields), [0, 0, 0, SHARED, -1]])
        hidden = self.run(
            self._table(word_vectors, *beside(word_vectors, fields[:, index])) for index in indexes
        )
        tokens = np.concatenate([index.ravel() for index in indexes])
        wanted = np.flatnonzero(np.append(sequences.outputs, NO_OUTPUT)[tokens] != NO_OUTPUT)
        order = beside(word_vectors, wanted[tokens[wanted].argsort()])
        return torch.cat([each.flatten(0, 1) for each in hidden]).index_select(0, order).float()

    def _table(
        self,
        word_vectors: Tensor,
        ids: Tensor,
        roles: Tensor,
        positions: Tensor,
        groups: Tensor,
        owners: Tensor,
    ) -> Table:
        words = functional.embedding(ids, word_vectors) + functional.embedding(roles, self.roles)
        asking, seen = groups[:, None, :, None], groups[:, None, None, :]
        visible = (seen == SHARED) | (seen == asking) | (asking == SHARED)
        visible &= owners[:, None, :, None] == owners[:, None, None, :]
        return self.transformer.embed(words, positions), torch.where(visible, 0.0, MASKED)

    def _run_in_torch(self, tables: Iterable[Table]) -> list[Tensor]:
        with ExitStack() as stack:
            if self.roles.is_cuda:
                half = torch.bfloat16 if self.training else torch.float16
                stack.enter_context(torch.autocast("cuda", half))
                # cuDNN's attention would compile a plan for every new shape.
                stack.enter_context(sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]))
            stack.enter_context(quick_cpu_training(self))
            return [self.transformer(*table) for table in tables]


def quick_cpu_training(module: nn.Module) -> torch.autocast:
    """bf16, where the processor has it."""
    quick = module.training and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=quick)


def _padded(lengths: np.ndarray, on_cpu: bool) -> Iterator[np.ndarray]:
    """Tables of tokens, a sequence a row. Each is padded by its own length, never by its batch."""
    step, tokens = 2 ** np.maximum(0, np.log2(lengths).astype(int) - 3), CACHE_SIZED_TABLE
    if not on_cpu:
        step, tokens = 16, GPU_TABLE
    starts, padded = row_starts(lengths), -(-lengths // step) * step
    for length in np.unique(padded).tolist():
        rows, places = np.flatnonzero(padded == length), np.arange(length)
        for some in np.array_split(rows, math.ceil(len(rows) / max(1, tokens // length))):
            yield np.where(places < lengths[some, None], starts[some, None] + places, _PADDING)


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
