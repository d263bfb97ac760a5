"""An SO-101's calibration: a camera's file, with the joint offsets that were found along with it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from spatio_robot.errors import SpatioError
from spatio_robot.geometry.camera import Camera
from spatio_robot.geometry.camera_file import camera_from_info, save_camera
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.model.so101 import SO101
from spatio_robot.utils.settings_file import read_yaml, validate
from spatio_robot.utils.storage import FORMAT_VERSION

MAX_OFFSET = 0.35  # radians


@dataclass(frozen=True)
class Calibration:
    camera: Camera
    joint_offsets: tuple[float, ...]  # radians to add to each reading
    servo_ranges: str | None = None  # the fingerprint of the LeRobot calibration that they go with


class _ArmKeys(BaseModel):
    format_version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    joint_offsets: dict[str, Annotated[float, Field(allow_inf_nan=False)]]
    servo_ranges: str | None = None


def offset_limit(joint: str) -> float:
    """Return the largest plausible offset of a joint, in radians.

    The wrist's roll has no end stops to calibrate against, so its zero can be anywhere.
    """
    return 3.15 if joint == "wrist_roll" else MAX_OFFSET


def load_calibration(path: Path | str) -> Calibration:
    try:
        content = read_yaml(Path(path))
        camera = camera_from_info(content)
        if not (camera.base_from_camera or camera.mount) or "joint_offsets" not in content:
            raise SpatioError(
                "an arm needs base_from_camera or link_from_camera, and joint_offsets. "
                "Run spatio arm calibrate-camera."
            )
        if camera.mount:
            Kinematics(SO101).placed(camera, SO101.ready)  # refuses a link that the arm lacks
        keys = validate(_ArmKeys, content)
        for joint, offset in keys.joint_offsets.items():
            if joint not in SO101.joints:
                raise SpatioError(f"joint_offsets names {joint!r}, which is no joint of the arm.")
            if abs(offset) > offset_limit(joint):
                raise SpatioError(f"joint_offsets.{joint} is implausible. Give it in radians.")
        for joint in (joint for joint in SO101.joints if joint not in keys.joint_offsets):
            raise SpatioError(f"joint_offsets lacks {joint}.")
    except SpatioError as error:
        raise SpatioError(f"{path}: {error}") from error
    offsets = tuple(keys.joint_offsets[joint] for joint in SO101.joints)
    return Calibration(camera, offsets, keys.servo_ranges)


def save_calibration(path: Path, calibration: Calibration) -> None:
    offsets = dict(zip(SO101.joints, calibration.joint_offsets, strict=True))
    keys = _ArmKeys(
        format_version=FORMAT_VERSION, joint_offsets=offsets, servo_ranges=calibration.servo_ranges
    )
    save_camera(path, calibration.camera, keys.model_dump())
