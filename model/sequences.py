"""Encoder inputs, assembled from runs of tokens in a shared pool."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .ragged import ranges
from .tokens import Passages

SHARED = 0  # the group that sees, and is seen by, every other
NO_OUTPUT = -1
WINDOW_TOKENS = 96
WINDOW_MARGIN = 16


@dataclass(frozen=True)
class Sequences:
    """Sequences end to end. Tokens of two different groups don't attend to each other."""

    lengths: np.ndarray
    ids: np.ndarray
    roles: np.ndarray
    positions: np.ndarray
    groups: np.ndarray
    outputs: np.ndarray  # what each token's vector is wanted for, or NO_OUTPUT


class SequenceBuilder:
    """Notes runs as plain integers, and copies all their tokens in one step."""

    def __init__(self, ids: np.ndarray, roles: np.ndarray) -> None:
        self._ids, self._roles = ids, roles
        self._runs: list[int] = []
        self._lengths: list[int] = []
        self.position = 0

    def begin(self) -> None:
        self._lengths.append(0)
        self.position = 0

    def add(
        self, start: int, length: int, mark: int = 0, group: int = SHARED, output: int = NO_OUTPUT
    ) -> None:
        self._runs += (start, length, self.position, mark, group, output)
        self._lengths[-1] += length
        self.position += length

    def build(self) -> Sequences:
        starts, lengths, positions, marks, groups, outputs = np.reshape(self._runs, (-1, 6)).T
        tokens = ranges(starts, lengths)
        return Sequences(
            np.array(self._lengths),
            self._ids[tokens],
            self._roles[tokens] + marks.repeat(lengths),
            ranges(positions, lengths),
            groups.repeat(lengths),
            outputs.repeat(lengths),
        )


def windows(passages: Passages, special_ids: np.ndarray) -> Sequences:
    """Each token is an output once. Long texts are read through overlapping windows."""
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
    return builder.build()
