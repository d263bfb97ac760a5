"""Reading LeRobot's calibration of an arm, and converting between servo ticks and radians."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from spatio_robot.errors import SpatioError
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.model.so101 import SO101
from spatio_robot.utils.settings_file import read_yaml, validate

TICKS_PER_RADIAN = 4096 / (2 * np.pi)
FULL_TURN = "wrist_roll"
_SEAM = 20  # ticks
# The least and the most degrees that sound arms are swept through. A base is often swept short of
# its stops, and wrists and grippers go further than the makers' model does.
_SPANS = {
    "shoulder_pan": (140, 260),
    "shoulder_lift": (170, 240),
    "elbow_flex": (160, 230),
    "wrist_flex": (160, 250),
    FULL_TURN: (290, 360),
    "gripper": (80, 170),
}
_END_MARGIN = 2  # ticks, for rounding
_RECALIBRATE = "Run lerobot-calibrate again, starting with each joint at the middle of its range."


class ServoRange(BaseModel):
    id: int
    drive_mode: int
    homing_offset: int = Field(ge=-2047, le=2047)
    range_min: int = Field(ge=0, le=4095)
    range_max: int = Field(ge=0, le=4095)


def read_ranges(path: Path) -> list[ServoRange]:
    """Return the servos' ranges in joint order. Raise, naming the joint, if one is implausible."""
    if not path.exists():
        raise SpatioError(
            f"There is no LeRobot calibration for {', '.join(SO101.joints)}: {path} is missing. "
            "Give the id that you gave lerobot-calibrate."
        )
    try:
        content = read_yaml(path)
    except SpatioError as error:
        raise SpatioError(f"{path}: {error}") from error
    ranges = []
    for index, joint in enumerate(SO101.joints):
        try:
            if not isinstance(content, dict) or joint not in content:
                raise SpatioError("it is missing.")
            ranges.append(validate(ServoRange, content[joint]))
            _check(joint, index + 1, ranges[-1])
        except SpatioError as error:
            raise SpatioError(f"{path}, {joint}: {error} {_RECALIBRATE}") from error
    return ranges


def _check(joint: str, motor: int, entry: ServoRange) -> None:
    if (entry.id, entry.drive_mode) != (motor, 0):
        raise SpatioError(f"an SO-101 follower has id {motor} and drive_mode 0 here.")
    span = np.degrees((entry.range_max - entry.range_min) / TICKS_PER_RADIAN)
    at_seam = entry.range_min < _SEAM or entry.range_max > 4095 - _SEAM
    if joint != FULL_TURN and (span < 0 or at_seam):
        raise SpatioError(
            f"its range of {entry.range_min} to {entry.range_max} crosses the 0/4095 seam."
        )
    least, most = _SPANS[joint]
    if not least <= span <= most:
        raise SpatioError(
            f"its span of {span:.0f} degrees is implausible, where {least} to {most} are expected."
        )


def fingerprint(ranges: Sequence[ServoRange]) -> str:
    """Return a short hash of the servos' ranges.

    Joint offsets hold only for the ranges that they were measured with.
    """
    text = json.dumps([entry.model_dump() for entry in ranges])
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Units:
    """Converts between servo ticks and the model's joint angles in radians.

    A joint's zero is the middle of its range, and the gripper is shut at its range's low end.
    ``offsets`` are the radians to add to that, to get the model's angles.
    """

    def __init__(self, ranges: Sequence[ServoRange], offsets: Sequence[float]) -> None:
        self._ends = np.array([(entry.range_min, entry.range_max) for entry in ranges])
        self._zero = self._ends.mean(axis=1)
        self._zero[-1] = self._ends[-1, 0] - Kinematics(SO101).lower[-1] * TICKS_PER_RADIAN
        self._zero -= np.multiply(offsets, TICKS_PER_RADIAN)

    def to_radians(self, ticks: np.ndarray) -> np.ndarray:
        return (ticks - self._zero) / TICKS_PER_RADIAN

    def to_ticks(self, radians: np.ndarray) -> np.ndarray:
        return np.rint(radians * TICKS_PER_RADIAN + self._zero).astype(int)

    @property
    def limits(self) -> tuple[tuple[float, float], ...]:
        """Each joint's calibrated range, in radians."""
        lower = self.to_radians(self._ends[:, 0] + _END_MARGIN)
        upper = self.to_radians(self._ends[:, 1] - _END_MARGIN)
        return tuple(zip(lower.tolist(), upper.tolist(), strict=True))
