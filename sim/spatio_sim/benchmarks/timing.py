"""Timing several ways of doing one thing, so that a busy machine slows them all alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from spatio_sim.benchmarks.statistics import bootstrap_interval

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
_ENOUGH = 5  # samples for an interval


def timed(work: Callable[[], T], device: torch.device) -> tuple[T, float]:
    """Return the work's result, and its milliseconds. A GPU is waited for."""
    started = time.perf_counter()
    result = work()
    if device.type == "cuda":
        import torch

        torch.cuda.synchronize(device)
    return result, 1000 * (time.perf_counter() - started)


def interleaved(ways: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, np.ndarray]:
    """Time each function in turn, and return its milliseconds in each repeat.

    A first warm-up round is not counted.
    """
    times = {name: np.zeros(repeats + 1) for name in ways}
    for repeat in range(repeats + 1):
        for name, way in ways.items():
            started = time.perf_counter()
            way()
            times[name][repeat] = 1000 * (time.perf_counter() - started)
    return {name: own[1:] for name, own in times.items()}


def _interval(times: Sequence[float]) -> list[float] | None:
    return bootstrap_interval(times, np.mean) if len(times) >= _ENOUGH else None


def speed_row(
    name: str, ours: Sequence[float], baseline: Sequence[float], unit: str, baseline_name: str
) -> dict[str, Any]:
    """Return a result row that compares two sets of times by their means."""
    return {
        "name": name,
        "ours": float(np.mean(ours)),
        "baseline": float(np.mean(baseline)),
        "unit": unit,
        "higher_is_better": False,
        "baseline_name": baseline_name,
        "speedup": float(np.mean(baseline) / np.mean(ours)),
        "interval": _interval(ours),
        "baseline_interval": _interval(baseline),
    }
