"""BERT's layers in torch, for training and for GPUs. `int8` has them for linking on a CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .backbone import Backbone


class Layer(nn.Module):
    def __init__(self, width: int, inner_width: int, heads: int, epsilon: float) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.attended = (
            nn.Linear(width, width) for _ in range(4)
        )
        self.attention_norm = nn.LayerNorm(width, epsilon)
        self.widen, self.narrow = nn.Linear(width, inner_width), nn.Linear(inner_width, width)
        self.norm = nn.LayerNorm(width, epsilon)
        self.dropout = nn.Dropout(0.1)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            linear(tokens).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for linear in (self.query, self.key, self.value)
        )
        if query.requires_grad and not query.is_cuda:  # the fused backward pass is slow on a CPU
            scores = query * query.shape[3] ** -0.5 @ key.mT
            mixed = (scores + mask.to(scores.dtype)).softmax(3) @ value
        else:
            mixed = functional.scaled_dot_product_attention(query, key, value, mask)
        attended = self.attended(mixed.transpose(1, 2).flatten(2))
        tokens = self.attention_norm(tokens + self.dropout(attended))
        return self.norm(tokens + self.dropout(self.narrow(functional.gelu(self.widen(tokens)))))


class Transformer(nn.Module):
    """The first `layers` layers of a backbone, without its word vectors."""

    def __init__(self, backbone: Backbone, layers: int) -> None:
        super().__init__()
        weights, self.first_position = backbone.weights, backbone.first_position
        inner_width, width = weights["layers.0.widen.weight"].shape
        self.positions = nn.Parameter(weights["positions"])
        self.token_types = nn.Parameter(weights["token_types"])
        with torch.device("meta"):  # random weights would only be thrown away
            self.norm = nn.LayerNorm(width, backbone.epsilon)
            self.layers = nn.ModuleList(
                Layer(width, inner_width, backbone.heads, backbone.epsilon) for _ in range(layers)
            )
        self.load_state_dict({key: weights[key].clone() for key in self.state_dict()}, assign=True)

    def embed(self, words: Tensor, positions: Tensor) -> Tensor:
        placed = functional.embedding(positions + self.first_position, self.positions)
        return self.norm(words + placed + self.token_types[0])

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """`mask` is added to the attention scores."""
        for layer in self.layers:
            tokens = layer(tokens, mask)
        return tokens
