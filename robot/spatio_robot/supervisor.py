"""What stands between commands that arrive when they please and an arm: guard, watchdog, stop."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from spatio_robot.arm import CONTROL_PERIOD
from spatio_robot.errors import UnsafeCommandError
from spatio_robot.guard import Guard
from spatio_robot.kinematics import Kinematics

ESTOP_REASON = "Emergency stop. Call reset to release it."
_DRIFT = 0.15  # an idle arm this far from its last command was moved by something else


class Supervisor:
    """``state`` is "holding", "moving", "refused" or "estop", and ``reason`` says why.

    Times are in seconds, on one clock that never jumps.
    """

    def __init__(
        self, kinematics: Kinematics, measured: np.ndarray, command_timeout: float
    ) -> None:
        self._kinematics, self._timeout = kinematics, command_timeout
        self._guard = Guard(kinematics, measured)
        self._target: ArrayLike | None = None
        self._commanded_at = self._ticked_at = -np.inf
        self.state, self.reason = "holding", "No command yet."

    def command(self, target: ArrayLike, measured: np.ndarray, now: float) -> None:
        if self.state == "estop":
            return
        if self._target is None and np.abs(measured - self._guard.last)[:-1].max() > _DRIFT:
            self._hold_at(measured)
        self._target, self._commanded_at = target, now

    def refuse(self, reason: str) -> None:
        """Hold, because of a command or a reading that cannot be trusted."""
        if self.state != "estop":
            self._target, self.state, self.reason = None, "refused", reason

    def estop(self, measured: np.ndarray) -> None:
        """Hold here, and ignore all commands until ``reset``."""
        self._hold_at(measured)
        self._target, self.state, self.reason = None, "estop", ESTOP_REASON

    def reset(self) -> None:
        if self.state in ("estop", "refused"):
            self.state, self.reason = "holding", "Reset."

    def tick(self, now: float) -> np.ndarray:
        """The joint target for this instant."""
        period, self._ticked_at = min(now - self._ticked_at, 2 * CONTROL_PERIOD), now
        if self._target is not None and now - self._commanded_at > self._timeout:
            self._target, self.state, self.reason = None, "holding", "Commands have stopped."
        if self._target is not None:
            try:
                self._guard.admit(self._target, period)
                self.state, self.reason = "moving", "Following commands."
            except UnsafeCommandError as error:
                self.refuse(str(error))
        return self._guard.last.copy()

    def _hold_at(self, measured: np.ndarray) -> None:
        # The gripper keeps its command, or it would drop what it holds.
        self._guard = Guard(self._kinematics, [*measured[:-1], self._guard.last[-1]])
