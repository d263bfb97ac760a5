"""Taking out of what the camera reports the arm itself, and other objects that are none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.relations import rests_on
from spatio_perception.scene.world import closest
from spatio_robot import Kinematics

from spatio_policies.grounding.parts import is_a_part
from spatio_policies.grounding.silhouette import GripperOutline

_SELF = 0.035  # metres from the arm, within which a point is taken to be the arm
_LOW = 0.045  # metres above the table, below which a point is part of a foot
# The confidences below which a thing by the arm, and any thing from a camera on it, are doubted.
_FAINT, _SURE = 0.7, 0.4
# A thing with this share of its points beside a finger keeps only so much of its confidence.
_GRAZED, _HIDDEN = 0.03, 0.7
_FOOT, _NEIGHBOURS = 0.03, 4


def standing_obstacles(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> np.ndarray:
    """Return (N, 3) unnamed points that stand on the table, and are not the arm at ``joints``.

    Depth smears round the arm's edges. Those points hang in the air, and real things have a foot.
    """
    points = scene.obstacles
    gaps = np.linalg.norm(points[:, None] - kinematics.collision_spheres(joints), axis=-1)
    points = points[(gaps - kinematics.collision_radii).min(1) > _SELF]
    low, high = _base_box(kinematics, joints)
    box = kinematics.description.workspace
    points = points[
        ((points[:, :2] < low - _SELF) | (points[:, :2] > high + _SELF)).any(1)
        & (points[:, :2] > np.subtract(box.lower, 0.1)).all(1)
        & (points[:, :2] < np.add(box.upper, 0.1)).all(1)
    ]
    feet = cKDTree(points[points[:, 2] <= scene.table_height + _LOW, :2])
    points = points[feet.query_ball_point(points[:, :2], _FOOT, return_length=True) >= _NEIGHBOURS]
    return points[cKDTree(points).query_ball_point(points, _FOOT, return_length=True) > _NEIGHBOURS]


def without_gripper(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> Scene:
    """Return a carried camera's scene without its own gripper, which RGB takes to lie on the table."""
    if scene.camera is None:
        return scene
    outline = GripperOutline(kinematics, scene.camera, joints)

    def covered(thing: SceneObject) -> float:
        points = np.empty((0, 3)) if thing.points is None else thing.points
        return float(outline.covers(points).sum() / max(len(points), 1))

    gripper = [one for one in scene.objects if one.confidence < _SURE or covered(one) > 0.5]
    objects = tuple(
        replace(one, confidence=_HIDDEN * one.confidence) if covered(one) > _GRAZED else one
        for one in scene.objects
    )
    scene = replace(
        scene, objects=objects, obstacles=scene.obstacles[~outline.covers(scene.obstacles)]
    )
    return _without(scene, lambda thing: any(map(thing.is_same, gripper)))


def without_arm(kinematics: Kinematics, scene: Scene, joints: np.ndarray) -> Scene:
    """Return the scene without parts of the arm, which stood at ``joints``, that passed for objects.

    They stand where its base does, or else hang in the air beside it and no phrase asks for them.
    """
    spheres, (low, high) = kinematics.collision_spheres(joints), _base_box(kinematics, joints)
    asked = [one for found in scene.matches.values() for one in found]

    def lies_on_arm(thing: SceneObject) -> bool:
        """Its box has been extended down to the table, and only its points show that it hangs."""
        if thing.points is None or thing.confidence > _FAINT or not len(thing.points):
            return False
        gaps = (
            np.linalg.norm(thing.points[::5, None] - spheres, axis=-1) - kinematics.collision_radii
        )
        return bool(np.median(gaps.min(1)) < _SELF)

    def is_arm(thing: SceneObject) -> bool:
        gap = (np.linalg.norm(spheres - thing.position, axis=1) - kinematics.collision_radii).min()
        hangs = (
            thing.underside > scene.table_height + _SELF
            and gap < _SELF + thing.length / 2
            and not any(rests_on(thing, other) for other in scene.objects if other is not thing)
        )
        in_base = ((low < thing.position[:2]) & (thing.position[:2] < high)).all()
        at_base = thing.covers(kinematics.pan_axis, 1.3)
        return bool(in_base) or (
            (hangs or at_base or lies_on_arm(thing)) and not any(map(thing.is_same, asked))
        )

    return _without(scene, lambda thing: is_arm(thing) or is_a_part(thing, scene))


def _without(scene: Scene, is_none: Callable[[SceneObject], bool]) -> Scene:
    def others(things: tuple[SceneObject, ...]) -> tuple[SceneObject, ...]:
        return tuple(thing for thing in things if not is_none(thing))

    matches = {phrase: others(found) for phrase, found in scene.matches.items()}
    ambiguous = tuple(
        phrase
        for phrase in scene.ambiguous
        if len(matches[phrase]) == len(scene.matches[phrase]) or len(closest(matches[phrase])) > 1
    )
    return replace(scene, objects=others(scene.objects), matches=matches, ambiguous=ambiguous)


def _base_box(kinematics: Kinematics, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the most x and y of the arm's fixed links."""
    hulls = enumerate(kinematics.hulls(joints))
    fixed = [hull[:, :2] for geom, hull in hulls if geom not in kinematics.moving_geoms]
    corners = np.vstack([kinematics.pan_axis - _SELF, kinematics.pan_axis + _SELF, *fixed])
    return corners.min(0), corners.max(0)
