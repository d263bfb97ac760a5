"""What stands between commands that arrive when they please and an arm: guard, watchdog, stop."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from spatio_robot.errors import SafetyStopError, UnsafeCommandError
from spatio_robot.model.arm import CONTROL_PERIOD, JointState
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.safety.guard import Guard

_DRIFT = 0.05  # an idle arm this far from its last command was moved by something else
_SETTLING = 0.5  # seconds after the last command during which the arm may still be on its way


class Supervisor:
    """``state`` is "holding", "moving", "refused" or "estop", and ``reason`` says why.

    Times are in seconds, on one clock that never jumps. Readings keep their own stamps.
    """

    def __init__(
        self, kinematics: Kinematics, measured: np.ndarray, command_timeout: float
    ) -> None:
        self.guard, self._timeout = Guard(kinematics, measured), command_timeout
        self._target: ArrayLike | None = None
        self._commanded_at = self._ticked_at = -np.inf
        self.state, self.reason = "holding", "No command yet."

    def command(self, target: ArrayLike, measured: np.ndarray, now: float) -> None:
        if self.guard.stopped:
            return
        idle = now - self._commanded_at > self._timeout + _SETTLING
        if idle and np.abs(measured - self.guard.last)[:-1].max() > _DRIFT:
            self.guard.restart_from(measured)
        self._target, self._commanded_at = target, now

    def refuse(self, reason: str) -> None:
        """Hold, because of a command or a reading that cannot be trusted."""
        if not self.guard.stopped:
            self._target, self.state, self.reason = None, "refused", reason

    def stop(self, cause: SafetyStopError, measured: np.ndarray) -> None:
        """Hold here, and ignore all commands until ``reset``."""
        self.guard.stop(cause, measured)
        self._target, self.state, self.reason = None, "estop", str(cause)

    def reset(self) -> None:
        self.guard.reset()
        if self.state in ("estop", "refused"):
            self.state, self.reason = "holding", "Reset."

    def tick(self, state: JointState, now: float) -> np.ndarray:
        """The joint target for this instant."""
        period, self._ticked_at = min(now - self._ticked_at, 2 * CONTROL_PERIOD), now
        if self._target is not None and now - self._commanded_at > self._timeout:
            self._target, self.state, self.reason = None, "holding", "Commands have stopped."
        try:
            if self.guard.stopped:
                self.guard.watch_heat(state)
            else:
                # An idle arm may be limp, or driven by something else.
                self.guard.watch(state, commanded=self._target is not None)
            if self._target is not None and period > 0:
                command = self.guard.admit(self._target, period)
                self.state, self.reason = "moving", "Following commands."
                return command
        except SafetyStopError as error:
            self.stop(error, state.positions)
        except UnsafeCommandError as error:
            self.refuse(str(error))
        return self.guard.brake(period)
