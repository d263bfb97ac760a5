"""A leader arm, through LeRobot's own teleoperator."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spatio_robot.drivers.so101.extra import import_lerobot
from spatio_robot.errors import SafetyStopError, SpatioError
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.model.so101 import SO101


class Leader:
    def __init__(self, port: str, name: str, offsets: Sequence[float]) -> None:
        """Connect to the leader whose LeRobot id or calibration file is ``name``.

        ``offsets`` are the follower's joint offsets, in radians.
        """
        module = import_lerobot("teleoperators.so_leader")
        file = Path(name).expanduser() if name.endswith(".json") else None
        config = module.SO101LeaderConfig(
            port=port, id=file.stem if file else name, calibration_dir=file and file.parent
        )
        self._device, self._offsets = module.SO101Leader(config), np.array(offsets)
        nominal = Kinematics(SO101)
        self._jaw_range = nominal.lower[-1], nominal.upper[-1]
        if not self._device.calibration:
            raise SpatioError(f"The leader {name!r} has no calibration. Run lerobot-calibrate.")
        try:
            self._device.connect(calibrate=False)
        except (OSError, RuntimeError) as error:
            reason = " ".join(str(error).split())[:200]
            raise SpatioError(f"The leader on {port} does not answer: {reason}") from error
        if not self._device.is_calibrated:
            self.close()
            raise SpatioError(f"The leader's servos do not hold the calibration {name!r}.")

    def read(self) -> np.ndarray:
        """Read the leader, and return the follower's joint angles for that pose, in radians."""
        try:
            action = self._device.get_action()
        except (OSError, RuntimeError) as error:
            raise SafetyStopError("The leader arm has stopped answering.") from error
        *degrees, jaw = (action[f"{joint}.pos"] for joint in SO101.joints)
        return (
            np.append(np.radians(degrees), np.interp(jaw, (0, 100), self._jaw_range))
            + self._offsets
        )

    def close(self) -> None:
        self._device.disconnect()
