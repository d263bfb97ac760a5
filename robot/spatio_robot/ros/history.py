"""The last few seconds of a reading, for finding its value at a picture's time."""

from __future__ import annotations

import bisect
import threading
from collections import deque
from collections.abc import Sequence

import numpy as np

from spatio_robot.errors import SpatioError

# Seconds. Readings are thinned to two in each such span, so the kept ones cover 2.5 s or more.
_SPACING, _KEPT = 0.02, 256
_LONGEST_GAP = 0.5  # seconds between two readings, past which nothing is known between them
_RESTART = 1.0  # seconds by which a stamp goes back when its clock has started again
_SAME_STAMP = 1e-6


class NoReadingError(SpatioError):
    """A value is not known at the time that was asked for."""


class History:
    """A buffer of stamped readings, which one thread may add to while another reads.

    ``name`` is what errors call the readings.
    """

    def __init__(self, name: str) -> None:
        self._name, self._lock = name, threading.Lock()
        self._readings: deque[tuple[float, Sequence[float]]] = deque(maxlen=_KEPT)

    def add(self, stamp: float, values: Sequence[float]) -> None:
        with self._lock:
            readings = self._readings
            if readings and stamp < readings[-1][0] - _RESTART:
                readings.clear()
            if readings and stamp <= readings[-1][0]:
                return
            if len(readings) > 1 and stamp - readings[-2][0] < _SPACING:
                readings.pop()
            readings.append((stamp, values))

    def at(self, stamp: float) -> np.ndarray:
        """Return the values at ``stamp``, interpolated between readings but never extrapolated."""
        with self._lock:
            readings = list(self._readings)
        after = bisect.bisect_left(readings, stamp - _SAME_STAMP, key=lambda reading: reading[0])
        if after == len(readings):
            raise NoReadingError(f"{self._name} is stale: it ends before the picture's stamp.")
        end, last = readings[after]
        if end - stamp <= _SAME_STAMP:
            return np.array(last)
        if after == 0:
            raise NoReadingError(f"{self._name} does not reach back to the picture's stamp.")
        start, first = readings[after - 1]
        if end - start > _LONGEST_GAP:
            raise NoReadingError(f"{self._name} has a gap at the picture's stamp.")
        return first + np.subtract(last, first) * (stamp - start) / (end - start)
