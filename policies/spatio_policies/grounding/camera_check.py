"""Noticing a camera that has moved, by comparing the arm as seen with the arm as its joints place it."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import cv2
import numpy as np
from spatio_perception import Scene
from spatio_robot import Kinematics, Pose

from spatio_policies.grounding.silhouette import silhouette
from spatio_policies.grounding.viewpoints import work_offset
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.approach import turn_about

# A shift counts from the lesser of these. They lie halfway to the 2 degrees and 15 mm that matter.
_ANGLE, _DISTANCE = np.radians(1.15), 0.009
_SEARCH = 0.25  # the share of the picture's width that is searched each way
_LEAST_SHARE = 0.01  # of the picture, that the arm must fill to be judged by
_MATCH = 0.55  # the overlap from which the two outlines are the same arm
_SHIFT_GAIN, _MIRROR_GAIN = 0.04, 0.08  # in overlap, that an explanation must bring
# A turn shows less than a shift does, so it counts only where the outlines match closely.
_ROLL, _ROLL_GAIN, _CLOSE_MATCH = np.radians(2.5), 0.007, 0.85
_TWISTS = np.radians([-24, -12, -5, 5, 12, 24])
_PARTLY_SEEN, _LEAST_STRAY, _MOST_STRAY = 0.8, 0.01, 0.3
# An arm that is mostly out of the picture shows no turn, and one part of it can pass for another.
_MOSTLY_IN_VIEW, _OTHER_PART, _SLIVER_STRAY = 0.4, np.radians(5), 0.1
_ON_A_STAND = 0.15  # from which a stand has been taken for a part of the arm
_STAND = np.array([0.45, 0.45, 0.2])  # its most extent each way, as shares of the work's distance


class ArmMatch(NamedTuple):
    """Overlaps are intersections over unions, from 0 to 1."""

    overlap: float  # as the calibration has it
    shifted: float  # at the best shift of the picture
    mirrored: float  # with the picture flipped left to right, or turned upside down
    angle: float  # that shift, in radians
    distance: float  # and in metres at the arm
    roll_gain: float  # the overlap that turning the picture by 2.5 degrees adds
    twisted: float  # the best overlap with the arm's base turned about the vertical
    stray: float  # the lesser of the two outlines' shares that lie outside the other
    in_view: float  # the share of the calibration's outline that lies in the picture
    stand: float = 0.0  # what else is seen as an arm under its base, over that outline's area


def match_arm(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> ArmMatch | None:
    """Return None if the model sees too little of any arm, or the camera's pose is unknown."""
    if scene.camera is None or scene.arm_mask is None or scene.arm_mask.mean() < _LEAST_SHARE:
        return None
    seen = scene.arm_mask.astype(np.float32)
    height, width = seen.shape
    camera, border = scene.camera.resized(width, height), round(_SEARCH * width)
    # A base's shape may reach into the table, where no camera sees it.
    shapes = [
        hull.clip(min=[-np.inf, -np.inf, scene.table_height]) for hull in kinematics.hulls(joints)
    ]
    camera_from_base = camera.pose.inverse()
    hulls = [camera_from_base.apply(hull) for hull in shapes]
    outline = silhouette(hulls, camera, border)

    def overlaps(mask: np.ndarray, drawn: np.ndarray = outline) -> np.ndarray:
        shared, areas = (
            cv2.matchTemplate(drawn, np.ascontiguousarray(one), cv2.TM_CCORR)
            for one in (mask, np.ones_like(mask))
        )
        return shared / (areas + mask.sum() - shared)

    by_shift = overlaps(seen)
    best = np.array(np.unravel_index(by_shift.argmax(), by_shift.shape))
    angle = float(np.linalg.norm(best - border) / camera.fx)
    depth = float(np.median([np.linalg.norm(hull.mean(0)) for hull in hulls]))
    flips = (seen[:, ::-1], seen[::-1], seen[::-1, ::-1])
    mirrored = max(float(overlaps(flip).max()) for flip in flips)
    # A sliver of a turn blurs the outline as the others do, so that the three compare fairly.
    unturned, *turned = (
        overlaps(seen, _turned(outline, roll)).max() for roll in (0.004, -_ROLL, _ROLL)
    )
    twisted = 0.0
    for twist in _TWISTS:
        pose = camera_from_base @ Pose(turn_about((0, 0, 1), twist), np.zeros(3))
        drawn = silhouette([pose.apply(hull) for hull in shapes], camera, 0)
        twisted = max(twisted, float(np.minimum(drawn, seen).sum() / np.maximum(drawn, seen).sum()))
    drawn = outline[border:-border, border:-border]
    stray = (
        1 - float((drawn * seen).sum() / max(min(drawn.sum(), seen.sum()), 1))
        if drawn.any()
        else 0.0
    )
    corners = np.array(list(itertools.product((-1, 1), (-1, 1), (-1, 0)))) * _STAND
    corners *= np.linalg.norm(work_offset(kinematics))
    foot = np.append(kinematics.pan_axis, scene.table_height + 0.02)
    under_base = silhouette([camera_from_base.apply(foot + corners)], camera, 0)
    overlap, shifted = float(by_shift[border, border]), float(by_shift.max())
    return ArmMatch(
        overlap,
        shifted,
        mirrored,
        angle,
        angle * depth,
        float(max(turned) - unturned),
        twisted,
        stray,
        float(drawn.sum() / max(outline.sum(), 1)),
        float((seen * (1 - drawn) * under_base).sum() / max(drawn.sum(), 1)),
    )


def _turned(outline: np.ndarray, angle: float) -> np.ndarray:
    height, width = outline.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), np.degrees(angle), 1)
    return cv2.warpAffine(outline, turn, (width, height))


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
    is_in_view = match.in_view > _MOSTLY_IN_VIEW
    may_stray = _LEAST_STRAY if is_in_view or match.angle < _OTHER_PART else _SLIVER_STRAY
    if match.stand > _ON_A_STAND:
        may_stray = _SLIVER_STRAY
    if match.overlap < _PARTLY_SEEN and match.stray < may_stray:
        return None  # The model has missed a part of the arm, and the rest is where it should be.
    is_far = match.angle > _ANGLE or match.distance > _DISTANCE
    if is_far and match.shifted > max(_MATCH, match.overlap + _SHIFT_GAIN):
        return Outcome(
            "miscalibrated",
            f"The camera and its calibration disagree: the arm is seen {np.degrees(match.angle):.1f} "
            f"degrees, or {match.distance * 1000:.0f} mm, from where it should be. "
            "Has the camera moved? Calibrate it again.",
        )
    if (
        (match.roll_gain > _ROLL_GAIN and match.shifted > _CLOSE_MATCH and is_in_view)
        or match.twisted > max(_MATCH, match.overlap + _SHIFT_GAIN)
        or match.stray > _MOST_STRAY
    ):
        return Outcome(
            "miscalibrated",
            "The camera and its calibration disagree: the arm is not seen as it should be. "
            "Has the camera or the arm's base moved? Calibrate it again.",
        )
    return None
