"""How the model uses the processor."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_FEW_ROWS = 64
_NICENESS = 10


@cache
def _default_is_fastest() -> bool:
    """Torch's default is MKL, which is a third faster than oneDNN on Intel's own processors."""
    processors = Path("/proc/cpuinfo")
    is_intel = processors.exists() and "GenuineIntel" in processors.read_text()
    return is_intel and not torch.cuda.is_available()


def has_fast_bfloat16(device: torch.device) -> bool:
    """Return whether the device has instructions for it. Others, such as GPUs before Ampere, emulate it slowly."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def fast_products() -> Iterator[None]:
    """Lets torch use oneDNN, which is twice as fast as its default on AMD, and TF32 on a GPU.

    A host program that has chosen with torch's newer ``fp32_precision`` keeps its choice.
    """
    with ExitStack() as restore:
        # torch raises this if the older setting is read after the newer one was made.
        with suppress(RuntimeError):
            before = torch.get_float32_matmul_precision()
            # The older setter overwrites the newer settings too. They came with torch 2.9.
            for backend in (torch.backends.cuda, torch.backends.mkldnn):
                matmul: Any = getattr(backend, "matmul", None)
                if hasattr(matmul, "fp32_precision"):
                    restore.callback(setattr, matmul, "fp32_precision", matmul.fp32_precision)
            restore.callback(torch.set_float32_matmul_precision, before)
            torch.set_float32_matmul_precision(before if _default_is_fastest() else "medium")
        yield


class _WeightsFirst(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        if function is functional.linear and len(arguments) == 3 and arguments[2] is not None:
            rows, weight, bias = arguments
            product = torch.addmm(bias[:, None], weight, rows.flatten(0, -2).T)
            return product.T.contiguous().view(*rows.shape[:-1], -1)
        return function(*arguments, **(options or {}))


def few_rows(count: int) -> AbstractContextManager[Any]:
    """For linear layers on so many rows. On few, MKL is a third faster with the weights on the left."""
    return _WeightsFirst() if count < _FEW_ROWS and _default_is_fastest() else nullcontext()


def give_way_to_control(threads: int = 0) -> None:
    """For the thread that runs the model beside a control loop. By default it leaves one core free."""
    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), max(os.nice(0), _NICENESS))
    torch.set_num_threads(threads if threads > 0 else max(1, len(os.sched_getaffinity(0)) - 1))


@contextmanager
def no_denormals() -> Iterator[None]:
    """Gradients hold many vanishing numbers, each of which stalls an Intel CPU."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
