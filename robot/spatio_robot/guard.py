"""The one check that every command passes on its way to an arm."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from spatio_robot.arm import CONTROL_PERIOD
from spatio_robot.errors import UnsafeCommandError
from spatio_robot.kinematics import Kinematics

_ROUNDING = 1e-6


class Guard:
    """Slows a command that is too fast, and refuses one that is wrong in any other way."""

    def __init__(self, kinematics: Kinematics, start: ArrayLike) -> None:
        """``start`` is where the arm is now."""
        self._kinematics = kinematics
        self.last = self._finite(start)

    def admit(self, target: ArrayLike, period: float = CONTROL_PERIOD) -> np.ndarray:
        """What may be sent, ``period`` seconds after the last command. Raises if nothing may."""
        kinematics, goal = self._kinematics, self._finite(target)
        # An arm that starts out of bounds may stay or come back, and may go no further out.
        lower, upper = (
            np.minimum(kinematics.lower, self.last),
            np.maximum(kinematics.upper, self.last),
        )
        for joint in np.flatnonzero((goal < lower - _ROUNDING) | (goal > upper + _ROUNDING)):
            raise UnsafeCommandError(
                f"{kinematics.description.joints[joint]} was sent to {goal[joint]:.3f} rad, outside its "
                f"range of {kinematics.lower[joint]:.3f} to {kinematics.upper[joint]:.3f}."
            )
        step = goal.clip(lower, upper) - self.last
        # Scaling the whole step keeps its direction.
        allowed = kinematics.description.max_speed * period
        command = self.last + step * min(1.0, allowed / max(np.abs(step).max(), _ROUNDING))
        for place, excess in self._excess(command).items():
            if excess > 0 and excess > self._excess(self.last)[place]:
                raise UnsafeCommandError(f"The command would take the arm {place}.")
        self.last = command
        return command.copy()

    def _finite(self, values: ArrayLike) -> np.ndarray:
        count = len(self._kinematics.lower)
        try:
            joints = np.array(values, dtype=np.float64)
        except (TypeError, ValueError):
            joints = np.empty(0)
        if joints.shape != (count,) or not np.isfinite(joints).all():
            raise UnsafeCommandError(
                f"The arm needs {count} finite joint values, and got {values!r:.120}."
            )
        return joints

    def _excess(self, joints: np.ndarray) -> dict[str, float]:
        """By how many metres each bound is broken."""
        box = self._kinematics.description.workspace
        tool = self._kinematics.tool_pose(joints).translation
        outside = max(*(box.lower - tool[:2]), *(tool[:2] - box.upper), tool[2] - box.ceiling)
        lowest = self._kinematics.link_corners(joints)[..., 2].min()
        return {"out of its workspace": outside, "into the table": box.table_height - lowest}
