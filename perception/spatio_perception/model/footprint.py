"""Keeping the memory of a process that runs the model for hours from creeping up."""

from __future__ import annotations

import ctypes
import os

_KERNELS = "128"


def limit_kernel_caches() -> None:
    """Make oneDNN keep few compiled kernels. It must be called before the model first runs.

    A stream encodes another number of patches each time, and each new shape compiles new kernels.
    By default oneDNN and torch's wrapper of it keep 1,024 each, which takes hours to fill.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, _KERNELS)


def release_free_memory() -> None:
    """Return the gaps that arrays of changing sizes leave in glibc's heap to the system."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
