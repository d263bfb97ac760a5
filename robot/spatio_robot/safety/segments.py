"""A whole motion that the guard has admitted in advance, for a controller that runs it alone."""

from __future__ import annotations

import copy
from dataclasses import dataclass

import numpy as np

from spatio_robot.errors import UnsafeCommandError
from spatio_robot.model.arm import CONTROL_PERIOD
from spatio_robot.safety.guard import Guard

MAX_POINTS = 1800  # a minute
_ARRIVED = 1e-6
_LEAD_IN_SPEED = 0.25  # the least rad/s from where the arm is read to where it was last sent
_HOLD_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Segment:
    """Joint positions, one control period apart, that end at rest.

    The first is reached ``lead`` seconds after the segment starts.
    """

    positions: np.ndarray  # (T, joints)
    lead: float

    @classmethod
    def admitted(cls, guard: Guard, path: np.ndarray, measured: np.ndarray) -> Segment:
        """Return what the guard would send for (T, joints) targets. The guard is left as it was.

        Raises ``UnsafeCommandError`` if it would refuse any of them.
        """
        if not 0 < len(path) <= MAX_POINTS:
            raise UnsafeCommandError(f"A segment has 1 to {MAX_POINTS} points, not {len(path)}.")
        trial = copy.copy(guard)
        commands = [guard.last] * guard.at_rest + [trial.admit(target) for target in path]
        end = path[-1].clip(*trial.bounds)
        while np.abs(trial.last - end).max() > _ARRIVED and len(commands) < 2 * MAX_POINTS:
            commands.append(trial.admit(end))
        return cls._led_in([*commands, *_braking(trial)], guard, measured)

    @classmethod
    def stopping(cls, guard: Guard, measured: np.ndarray) -> Segment:
        """Return the quickest way to a standstill. The guard is left as it was."""
        if guard.at_rest:
            return cls(guard.last[None], _HOLD_SECONDS)
        return cls._led_in(_braking(copy.copy(guard)), guard, measured)

    @classmethod
    def _led_in(cls, commands: list[np.ndarray], guard: Guard, measured: np.ndarray) -> Segment:
        """Return a segment of ``commands``, with a lead time for the arm to catch up.

        A controller starts from the measured pose, which sags or trails behind the last command.
        """
        gap = np.abs(measured - guard.last)[:-1].max()
        speed = np.abs(guard.velocity[:-1]).max()
        return cls(np.array(commands), max(CONTROL_PERIOD, gap / max(speed, _LEAD_IN_SPEED)))

    @property
    def times(self) -> np.ndarray:
        """The (T,) time of each position, in seconds from the start."""
        return self.lead + CONTROL_PERIOD * np.arange(len(self.positions))

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    @property
    def velocities(self) -> np.ndarray:
        """The (T, joints) velocities, by central differences.

        The last row is zero, as trajectory controllers demand.
        """
        velocities = np.zeros_like(self.positions)
        if len(velocities) > 1:
            velocities[:-1] = np.gradient(self.positions, CONTROL_PERIOD, axis=0)[:-1]
        return velocities

    def at(self, elapsed: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the joints' positions and velocities, so many seconds from the start."""
        times = self.times
        positions, velocities = (
            np.array([np.interp(elapsed, times, joint) for joint in values.T])
            for values in (self.positions, self.velocities)
        )
        return positions, velocities


def _braking(guard: Guard) -> list[np.ndarray]:
    commands = []
    while not guard.at_rest:
        commands.append(guard.brake())
    return commands
