"""Runs two batches at once, so that one's look-ups overlap the other's time in the encoder."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from .requests import Request, batch_size, in_batches

BATCHES_AT_ONCE = 2  # more would only queue for Python's lock
SMALLEST_SHARED_BATCH = 4000  # in characters

T = TypeVar("T")


def in_overlapping_batches(
    step: Callable[[Sequence[Request]], list[T]],
    requests: Sequence[Request],
    threads: int,
    largest: int,
) -> list[T]:
    """`step`'s result for each request, in order. `largest` is the size of a batch."""
    total = batch_size(requests)
    count = BATCHES_AT_ONCE * (1 + total // (BATCHES_AT_ONCE * largest))
    batches = list(in_batches(requests, max(SMALLEST_SHARED_BATCH, 1 + total // count)))
    if threads == 1 or len(batches) == 1:
        return [result for batch in batches for result in step(batch)]
    with ThreadPoolExecutor(BATCHES_AT_ONCE) as pool:
        return [result for results in pool.map(step, batches) for result in results]


@contextmanager
def torch_beside_int8() -> Iterator[None]:
    """One thread, as idle ones spin on the cores that the encoder needs.

    And no oneDNN, which would compile and keep a kernel for every new size of batch.
    """
    before = torch.get_num_threads(), torch.backends.mkldnn.enabled
    _set_torch(1, False)
    try:
        yield
    finally:
        _set_torch(*before)


def _set_torch(threads: int, onednn: Any) -> None:
    torch.set_num_threads(threads)
    torch.backends.mkldnn.enabled = onednn
