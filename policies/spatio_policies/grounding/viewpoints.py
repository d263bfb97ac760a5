"""Arm poses from which a camera on the arm sees a place."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_robot import Camera, Kinematics, Pose

from spatio_policies.motion.approach import leaning, natural_heading, solve_afresh, turn_about
from spatio_policies.motion.primitives import LOW

# Radians below the horizon, best first. A slanting view shows a thing's side as well as its top.
_ELEVATIONS = np.radians([62, 74, 50, 86, 100])
_SLANTING = np.radians([50, 62])
_OVER_THE_TOP = 0.05  # metres that the tool keeps above the thing
_NEAREST, _FILLS = 0.17, 0.4  # metres from a thing, and the most of the picture that it is to fill
_SURVEY = (1.6, 1.35, 1.15, 1.0, 0.85, 0.7)  # times the work's distance from the pan axis
_CLEAR_OF_BASE = 0.1  # metres from the pan axis, within which nothing is looked for
_FOLDED = 0.72  # of that distance, within which a leaning wrist nears its limits
_HIGHEST_THING = 0.05


def close_views(
    kinematics: Kinematics, camera: Camera, thing: SceneObject
) -> Iterator[np.ndarray]:
    """Yield joints that put the thing in the middle of the picture, and large in it, best first."""
    filling = max(thing.length, thing.height) * camera.fy / (_FILLS * camera.height)
    distances = max(_NEAREST, filling) * np.array([1, 1.3, 1.7])
    least = _FOLDED * float(np.linalg.norm(work_offset(kinematics)))
    # From above, a tall thing shows only its lid.
    elevations = _SLANTING if thing.height > thing.length else _ELEVATIONS
    target = thing.position
    return _views(kinematics, camera, target, distances.tolist(), elevations, thing.top, least)


def wide_views(kinematics: Kinematics, camera: Camera, pan: float) -> Iterator[np.ndarray]:
    """Yield joints that show the most of the table, ``pan`` radians round from the ready pose."""
    table = kinematics.description.workspace.table_height
    work = work_offset(kinematics)
    target = np.append(kinematics.pan_axis + turn_about((0, 0, 1), pan)[:2, :2] @ work, table)
    distances = [share * float(np.linalg.norm(work)) for share in _SURVEY]
    return _views(kinematics, camera, target, distances, _ELEVATIONS, table + _HIGHEST_THING)


def _views(
    kinematics: Kinematics,
    camera: Camera,
    target: np.ndarray,
    distances: Sequence[float],
    elevations: np.ndarray,
    top: float,
    least_radius: float = 0.0,
) -> Iterator[np.ndarray]:
    """The gripper leans away from the base until the camera's axis has each elevation.

    The tool stays over ``top``, and ``least_radius`` metres from the pan axis.
    """
    arm = kinematics.description
    mount = kinematics.tool_pose(arm.ready).inverse() @ kinematics.placed(camera, arm.ready).pose
    bearing, natural = kinematics.bearing(target), natural_heading(kinematics, target)
    x, y, _ = leaning(bearing, 0, natural) @ mount.rotation[:, 0]
    # The model knows upright pictures, so the wrist is rolled to give one if it can be.
    headings = natural + bearing - np.pi / 2 - np.arctan2(y, x), natural
    lowest = max(top + _OVER_THE_TOP, arm.workspace.table_height + LOW + 0.005)
    for heading, distance, elevation in itertools.product(headings, distances, elevations):
        axis = leaning(bearing, 0, heading) @ mount.rotation[:, 2]
        lean = np.arctan2(-axis[2], axis[:2] @ [np.cos(bearing), np.sin(bearing)]) - elevation
        position = target
        for _ in range(3):  # An arm with five joints leans only in the plane that it points in.
            turn = kinematics.bearing(position) - bearing
            rotation = leaning(bearing + turn, lean, heading + turn)
            position = target - rotation @ mount.apply(np.array([0, 0, distance]))
        radius = np.linalg.norm(position[:2] - kinematics.pan_axis)
        is_free = position[2] > lowest and radius > least_radius
        if is_free and arm.workspace.excess(position).max() < 0:
            joints = solve_afresh(kinematics, Pose(rotation, position))
            yield from () if joints is None else (joints,)


def work_offset(kinematics: Kinematics) -> np.ndarray:
    """Return the (2,) metres from the pan axis to the ready pose, which is the middle of the work."""
    return kinematics.tool_pose(kinematics.description.ready).translation[:2] - kinematics.pan_axis


def hides_table(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> bool:
    """Return whether the arm may be between the scene's camera and a thing in front of its base."""
    if scene.camera is None:
        return True
    eye, spheres = scene.camera.pose.translation, kinematics.collision_spheres(joints)
    spheres[:, 2] -= kinematics.collision_radii
    level = scene.table_height + _HIGHEST_THING
    spheres = spheres[(spheres[:, 2] > level) & (spheres[:, 2] < eye[2])]
    behind = eye + (spheres - eye) * (eye[2] - level) / (eye[2] - spheres[:, 2:])
    work = work_offset(kinematics)
    ahead = (behind[:, :2] - kinematics.pan_axis) @ work / np.linalg.norm(work)
    return bool((ahead > _CLEAR_OF_BASE).any())
