"""Timing a path through joint waypoints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from ruckig import InputParameter, Ruckig, Trajectory

from spatio_robot.model.arm import CONTROL_PERIOD

_RAMP = 0.25  # the least seconds in which a move gets up to speed
_JERK_RAMP = 0.1  # seconds in which it gets up to its acceleration
_JOLT = 0.45  # rad/s by which a joint's speed may jump at a corner. At a sharper one, it stops.


def smooth_path(
    waypoints: Sequence[np.ndarray] | np.ndarray,
    speed: ArrayLike,
    at_least: float = 0.3,
    acceleration: ArrayLike = np.inf,
) -> np.ndarray:
    """Return (T, joints) commands, one per control period, from rest to rest.

    They keep to the straight lines between the waypoints, which is what planners check. ``speed``
    and ``acceleration`` are limits for all joints or for each, and the move takes ``at_least`` so
    many seconds.
    """
    points = np.array(waypoints, dtype=float)
    # Distance along the path is measured in the seconds that it takes at full speed.
    lengths = (np.abs(np.diff(points, axis=0)) / speed).max(axis=1)
    points, lengths = points[np.append(True, lengths > 1e-9)], lengths[lengths > 1e-9]
    if not len(lengths):
        return np.tile(waypoints[-1], (math.ceil(max(at_least / CONTROL_PERIOD, 1)), 1))
    knots = np.append(0, lengths.cumsum())
    jolts = np.abs(np.diff(np.diff(points, axis=0) / lengths[:, None], axis=0)).max(1, initial=0)
    stops = knots[np.concatenate([[True], jolts > _JOLT, [True]])]
    ramp = max(_RAMP, float(np.max(np.divide(speed, acceleration))))
    along = np.concatenate(
        [
            start + _profile(end - start, ramp, at_least * (end - start) / knots[-1])
            for start, end in pairwise(stops)
        ]
    )
    return np.column_stack([np.interp(along, knots, joint) for joint in points.T])


def _profile(length: float, ramp: float, at_least: float) -> np.ndarray:
    """Return the distance at each control period of a jerk-limited move whose top speed is 1."""
    move, trajectory = InputParameter(1), Trajectory(1)
    move.current_position, move.target_position = [0.0], [length]
    move.max_velocity = [min(1.0, length / max(at_least - _RAMP, at_least / 2, 1e-9))]
    move.max_acceleration, move.max_jerk = [1 / ramp], [1 / ramp / _JERK_RAMP]
    Ruckig(1).calculate(move, trajectory)
    ticks = math.ceil(max(trajectory.duration, at_least) / CONTROL_PERIOD)
    times = np.linspace(0, trajectory.duration, ticks + 1)[1:]
    return np.array([trajectory.at_time(time)[0][0] for time in times])
