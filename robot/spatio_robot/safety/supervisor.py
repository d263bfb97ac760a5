"""The guard, command watchdog and emergency stop, for commands that arrive at any time."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from spatio_robot.errors import SafetyStopError, UnsafeCommandError
from spatio_robot.model.arm import CONTROL_PERIOD, JointState
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.safety.guard import Guard
from spatio_robot.safety.segments import Segment

_DRIFT = 0.05  # an idle arm this far from its last command was moved by something else
SETTLING = 0.5  # seconds after the last command during which the arm may still be on its way

_REPORTING = 0.15  # seconds by which a controller's report of its progress may be old


class Supervisor:
    """Turns asynchronous commands into a safe joint target at each tick.

    ``state`` is "holding", "moving", "refused" or "estop", and ``reason`` says why.

    A command is one target, or a whole ``segment`` that runs for as long as it is kept alive.
    Times are in seconds, on one clock that never jumps. Readings keep their own stamps.
    """

    def __init__(
        self, kinematics: Kinematics, measured: np.ndarray, command_timeout: float
    ) -> None:
        self.guard, self._timeout = Guard(kinematics, measured), command_timeout
        self._target: ArrayLike | None = None
        self.segment: Segment | None = None
        # The seconds by which the controller may trail the guard, and has lost by being slowed.
        self._delay = self._slip = 0.0
        self._commanded_at = self._ticked_at = self._started_at = -np.inf
        self._is_adrift = False  # whether the guard may be wrong about where the arm stands
        self.state, self.reason = "holding", "No command yet."

    def command(self, target: ArrayLike, measured: np.ndarray, now: float) -> None:
        if self.guard.stopped:
            return
        if self._is_adrift or now - self._commanded_at > self._timeout + SETTLING:
            self._catch_up(measured)
        self._target, self.segment, self._commanded_at = target, None, now

    def plan(self, path: np.ndarray, measured: np.ndarray) -> Segment | None:
        """Return the segment that the guard admits for (T, joints) targets, or refuse it."""
        # With no segment to go on from, something else may have moved the arm by any amount.
        self._is_adrift |= self.segment is None
        if self.guard.at_rest:
            self._catch_up(measured)
        try:
            return Segment.admitted(self.guard, path, measured)
        except UnsafeCommandError as error:
            self.refuse(str(error))
            return None

    def follow(self, segment: Segment, now: float) -> None:
        """Record that a controller has started this segment, which ``plan`` returned."""
        self._target, self.segment = None, segment
        self._started_at = self._commanded_at = now
        self._delay = self._slip = 0.0
        self._is_adrift = False

    def keep_pace(self, delay: float, progress: float | None, now: float) -> None:
        """Take note of how the controller is getting on with the segment.

        It started at most ``delay`` seconds late, and says that it is ``progress`` seconds in.
        """
        self._delay = delay
        if progress is not None:
            self._slip += max(self.elapsed(now) - progress - _REPORTING, 0.0)
            # The guard is ahead of a slowed controller by so much of the plan, which takes longer.
            slowness = (now - self._started_at) / max(progress, 1e-3)
            self._delay += min(self._slip, _REPORTING * slowness)

    def elapsed(self, now: float) -> float:
        """Return how many seconds of the segment have been run."""
        return now - self._started_at - self._slip

    def keep_alive(self, now: float) -> None:
        self._commanded_at = now

    def is_alive(self, now: float) -> bool:
        return now - self._commanded_at <= self._timeout

    def drop_segment(self) -> None:
        """Abandon the segment.

        The controller stops the arm in its own way, so the next command starts from a reading.
        """
        self.segment, self._is_adrift = None, True
        if self.state == "moving":
            self.state, self.reason = "holding", "The motion was broken off."

    def _catch_up(self, measured: np.ndarray) -> None:
        if self._is_adrift or np.abs(measured - self.guard.last)[:-1].max() > _DRIFT:
            self.guard.restart_from(measured)
        self._is_adrift = False

    def _hold(self, state: str, reason: str) -> None:
        self._target, self.segment, self.state, self.reason = None, None, state, reason

    def refuse(self, reason: str) -> None:
        """Hold, because of a command that cannot be trusted."""
        if not self.guard.stopped:
            self._hold("refused", reason)

    def pause(self, reason: str) -> None:
        """Hold until the next command, as while the readings cannot be trusted."""
        if not self.guard.stopped:
            self._hold("holding", reason)

    def stop(self, cause: SafetyStopError, measured: np.ndarray) -> None:
        """Hold here, and ignore all commands until ``reset``."""
        self.guard.stop(cause, measured)
        self._hold("estop", str(cause))

    def reset(self) -> None:
        self.guard.reset()
        if self.state in ("estop", "refused"):
            self.state, self.reason = "holding", "Reset."

    def tick(self, state: JointState, now: float) -> np.ndarray:
        """Check the reading, and return the joint target to send now."""
        period, self._ticked_at = min(now - self._ticked_at, 2 * CONTROL_PERIOD), now
        is_commanded = self._target is not None or self.segment is not None
        if is_commanded and not self.is_alive(now):
            self._hold("holding", "Commands have stopped.")
            is_commanded = False
        try:
            if self.guard.stopped:
                self.guard.watch_heat(state)
            else:
                # An idle arm may be limp, or driven by something else.
                self.guard.watch(state, is_commanded, self._delay if self.segment else 0.0)
            if self.segment is not None:
                self.state, self.reason = "moving", "Following commands."
                return self.guard.advance(*self.segment.at(self.elapsed(now)))
            if self._target is not None and period > 0:
                command = self.guard.admit(self._target, period)
                self.state, self.reason = "moving", "Following commands."
                return command
        except SafetyStopError as error:
            self.stop(error, state.positions)
        except UnsafeCommandError as error:
            self.refuse(str(error))
        return self.guard.brake(period)
