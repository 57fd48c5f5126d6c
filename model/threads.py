"""Runs two batches at once, so that one's look-ups overlap the other's time in the encoder."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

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
def one_torch_thread() -> Iterator[None]:
    """Torch's idle threads spin, on the cores that the int8 encoder needs."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
