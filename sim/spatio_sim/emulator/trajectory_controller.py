"""ros2_control's joint trajectory controller, as far as whoever commands it can tell."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from scipy.interpolate import CubicHermiteSpline, make_interp_spline
from spatio_robot import SpatioError

LATENESS = (0.03, 0.05)  # seconds by which readings are late, at least and at most


class TrajectoryController:
    """An emulated joint trajectory controller, in which each trajectory replaces the last.

    Unless ``from_desired``, a trajectory starts from the measured state. ``speed`` is the share of
    real time at which it runs, as under a pendant's slider.
    """

    def __init__(
        self, joints: Sequence[str], start: np.ndarray, from_desired: bool, speed: float = 1.0
    ) -> None:
        self.joints, self.from_desired, self._speed = list(joints), from_desired, speed
        self._started_at = 0.0
        self._curve: Callable[[float], np.ndarray]
        self.hold(start)

    def hold(self, positions: np.ndarray) -> None:
        self._curve, self.ends_at = lambda _: positions, -np.inf

    def start(
        self,
        names: Sequence[str],
        points: Sequence[tuple[float, Sequence[float], Sequence[float]]],
        measured: tuple[np.ndarray, np.ndarray],
        now: float,
    ) -> None:
        """Start a trajectory, or raise ``SpatioError`` for one that the real controller drops.

        Each point is its seconds from now, its positions, and its velocities or none. ``measured``
        holds the joints' positions and velocities.
        """
        if sorted(names) != sorted(self.joints):
            raise SpatioError(f"The joints {', '.join(names)} are not the controller's.")
        if not points:
            raise SpatioError("The trajectory is empty.")
        times, positions, velocities = zip(*points, strict=True)
        if (np.diff([0, *times]) <= 0).any():
            raise SpatioError("The trajectory's times do not increase.")
        if any(velocities[-1]):
            raise SpatioError("The trajectory does not end at rest.")
        order = [names.index(joint) for joint in self.joints]
        position, velocity = measured
        if self.from_desired:
            position = self.sample(now)
            velocity = (position - self.sample(now - 1e-3)) / 1e-3
        knots = now + np.array([0, *times]) / self._speed
        values = np.vstack([position, np.array(positions)[:, order]])
        if all(len(one) for one in velocities):
            slopes = np.vstack([velocity, self._speed * np.array(velocities)[:, order]])
            self._curve = CubicHermiteSpline(knots, values, slopes)
        else:
            self._curve = make_interp_spline(knots, values, k=1)
        self._started_at, self.ends_at = now, float(knots[-1])

    def progress(self, now: float) -> float:
        """Return how many of the trajectory's own seconds have been run."""
        return (now - self._started_at) * self._speed

    def sample(self, now: float) -> np.ndarray:
        """Return the positions that the servos are sent to."""
        return np.array(self._curve(min(now, self.ends_at)))


class LateReadings:
    """Delays joint positions by a random 30 to 50 ms, as a real driver reports them."""

    def __init__(self) -> None:
        self._history: deque[tuple[float, np.ndarray]] = deque(maxlen=16)
        self._rng = np.random.default_rng(0)

    def report(self, positions: np.ndarray, now: float) -> np.ndarray:
        """Take note of the true positions, and return those of a moment ago."""
        self._history.append((now, positions))
        times, past = zip(*self._history, strict=True)
        then = now - self._rng.uniform(*LATENESS)
        return np.array([np.interp(then, times, joint) for joint in np.transpose(past)])
