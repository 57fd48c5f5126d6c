"""Undoes the allocator setting that Dask gives its workers."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # as in glibc's malloc.h
_LARGEST_REUSED_BYTES = 32 << 20  # where glibc's own tuning stops


def reuse_freed_memory() -> None:
    """Under Dask's setting each tensor takes fresh pages, which more than halves linking speed."""
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == "65536" and platform.libc_ver()[0] == "glibc":
        glibc = ctypes.CDLL("libc.so.6")
        glibc.mallopt(_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
        glibc.mallopt(_TRIM_THRESHOLD, 2 * _LARGEST_REUSED_BYTES)
