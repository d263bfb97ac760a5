"""Feeling, during a slow descent, that the gripper or its load has met something."""

from __future__ import annotations

from collections import deque

import numpy as np
from spatio_robot import CONTROL_PERIOD, JointState, Kinematics

GRAVITY = 9.81
_LAG = round(0.15 / CONTROL_PERIOD)  # control periods by which a sound arm may trail its commands
_BEHIND = 0.004  # metres
_FORCES = (6.0, 25.0)  # newtons that count as contact: for the lightest arms, and for the heaviest


class ContactWatch:
    """Detects contact in a descent, from the arm lagging or from the motors' load.

    Both are measured relative to the start, so sag and gravity cancel out.
    """

    def __init__(self, kinematics: Kinematics, state: JointState, command: np.ndarray) -> None:
        self._kinematics, self._load = kinematics, state.load
        self._commanded = deque([self.height(command)], maxlen=_LAG + 1)
        self._sag = self.height(state.positions) - self._commanded[0]
        self._force = float(np.clip(GRAVITY * (kinematics.description.payload or 0), *_FORCES))

    def height(self, joints: np.ndarray) -> float:
        return float(self._kinematics.tool_pose(joints).translation[2])

    def commanded_height_of(self, state: JointState) -> float:
        """Return the commanded tool height at which a free arm would be where this one is."""
        return self.height(state.positions) - min(self._sag, 0.0)

    def is_behind(self, state: JointState, command: np.ndarray) -> bool:
        """Return whether the tool lags above its commanded height.

        Call it once a control period. A lagging arm may be blocked, or its readings may just be
        late.
        """
        self._commanded.append(self.height(command))
        return self.height(state.positions) - max(self._sag, 0.0) > self._commanded[0] + _BEHIND

    def presses(self, state: JointState) -> bool:
        """Return whether the motors report that the tool is being held up."""
        if state.load is None or self._load is None:
            return False
        change = state.load - self._load
        return -self._kinematics.downward_force(state.positions, change) > self._force
