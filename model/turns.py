"""The arithmetic of M3's global model: the order of turns, the gate and rear fusion."""

import numpy as np
import torch
from torch import Tensor, nn


def clarity(probabilities: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """Eq. 8: the widest gap between two options of each mention. The clearest goes first."""
    return probabilities.max(1) - np.where(offered, probabilities, 1).min(1)


def rounds(mentions: np.ndarray, text: np.ndarray, clarities: np.ndarray) -> list[np.ndarray]:
    """Round `t` holds the `t`-th clearest of `mentions` in every text: they run together."""
    # Rounded, so that noise in the last bits can't reorder two equal mentions.
    ordered = mentions[np.lexsort((-clarities[mentions].round(3), text[mentions]))]
    turn = np.arange(len(ordered)) - np.searchsorted(text[ordered], text[ordered])
    by_turn = ordered[np.argsort(turn, kind="stable")]
    return np.split(by_turn, np.bincount(turn).cumsum())[:-1]


def rear_fusion(local: np.ndarray, global_: np.ndarray, local_share: float) -> np.ndarray:
    """Eq. 16."""
    return local_share * local + (1 - local_share) * global_


class HistoryGate(nn.Module):
    """Eq. 10–13: how much of the history each option inherits."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.w_u = nn.Linear(2 * width, width, bias=False)
        self.w_f = nn.Linear(2 * width, width, bias=False)
        self.w_i = nn.Linear(width, width, bias=False)
        self.w_h = nn.Linear(width, width, bias=False)
        _start_by_passing_through(self.w_f.weight)

    def forward(self, option: Tensor, history: Tensor) -> Tensor:
        history = history.expand_as(option)
        relevance = torch.sigmoid(self.w_u(torch.cat([option, history], -1)))
        fused = torch.tanh(self.w_f(torch.cat([relevance * history, option], -1)))
        gate = torch.sigmoid(self.w_i(option) + self.w_h(history))
        return gate * fused + (1 - gate) * history


class ConcatenatedHistory(nn.Module):
    """Table 3's first stand-in for the gate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Linear(2 * width, width, bias=False)
        _start_by_passing_through(self.mix.weight)

    def forward(self, option: Tensor, history: Tensor) -> Tensor:
        # Halved, so that the global head starts on the scale that the gate gives it.
        return torch.tanh(self.mix(torch.cat([history.expand_as(option), option], -1))) / 2


class RecurrentHistory(nn.Module):
    """Table 3's second stand-in for the gate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.cell = nn.GRUCell(width, width)
        _start_by_passing_through(self.cell.weight_ih[-width:])

    def forward(self, option: Tensor, history: Tensor) -> Tensor:
        pair = (each.flatten(0, -2) for each in (option, history.expand_as(option)))
        return self.cell(*pair).view_as(option)


GATES = {"gate": HistoryGate, "concatenation": ConcatenatedHistory, "gru": RecurrentHistory}


@torch.no_grad()
def _start_by_passing_through(weight: Tensor) -> None:
    """The option, which is the last of the inputs, comes out much as the local reader left it."""
    width = len(weight)
    weight.mul_(0.1)[:, -width:] += torch.eye(width)
