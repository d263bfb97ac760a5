"""Noticing a camera that has moved, by comparing the arm as seen with the arm as its joints place it."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np
from spatio_perception import Scene
from spatio_robot import Camera, Kinematics

from spatio_policies.executor.interfaces import Outcome

# A shift counts from the lesser of these. They lie halfway to the 2 degrees and 15 mm that matter.
_ANGLE, _DISTANCE = np.radians(1.15), 0.009
_SEARCH = 0.25  # the share of the picture's width that is searched each way
_LEAST_SHARE = 0.01  # of the picture, that the arm must fill to be judged by
_MATCH = 0.55  # the overlap from which the two outlines are the same arm
_SHIFT_GAIN, _MIRROR_GAIN = 0.04, 0.08  # in overlap, that an explanation must bring
# A turn shows less than a shift does, so it counts only where the outlines match closely.
_ROLL, _CLOSE_MATCH = np.radians(1.6), 0.85
_SUBPIXELS = 16


class ArmMatch(NamedTuple):
    """Overlaps are intersections over unions, from 0 to 1."""

    overlap: float  # as the calibration has it
    shifted: float  # at the best shift of the picture
    mirrored: float  # with the picture flipped left to right, or turned upside down
    angle: float  # that shift, in radians
    distance: float  # and in metres at the arm
    roll: float  # radians by which the arm seems turned in the picture


def match_arm(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> ArmMatch | None:
    """Return None if the model sees too little of any arm, or the camera's pose is unknown."""
    if scene.camera is None or scene.arm_mask is None or scene.arm_mask.mean() < _LEAST_SHARE:
        return None
    seen = scene.arm_mask.astype(np.float32)
    height, width = seen.shape
    camera, border = scene.camera.resized(width, height), round(_SEARCH * width)
    hulls = [camera.pose.inverse().apply(hull) for hull in kinematics.hulls(joints)]
    outline = _silhouette(hulls, camera, border)
    areas = cv2.matchTemplate(outline, np.ones_like(seen), cv2.TM_CCORR)

    def overlaps(mask: np.ndarray) -> np.ndarray:
        shared = cv2.matchTemplate(outline, np.ascontiguousarray(mask), cv2.TM_CCORR)
        return shared / (areas + mask.sum() - shared)

    by_shift = overlaps(seen)
    best = np.array(np.unravel_index(by_shift.argmax(), by_shift.shape))
    angle = float(np.linalg.norm(best - border) / camera.fx)
    depth = float(np.median([np.linalg.norm(hull.mean(0)) for hull in hulls]))
    flips = (seen[:, ::-1], seen[::-1], seen[::-1, ::-1])
    mirrored = max(float(overlaps(flip).max()) for flip in flips)
    roll = _roll(outline[best[0] :, best[1] :][:height, :width], seen)
    overlap, shifted = float(by_shift[border, border]), float(by_shift.max())
    return ArmMatch(overlap, shifted, mirrored, angle, angle * depth, roll)


def _roll(outline: np.ndarray, seen: np.ndarray) -> float:
    """Return the radians between two nearly aligned masks, or 0 if they cannot be aligned."""
    warp, until = np.eye(2, 3, dtype=np.float32), (cv2.TERM_CRITERIA_COUNT, 30, 0.0)
    with suppress(cv2.error):
        cv2.findTransformECC(outline, seen, warp, cv2.MOTION_AFFINE, until)
        return abs(float(warp[1, 0] - warp[0, 1])) / 2
    return 0.0


def _silhouette(hulls: list[np.ndarray], camera: Camera, border: int) -> np.ndarray:
    """Return the picture of (N, 3) hulls in the optical frame, with a border of so many pixels."""
    mask = np.zeros((camera.height + 2 * border, camera.width + 2 * border), np.float32)
    for hull in hulls:
        if len(in_front := hull[hull[:, 2] > 0.05]) >= 3:
            pixels = ((camera.project(in_front) + border) * _SUBPIXELS).clip(-1e6, 1e6)
            cv2.fillConvexPoly(mask, cv2.convexHull(pixels.astype(np.int32)), 1.0, shift=4)
    return mask


def check_camera(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> Outcome | None:
    """Return a refusal if the arm, which stood at ``joints``, is clearly seen elsewhere."""
    match = match_arm(kinematics, scene, joints)
    if match is None:
        return None
    if match.mirrored > max(_MATCH, match.shifted + _MIRROR_GAIN):
        return Outcome(
            "miscalibrated",
            "The camera and its calibration disagree: the picture is mirrored or upside down. "
            "Turn that off in the camera's settings.",
        )
    is_far = match.angle > _ANGLE or match.distance > _DISTANCE
    if is_far and match.shifted > max(_MATCH, match.overlap + _SHIFT_GAIN):
        return Outcome(
            "miscalibrated",
            f"The camera and its calibration disagree: the arm is seen {np.degrees(match.angle):.1f} "
            f"degrees, or {match.distance * 1000:.0f} mm, from where it should be. "
            "Has the camera moved? Calibrate it again.",
        )
    if match.roll > _ROLL and match.shifted > _CLOSE_MATCH:
        return Outcome(
            "miscalibrated",
            "The camera and its calibration disagree: the picture is turned by "
            f"{np.degrees(match.roll):.1f} degrees. Has the camera moved? Calibrate it again.",
        )
    return None
