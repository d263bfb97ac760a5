"""Taking the arm through a calibration's poses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.so101.session import Session
from spatio_robot.errors import SpatioError
from spatio_robot.safety.parking import PARKING_SPEED, follow, plan_path


@dataclass(frozen=True)
class Poser:
    arm: SO101Arm
    session: Session

    def go(self, *waypoints: np.ndarray) -> None:
        guard = self.session.guard
        path = plan_path(self.arm.kinematics, guard.last, waypoints, PARKING_SPEED)
        if path is None:
            raise SpatioError("The arm has no safe way on from this pose. Fold it, and try again.")
        follow(self.arm, guard, path, self.session.check_signals)

    def wait(self) -> None:
        """Keep the arm still and watched for one control period."""
        self.session.guard.watch(self.arm.read())
        self.arm.send(self.session.guard.brake())
        self.session.check_signals()
