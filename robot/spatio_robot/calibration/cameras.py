"""The calibrations of several cameras, which must describe one and the same arm and table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from spatio_robot.calibration.file import Calibration, load_calibration
from spatio_robot.errors import SpatioError
from spatio_robot.geometry.camera import Camera
from spatio_robot.model.so101 import SO101

MAX_TABLE_GAP = 0.01  # metres
# Metres and radians. No two cameras fit this close, and two calibrations of one camera do.
_SAME_PLACE, _SAME_HEADING = 0.01, np.radians(5)
# Radians. A fixed camera's pose holds whatever the offsets, and a mount holds only with its own.
_MAX_GAP, _MAX_ROLL_GAP, _MAX_CARRIED_GAP = np.radians([4, 10, 0.1])


def load_calibrations(paths: Sequence[Path]) -> list[Calibration]:
    """Return each file's calibration, and refuse files that disagree or repeat one camera."""
    known = [load_calibration(path) for path in paths]
    for (path, one), (other_path, other) in combinations(zip(paths, known, strict=True), 2):
        if reason := _disagreement(one, other):
            raise SpatioError(f"{path} and {other_path} {reason}")
    return known


def for_the_arm(known: Sequence[Calibration]) -> Calibration:
    """Return the calibration that gives the arm its joint offsets and table height.

    That is the first one whose camera rides on the arm, or else the first of all.
    """
    chosen = next((one for one in known if one.camera.mount), known[0])
    ranges = next((one.servo_ranges for one in known if one.servo_ranges), None)
    return replace(chosen, servo_ranges=ranges)


def _are_one_camera(first: Camera, second: Camera) -> bool:
    if (first.mount and first.mount.link) != (second.mount and second.mount.link):
        return False
    one, other = (
        each.mount.link_from_camera if each.mount else each.pose for each in (first, second)
    )
    turn = Rotation.from_matrix(one.rotation.T @ other.rotation).magnitude()
    gap = np.linalg.norm(one.translation - other.translation)
    return bool(gap < _SAME_PLACE and turn < _SAME_HEADING)


def _disagreement(one: Calibration, other: Calibration) -> str | None:
    first, second = one.camera, other.camera
    if _are_one_camera(first, second):
        return "put their cameras in the same place. Give each camera its own calibration."
    if len({one.servo_ranges, other.servo_ranges} - {None}) > 1:
        return "were made with different LeRobot calibrations. Calibrate the older one again."
    if (gap := abs(first.table_height - second.table_height)) > MAX_TABLE_GAP:
        return f"disagree on the table's height by {1000 * gap:.0f} mm. Calibrate both again."
    gaps = np.abs(np.angle(np.exp(1j * np.subtract(one.joint_offsets, other.joint_offsets))))
    for joint, gap in zip(SO101.joints, gaps, strict=True):
        differ = f"disagree on the offset of {joint} by {np.degrees(gap):.1f} degrees."
        if first.mount and second.mount and gap > _MAX_CARRIED_GAP:
            return f"{differ} Calibrate the second again, with --joints-from and the first."
        if gap > (_MAX_ROLL_GAP if joint == "wrist_roll" else _MAX_GAP):
            return f"{differ} Are they of the same arm? Calibrate both again."
    return None
