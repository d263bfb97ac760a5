"""Arm poses from which a camera on the arm sees a place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_robot import Camera, Kinematics, Pose

from spatio_policies.motion.approach import leaning, natural_heading, solve_afresh, turn_about

# Radians below the horizon, best first. A slanting view shows a thing's side as well as its top.
_ELEVATIONS = np.radians([60, 72, 48, 85])
_OVER_THE_TOP = 0.05  # metres that the tool keeps above the thing
_NEAREST, _FILLS = 0.17, 0.4  # metres from a thing, and the most of the picture that it is to fill
_SURVEY = (1.6, 1.35, 1.15, 1.0, 0.85, 0.7)  # times the work's distance from the pan axis
_CLEAR_OF_BASE = 0.1  # metres from the pan axis, within which nothing is looked for
_HIGHEST_THING = 0.05


def close_views(
    kinematics: Kinematics, camera: Camera, thing: SceneObject
) -> Iterator[np.ndarray]:
    """Yield joints that put the thing in the middle of the picture, and large in it, best first."""
    filling = max(thing.length, thing.height) * camera.fy / (_FILLS * camera.height)
    distances = max(_NEAREST, filling) * np.array([1, 1.3, 1.7])
    return _views(kinematics, camera, thing.position, distances.tolist(), thing.top)


def wide_views(kinematics: Kinematics, camera: Camera, pan: float) -> Iterator[np.ndarray]:
    """Yield joints that show the most of the table, ``pan`` radians round from the ready pose."""
    table = kinematics.description.workspace.table_height
    work = kinematics.tool_pose(kinematics.description.ready).translation[:2] - kinematics.pan_axis
    target = np.append(kinematics.pan_axis + turn_about((0, 0, 1), pan)[:2, :2] @ work, table)
    distances = [share * float(np.linalg.norm(work)) for share in _SURVEY]
    return _views(kinematics, camera, target, distances, table + _HIGHEST_THING)


def _views(
    kinematics: Kinematics,
    camera: Camera,
    target: np.ndarray,
    distances: Sequence[float],
    top: float,
) -> Iterator[np.ndarray]:
    """The gripper leans away from the base until the camera's axis has each elevation."""
    ready = kinematics.description.ready
    mount = kinematics.tool_pose(ready).inverse() @ kinematics.placed(camera, ready).pose
    bearing, heading = kinematics.bearing(target), natural_heading(kinematics, target)
    axis = leaning(bearing, 0, heading) @ mount.rotation[:, 2]
    upright = np.arctan2(-axis[2], axis[:2] @ [np.cos(bearing), np.sin(bearing)])
    aim = mount.apply(np.array([[0, 0, distance] for distance in distances]))
    for point in aim:
        for elevation in _ELEVATIONS:
            position = target
            for _ in range(3):  # An arm with five joints leans only in the plane that it points in.
                turn = kinematics.bearing(position) - bearing
                rotation = leaning(bearing + turn, upright - elevation, heading + turn)
                position = target - rotation @ point
            is_inside = kinematics.description.workspace.excess(position).max() < 0
            if is_inside and position[2] > top + _OVER_THE_TOP:
                joints = solve_afresh(kinematics, Pose(rotation, position))
                yield from () if joints is None else (joints,)


def hides_table(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> bool:
    """Return whether the arm may be between the scene's camera and a thing in front of its base."""
    if scene.camera is None:
        return True
    eye, spheres = scene.camera.pose.translation, kinematics.collision_spheres(joints)
    spheres[:, 2] -= kinematics.collision_radii
    level = scene.table_height + _HIGHEST_THING
    spheres = spheres[(spheres[:, 2] > level) & (spheres[:, 2] < eye[2])]
    behind = eye + (spheres - eye) * (eye[2] - level) / (eye[2] - spheres[:, 2:])
    work = kinematics.tool_pose(kinematics.description.ready).translation[:2] - kinematics.pan_axis
    ahead = (behind[:, :2] - kinematics.pan_axis) @ work / np.linalg.norm(work)
    return bool((ahead > _CLEAR_OF_BASE).any())
