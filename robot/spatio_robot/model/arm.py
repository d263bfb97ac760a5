"""The interface that simulated and real arms share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

CONTROL_PERIOD = 1 / 30


@dataclass(frozen=True, eq=False)
class JointState:
    positions: np.ndarray  # radians, in the order of the arm's description
    stamp: float  # seconds, on the same clock as the camera
    load: np.ndarray | None = None  # shares of full torque, where the motors report it
    temperature: np.ndarray | None = None  # degrees Celsius, likewise


class Arm(Protocol):
    def read(self) -> JointState:
        """The latest reading. Raises ``SafetyStopError`` if the arm has stopped answering."""

    def send(self, target: np.ndarray) -> None:
        """Start towards a target that the guard has admitted, and return a control period later."""
