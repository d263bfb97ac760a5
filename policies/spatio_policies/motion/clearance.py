"""What stands in the arm's way, as points that are solid down to the table, and the gap to them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree
from spatio_perception import Scene, SceneObject
from spatio_robot import Kinematics
from spatio_robot.model.description import Gripper

from spatio_policies.executor.goals import rests_on

HELD = 0.028  # the radius of the fingertips with something small between them
_SLIP = 0.003  # metres by which a held thing may lie off its place
_TALL = 0.045  # what seems lower passes under a carried object
_TALLER = 0.03  # than it seems: one camera's depth flattens a tall thing
_SELF = 0.035  # points this near the arm are taken to be the arm
_FOOT, _NEIGHBOURS = 0.03, 4
_SPACING, _MOST_ALONG = 0.012, 16  # metres between an object's points, and their most along a side
_HEIGHT_DOUBT = 0.1  # the share by which an object may be taller than it seems


def standing_obstacles(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> np.ndarray:
    """(N, 3) tall points that are not the arm, which stood at ``joints``, and that have a foot.

    Depth smears round the arm's edges. Those points hang in the air, and real things stand.
    """
    points = scene.obstacles
    gaps = np.linalg.norm(points[:, None] - kinematics.collision_spheres(joints), axis=-1)
    points = points[(gaps - kinematics.collision_radii).min(1) > _SELF]
    points = points[np.linalg.norm(points[:, :2] - kinematics.pan_axis, axis=1) > 2.5 * _SELF]
    is_tall = points[:, 2] > scene.table_height + _TALL
    feet, tall = cKDTree(points[~is_tall, :2]), points[is_tall]
    tall = tall[feet.query_ball_point(tall[:, :2], _FOOT, return_length=True) >= _NEIGHBOURS]
    tall = tall[cKDTree(tall).query_ball_point(tall, _FOOT, return_length=True) > _NEIGHBOURS]
    return tall + np.array([0, 0, _TALLER])


def without_arm(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> Scene:
    """Return the scene without parts of the arm, which stood at ``joints``, that passed for objects.

    They stand where its base does or hang in the air beside it, and no phrase asks for them.
    """
    beads, asked = (
        kinematics.collision_spheres(joints),
        [one for found in scene.matches.values() for one in found],
    )

    def is_arm(thing: SceneObject) -> bool:
        gap = (np.linalg.norm(beads - thing.position, axis=1) - kinematics.collision_radii).min()
        hangs = (
            thing.underside > scene.table_height + _SELF
            and gap < _SELF + thing.length / 2
            and not any(rests_on(thing, other) for other in scene.objects if other is not thing)
        )
        is_base = thing.covers(kinematics.pan_axis, 1.3)
        return (hangs or is_base) and not any(map(thing.is_same, asked))

    return replace(scene, objects=tuple(thing for thing in scene.objects if not is_arm(thing)))


def footprint(thing: SceneObject) -> np.ndarray:
    """Return (N, 2) points that fill its footprint, out to the edge."""
    counts = np.clip(thing.size[:2] / _SPACING + 2, 3, _MOST_ALONG).astype(int)
    grid = np.stack(np.meshgrid(*(np.linspace(-1, 1, count) for count in counts)), -1).reshape(
        -1, 2
    )
    if thing.round:
        grid /= np.linalg.norm(grid, axis=1, keepdims=True).clip(min=1)
    cosine, sine = np.cos(thing.yaw), np.sin(thing.yaw)
    return thing.position[:2] + grid * thing.size[:2] / 2 @ [[cosine, sine], [-sine, cosine]]


def tops_of(things: Sequence[SceneObject]) -> np.ndarray:
    """Return (N, 3) points over the tops of these objects."""
    tops = [
        np.insert(footprint(thing), 2, thing.top + _HEIGHT_DOUBT * thing.height, axis=1)
        for thing in things
    ]
    return np.concatenate([np.empty((0, 3)), *tops])


def held_spheres(thing: SceneObject, grip_height: float, gripper: Gripper) -> np.ndarray:
    """Return (N, 4) centres in the tool's frame, and radii, that about cover a gripped object."""
    radius = max(thing.width, min(thing.height, HELD)) / 2 + _SLIP
    reach, lowest = max(thing.length / 2 - radius, 0), min(radius - _SLIP - grip_height, 0)
    along = np.linspace(-reach, reach, 1 + int(np.ceil(2 * reach / radius)))
    down = np.linspace(lowest, 0, 1 + int(np.ceil(-lowest / radius)))
    across = 0.0 if gripper.centred else thing.width / 2
    return np.array([(across, y, z, radius) for y in along for z in down])


FINGERTIPS = np.array([[0, 0, 0, HELD]])


def clearance(
    kinematics: Kinematics, obstacles: np.ndarray, poses: np.ndarray, held: np.ndarray = FINGERTIPS
) -> float:
    """Return the least gap in metres over (N, joints) poses, for the links and the ``held`` spheres."""
    least = np.inf
    if len(obstacles):
        radii = np.append(kinematics.collision_radii, held[:, 3])
        for pose, tool, rotation in zip(poses, *kinematics.tool_poses(poses), strict=True):
            centres = np.vstack(
                [kinematics.collision_spheres(pose), tool + held[:, :3] @ rotation.T]
            )
            # Most obstacles lie too far below the arm to matter.
            near = obstacles[obstacles[:, 2] > (centres[:, 2] - radii).min() - max(least, 0)]
            offsets = centres[:, None] - near
            offsets[..., 2] = offsets[..., 2].clip(min=0)
            gaps = np.sqrt(np.square(offsets).sum(-1).min(1, initial=np.inf)) - radii
            least = min(least, gaps.min())
    return float(least)
