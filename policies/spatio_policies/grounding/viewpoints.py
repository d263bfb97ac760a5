"""Arm poses from which a camera on the arm sees a place."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_robot import Camera, Kinematics, Pose

from spatio_policies.grounding.silhouette import GripperOutline
from spatio_policies.motion.approach import leaning, natural_heading, solve_afresh, turn_about
from spatio_policies.motion.primitives import LOW

# Radians below the horizon, best first. A slanting view shows a thing's side as well as its top.
_ELEVATIONS, _SLANTING = np.radians([62, 74, 50, 86, 100]), np.radians([50, 62])
_OVER_THE_TOP = 0.05  # metres that the tool keeps above the thing
_NEAREST, _FILLS = 0.17, 0.4  # metres from a thing, and the most of the picture that it is to fill
_FOLDED = 0.72  # of the work's distance from the pan axis, within which a wrist nears its limits
# Where the tool is tried for a wide view: out and up, as shares of that distance, and leaning.
_RADII, _HEIGHTS = np.linspace(0.4, 1.2, 9), np.linspace(0.5, 1.3, 9)
_LEANS = np.linspace(-0.2, 1.0, 7)
_DEEP, _WIDE, _WIDEST = 0.35, 1.0, 0.35  # half of the work's sides: as such shares, and in metres
_SIDEWAYS = 0.3  # the share of the work that an upright picture is worth
_CLEAR_OF_BASE = 0.1  # metres from the pan axis, within which nothing is looked for
_HIGHEST_THING = 0.05


def close_views(
    kinematics: Kinematics, camera: Camera, thing: SceneObject, to_name: bool
) -> Iterator[np.ndarray]:
    """Yield joints that put the thing in the middle of the picture, and large in it, best first."""
    box, mount, target = (
        kinematics.description.workspace,
        _mount(kinematics, camera),
        thing.position,
    )
    filling = max(thing.length, thing.height) * camera.fy / (_FILLS * camera.height)
    distances = max(_NEAREST, filling) * np.array([1, 1.3, 1.7])
    # From above, a tall thing shows only its lid.
    elevations = _SLANTING if to_name and thing.height > thing.length else _ELEVATIONS
    lowest = max(thing.top + _OVER_THE_TOP, box.table_height + LOW + 0.005)
    least, bearing = _FOLDED * np.linalg.norm(work_offset(kinematics)), kinematics.bearing(target)
    headings = _headings(kinematics, mount, target)
    for heading, distance, elevation in itertools.product(headings, distances, elevations):
        axis = leaning(bearing, 0, heading) @ mount.rotation[:, 2]
        lean = np.arctan2(-axis[2], axis[:2] @ [np.cos(bearing), np.sin(bearing)]) - elevation
        position = target
        for _ in range(3):  # An arm with five joints leans only in the plane that it points in.
            turn = kinematics.bearing(position) - bearing
            rotation = leaning(bearing + turn, lean, heading + turn)
            position = target - rotation @ mount.apply(np.array([0, 0, distance]))
        if position[2] > lowest and np.linalg.norm(position[:2] - kinematics.pan_axis) > least:
            yield from _solved(kinematics, Pose(rotation, position))


def wide_views(kinematics: Kinematics, camera: Camera, pan: float) -> Iterator[np.ndarray]:
    """Yield joints that show the most of the work, ``pan`` radians round from the ready pose."""
    arm, mount, axis = kinematics.description, _mount(kinematics, camera), kinematics.pan_axis
    turn, table = turn_about((0, 0, 1), pan)[:2, :2], arm.workspace.table_height
    work = turn @ work_offset(kinematics)
    reach, bearing = float(np.linalg.norm(work)), kinematics.bearing(axis + work)
    across = work[::-1] * [-1, 1] * min(_WIDE, _WIDEST / reach)
    steps = np.linspace(-1, 1, 7)
    grid = [axis + work * (1 + _DEEP * a) + across * b for a in steps for b in steps]
    points, placed = np.insert(grid, 2, table, axis=1), kinematics.placed(camera, arm.home)
    outline, size = (
        GripperOutline(kinematics, placed, np.array(arm.home)),
        [camera.width, camera.height],
    )
    scored, headings = [], enumerate(_headings(kinematics, mount, axis + work))
    for (second, heading), out, up, lean in itertools.product(headings, _RADII, _HEIGHTS, _LEANS):
        position = np.append(axis + out * work, table + up * reach)
        tool = Pose(leaning(bearing, lean, heading), position)
        seen = (tool @ mount).inverse().apply(points)
        shares = camera.project(seen) / size
        shown = (seen[:, 2] > 0) & ((shares > 0.05) & (shares < 0.95)).all(1)
        shown &= ~outline.covers(placed.pose.apply(seen))
        # Of views that show as much, the nearest and steepest is best.
        cost = _SIDEWAYS * second + 0.02 * (up + abs(lean - 0.3)) - shown.mean()
        scored.append((cost, tool))
    for _, tool in sorted(scored, key=lambda pair: pair[0]):
        yield from _solved(kinematics, tool)


def _mount(kinematics: Kinematics, camera: Camera) -> Pose:
    """Return ``tool_from_camera``. For a camera on an earlier link, it holds near the ready pose."""
    ready = kinematics.description.ready
    return kinematics.tool_pose(ready).inverse() @ kinematics.placed(camera, ready).pose


def _headings(kinematics: Kinematics, mount: Pose, target: np.ndarray) -> tuple[float, float]:
    """Return the jaw's heading that gives an upright picture, as the model knows them, and its usual one."""
    bearing, usual = kinematics.bearing(target), natural_heading(kinematics, target)
    x, y, _ = leaning(bearing, 0, usual) @ mount.rotation[:, 0]
    return usual + bearing - np.pi / 2 - np.arctan2(y, x), usual


def _solved(kinematics: Kinematics, tool: Pose) -> list[np.ndarray]:
    is_inside = kinematics.description.workspace.excess(tool.translation).max() < 0
    joints = solve_afresh(kinematics, tool) if is_inside else None
    return [] if joints is None else [joints]


def work_offset(kinematics: Kinematics) -> np.ndarray:
    """Return the (2,) metres from the pan axis to the ready pose, which is the middle of the work."""
    return kinematics.tool_pose(kinematics.description.ready).translation[:2] - kinematics.pan_axis


def hides_table(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> bool:
    """Return whether the arm may be between the scene's camera and a thing before or beside its base."""
    if scene.camera is None:
        return True
    eye, spheres = scene.camera.pose.translation, kinematics.collision_spheres(joints)
    spheres[:, 2] -= kinematics.collision_radii
    level = scene.table_height + _HIGHEST_THING
    spheres = spheres[(spheres[:, 2] > level) & (spheres[:, 2] < eye[2])]
    behind = eye + (spheres - eye) * (eye[2] - level) / (eye[2] - spheres[:, 2:])
    offsets = behind[:, :2] - kinematics.pan_axis
    is_clear = np.linalg.norm(offsets, axis=1) > _CLEAR_OF_BASE
    return bool((is_clear & (offsets @ work_offset(kinematics) > 0)).any())
