"""Managing the memory of a process that loads the model, and may run it for hours."""

from __future__ import annotations

import ctypes
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_KERNELS = "128"


def limit_kernel_caches() -> None:
    """Make oneDNN keep few compiled kernels. It must be called before the model first runs.

    A stream encodes another number of patches each time, and each new shape compiles new kernels.
    By default oneDNN and torch's wrapper of it keep 1,024 each, which takes hours to fill.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, _KERNELS)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause Python's garbage collector. Importing torch and transformers would run it for seconds."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def release_free_memory() -> None:
    """Return the gaps that arrays of changing sizes leave in glibc's heap to the system."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
