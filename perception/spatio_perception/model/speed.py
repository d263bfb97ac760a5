"""Faster float32 arithmetic, for the work that does not need their last digits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import torch


@cache
def _default_is_fastest() -> bool:
    """Torch's default is MKL, which is a third faster than oneDNN on Intel's own processors."""
    processors = Path("/proc/cpuinfo")
    is_intel = processors.exists() and "GenuineIntel" in processors.read_text()
    return is_intel and not torch.cuda.is_available()


@contextmanager
def fast_products() -> Iterator[None]:
    """Lets torch use oneDNN, which is twice as fast as its default on AMD, and TF32 on a GPU."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(before if _default_is_fastest() else "medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


@contextmanager
def no_denormals() -> Iterator[None]:
    """Gradients hold many vanishing numbers, each of which stalls an Intel CPU."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
