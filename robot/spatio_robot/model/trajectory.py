"""Smooth joint motion through waypoints."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator

from spatio_robot.drivers.arm import CONTROL_PERIOD

_PEAK_OVER_MEAN = 1.875  # speed of a minimum-jerk move


def smooth_path(waypoints: Sequence[np.ndarray], speed: float, at_least: float = 0.3) -> np.ndarray:
    """(T, joints) commands, one per control period, from rest to rest.

    The curve overshoots no waypoint in any joint. No joint exceeds ``speed`` (rad/s), and the move
    takes ``at_least`` so many seconds.
    """
    points = np.array(waypoints)
    lengths = np.abs(np.diff(points, axis=0)).max(axis=1) + 1e-9
    knots = np.concatenate([[0], lengths.cumsum()])
    curve = PchipInterpolator(knots / knots[-1], points)
    steepest = np.abs(curve(np.linspace(0, 1, 200), 1)).max()
    ticks = math.ceil(max(at_least, _PEAK_OVER_MEAN * steepest / speed) / CONTROL_PERIOD)
    time = np.arange(1, ticks + 1) / ticks
    return curve(time**3 * (10 - 15 * time + 6 * time**2))
