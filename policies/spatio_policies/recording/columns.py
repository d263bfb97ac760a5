"""What a frame of a demonstration holds, in LeRobot's names."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from spatio_robot import CONTROL_PERIOD, SO101, Camera, Kinematics, Pose, SpatioError

IMAGE, STATE, ACTION, CAMERA = (
    "observation.image",
    "observation.state",
    "action",
    "observation.camera",
)
# Its state is the model's joint angles in radians, and its action is ``to_action`` of the targets.
SPATIO_ARM = "spatio_so101"
_DISTORTION = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
CAMERA_NAMES = (
    *("fx", "fy", "cx", "cy", "x", "y", "z", "qx", "qy", "qz", "qw", "table_height"),
    *_DISTORTION,
)


@dataclass(frozen=True)
class Columns:
    robot: str
    fps: int
    image_size: tuple[int, int]  # width and height
    state: tuple[str, ...]
    action: tuple[str, ...]
    calibrated: bool = False

    @classmethod
    def of_arm(cls, image_size: tuple[int, int]) -> Columns:
        names = tuple(f"{joint}.pos" for joint in SO101.joints)
        return cls(SPATIO_ARM, round(1 / CONTROL_PERIOD), image_size, names, names, True)

    @property
    def vectors(self) -> dict[str, tuple[str, ...]]:
        calibration = {CAMERA: CAMERA_NAMES} if self.calibrated else {}
        return {ACTION: self.action, STATE: self.state, **calibration}


@cache
def _so101() -> Kinematics:
    return Kinematics(SO101)


def to_action(joints: np.ndarray, kinematics: Kinematics | None = None) -> np.ndarray:
    """Scale joint targets to -1 to 1 across their ranges, which are by default the SO-101's."""
    arm = kinematics or _so101()
    return (2 * (joints - arm.lower) / (arm.upper - arm.lower) - 1).astype(np.float32)


def to_joints(action: np.ndarray, kinematics: Kinematics | None = None) -> np.ndarray:
    arm = kinematics or _so101()
    return arm.lower + (np.asarray(action, float) + 1) / 2 * (arm.upper - arm.lower)


def camera_vector(camera: Camera) -> np.ndarray:
    """Return the camera's calibration as a float32 vector, in the order of ``CAMERA_NAMES``."""
    if camera.fisheye or any(camera.distortion[len(_DISTORTION) :]):
        raise SpatioError(
            "A recording holds at most 8 distortion coefficients, and no fisheye lens."
        )
    distortion = (*camera.distortion, *[0.0] * len(_DISTORTION))[: len(_DISTORTION)]
    lens, pose = (camera.fx, camera.fy, camera.cx, camera.cy), camera.pose
    values = [*lens, *pose.translation, *pose.quaternion_xyzw, camera.table_height, *distortion]
    return np.array(values, np.float32)


def camera_from_vector(vector: np.ndarray, image: np.ndarray) -> Camera:
    if np.shape(vector) != (len(CAMERA_NAMES),) or not np.isfinite(vector).all():
        raise SpatioError(f"{CAMERA} must hold {', '.join(CAMERA_NAMES)}.")
    values = np.asarray(vector, float).tolist()
    fx, fy, cx, cy = values[:4]
    pose = Pose.from_quaternion(values[4:7], values[7:11])
    height, width = image.shape[:2]
    return Camera(width, height, fx, fy, cx, cy, tuple(values[12:]), pose, values[11])
