"""Timing several ways of doing one thing, so that a busy machine slows them all alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

import numpy as np


def interleaved(ways: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, np.ndarray]:
    """Milliseconds for each repeat, after one round that is not counted."""
    times = {name: np.zeros(repeats + 1) for name in ways}
    for repeat in range(repeats + 1):
        for name, way in ways.items():
            started = time.perf_counter()
            way()
            times[name][repeat] = 1000 * (time.perf_counter() - started)
    return {name: own[1:] for name, own in times.items()}
