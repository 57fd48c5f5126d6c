"""The transformer and the heads' large matrices in int8, on ONNX Runtime, for linking on a CPU.

Scales are fixed, from the largest inputs seen after training: scales taken over a batch would tie
a text to its neighbours.
"""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .encoder import Table
from .onnx_graph import RUNTIME_OPS, Graph
from .precision import quantise_rows
from .transformer import Transformer

Peaks = Mapping[nn.Module, Tensor]  # of each input channel of a linear layer

SMOOTHING = 0.85
# Without VNNI, x86 overflows on unsigned times signed bytes. Two unsigned ones are exact.
SIGNED_WEIGHTS = any(map(torch.cpu.get_capabilities().get, ("avx512_vnni", "avx_vnni")))


class _Coding(NamedTuple):
    zero: int  # the byte that stands for it
    least_peak: float


_SIGNED = _Coding(128, 0.1)
_AFTER_GELU = _Coding(32, 1.2)  # which leaves room down to -0.17, its lowest value


class Int8Transformer:
    """One call runs every layer, without Python's lock, so tables run side by side."""

    def __init__(self, transformer: Transformer, peaks: Peaks, threads: int) -> None:
        graph, tokens = Graph("tokens", "mask"), "tokens"
        for layer in transformer.layers:
            tokens = _layer(graph, layer, tokens, peaks)
        self._session, self._threads = graph.session(tokens), threads

    def __call__(self, tables: Iterable[Table]) -> list[Tensor]:
        feeds = ({"tokens": tokens.numpy(), "mask": mask.numpy()} for tokens, mask in tables)
        with ThreadPoolExecutor(self._threads) as pool:
            outputs: list[Any] = list(pool.map(lambda feed: self._session.run(None, feed), feeds))
        return [torch.from_numpy(hidden) for [hidden] in outputs]


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, peaks: Peaks) -> None:
        super().__init__()
        graph = Graph("rows")
        self._session = graph.session(*_linears(graph, "rows", peaks, [linear]))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.from_numpy(*self._session.run(None, {"rows": rows.numpy()}))


def _layer(graph: Graph, layer: Any, tokens: str, peaks: Peaks) -> str:
    """As `Layer.forward`."""

    def add_and_normalise(norm: nn.LayerNorm, tokens: str, change: str) -> str:
        total = graph("Add", change, tokens)
        return graph("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)

    asked = _linears(graph, tokens, peaks, [layer.query, layer.key, layer.value])
    mixed = graph(
        "MultiHeadAttention", *asked, "", "", "mask", domain=RUNTIME_OPS, num_heads=layer.heads
    )
    [attended] = _linears(graph, mixed, peaks, [layer.attended])
    tokens = add_and_normalise(layer.attention_norm, tokens, attended)
    [wide] = _linears(graph, tokens, peaks, [layer.widen])
    [narrow] = _linears(graph, graph("Gelu", wide), peaks, [layer.narrow], _AFTER_GELU)
    return add_and_normalise(layer.norm, tokens, narrow)


def _linears(
    graph: Graph, rows: str, peaks: Peaks, linears: Sequence[nn.Linear], coding: _Coding = _SIGNED
) -> list[str]:
    """Of one input. As in SmoothQuant, loud channels pass most of their range to the weights."""
    largest = peaks[linears[0]].clamp(min=coding.least_peak)
    steps = largest**SMOOTHING
    steps *= (largest / steps).max() / (255 - coding.zero)
    one, zero = np.float32(1), np.uint8(coding.zero)
    values = graph("QuantizeLinear", graph("Mul", rows, 1 / steps), one, zero)
    outputs = []
    for linear in linears:
        matrix, scales = quantise_rows(linear.weight.detach() * steps)
        matrix, matrix_zero = matrix.T.contiguous(), ""
        if not SIGNED_WEIGHTS:
            matrix, matrix_zero = matrix.view(torch.uint8) ^ 128, np.uint8(128)
        operands = values, matrix, one, scales[:, 0], zero, matrix_zero, linear.bias
        outputs.append(graph("MatMulIntegerToFloat", *operands, domain=RUNTIME_OPS))
    return outputs
