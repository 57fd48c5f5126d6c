"""A low-rank adapter (LoRA): a few megabytes in place of a change to every backbone weight."""

from functools import partial

import torch
from torch import Tensor, nn


class Adapter(nn.Module):
    """Freezes the backbone's matrices, and adds a trained low-rank term to each linear layer."""

    def __init__(self, backbone: nn.Module, rank: int) -> None:
        super().__init__()
        for weight in backbone.parameters():
            weight.requires_grad_(weight.dim() == 1)
        self._linears = [each for each in backbone.modules() if isinstance(each, nn.Linear)]
        self.down = nn.ModuleList(nn.Linear(x.in_features, rank, False) for x in self._linears)
        self.up = nn.ModuleList(nn.Linear(rank, x.out_features, False) for x in self._linears)
        for weight in self.up.parameters():
            nn.init.zeros_(weight)
        self._hooks = [
            linear.register_forward_hook(partial(self._add_term, number))
            for number, linear in enumerate(self._linears)
        ]

    @torch.no_grad()
    def merge(self) -> None:
        """Folds the terms into the backbone, where they cost nothing. Training ends here."""
        terms = zip(self.down.parameters(), self.up.parameters(), strict=True)
        for linear, hook, (down, up) in zip(self._linears, self._hooks, terms, strict=False):
            linear.weight += up @ down
            hook.remove()
        self._linears, self._hooks = [], []

    def _add_term(self, number: int, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output + self.up[number](self.down[number](inputs[0]))
