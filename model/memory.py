"""Keeps Python's collector and glibc's allocator from slowing or swelling a long run."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_GLIBC = ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def release_freed_memory() -> None:
    """Cache entries land between a batch's large arrays, and glibc would keep the gaps."""
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)


@contextmanager
def rare_collections() -> Iterator[None]:
    """Imports and batches make many objects and few cycles, and each collection walks them all."""
    threshold, *others = gc.get_threshold()
    if not 0 < threshold < _OBJECTS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *others)
    try:
        yield
    finally:
        gc.set_threshold(threshold, *others)
