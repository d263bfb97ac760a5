"""The geometry of a pick and a place: which way to turn the gripper, and the joints to pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation
from spatio_perception import Scene, SceneObject
from spatio_robot import Kinematics, Pose

from spatio_policies.executor.goals import Goal
from spatio_policies.executor.interfaces import Outcome
from spatio_policies.grasping.grips import grip_of
from spatio_policies.grasping.presets import STANDARD, GraspPreset
from spatio_policies.motion.clearance import FINGERTIPS, clearance, footprint, held_spheres, tops_of

_TIP_CLEARANCE = 0.005
_DROP = 0.002
_CONTAINER_FLOOR = 0.005
_CARRY_HEIGHTS = (0.1, 0.14)  # of the tool above the table: the least and the most
# A short arm points straight down only near the table, so higher up it leans outwards.
_TILTS = (0.0, 0.15, 0.3, 0.45, 0.6, 0.8)
_MAX_GRASP_TILT = 0.3
_ENOUGH_ROOM = 0.015
_ELONGATED = 1.25  # a thing's length over its width, from which it is gripped across
_DEEPEST_GRIP = 0.03  # below a tall thing's top
# The links' spheres are rounder than they are, so a sphere this far into a neighbour only nears it.
_BRUSH = 0.005
_MOST_HEADINGS = 6
_SNUGGEST, _FINGERS = 0.95, 0.04  # the share of a container's length, and metres beside a thing
_OVER_THE_RIM = 0.02
_LETTING_GO = 0.8  # the share of its travel that the jaw is open by then
_NEAR = 0.33  # metres from the base, within which a tall thing raises the carry


@dataclass(frozen=True, eq=False)
class ApproachPath:
    """Joint waypoints from carrying height down to the object, and a small move across there."""

    descent: Sequence[np.ndarray]
    across: np.ndarray
    grip_height: float  # of the tool above the object's underside
    opening: float = 1.0  # the share of the jaw's travel, on the way down


def leaning(bearing: float, tilt: float, yaw: float) -> np.ndarray:
    """The tool's rotation, with its tip tilted away from the base and its jaw at this heading."""
    outward = np.array([np.sin(bearing), -np.cos(bearing), 0])
    return (Rotation.from_rotvec(tilt * outward) * Rotation.from_euler("z", yaw)).as_matrix()


def jaw_headings(thing: SceneObject) -> np.ndarray:
    """Those at which it can be gripped."""
    if thing.length > _ELONGATED * thing.width:
        return thing.yaw + np.array([0.5, 1.5]) * np.pi
    step = np.pi / 6 if thing.round else np.pi / 2
    return thing.yaw + np.arange(0, 2 * np.pi - 1e-6, step)


def other_objects(scene: Scene, besides: Sequence[SceneObject]) -> list[SceneObject]:
    return [other for other in scene.objects if not any(map(other.is_same, besides))]


def finger_room(
    scene: Scene, yaws: np.ndarray, centre: np.ndarray, width: float, besides: Sequence[SceneObject]
) -> np.ndarray:
    """For each heading, the least metres free round the fixed finger and the jaw, shut or open."""
    others = [one for one in other_objects(scene, besides) if not one.covers(centre)]
    long = [footprint(one) for one in others if one.length > _ELONGATED * one.width]
    points = np.concatenate([scene.obstacles[scene.obstacles[:, 2] < centre[2] + 0.04, :2], *long])
    centres = np.concatenate([np.reshape([one.position[:2] for one in others], (-1, 2)), points])
    radii = np.concatenate([[0.6 * one.width for one in others], np.zeros(len(points))])
    along = np.array([-width / 2 - 0.018, width / 2 + 0.012, width / 2 + 0.035])
    fingers = centre[:2] + along[:, None] * np.column_stack([np.cos(yaws), np.sin(yaws)])[:, None]
    gaps = np.linalg.norm(fingers[:, :, None] - centres, axis=-1) - radii
    return gaps.min((1, 2), initial=_ENOUGH_ROOM)


class Planner:
    def __init__(
        self,
        kinematics: Kinematics,
        scene: Scene,
        leave_room: bool = False,
        unseen: np.ndarray | None = None,
    ) -> None:
        """With ``leave_room``, a thing goes to one side of its container, for another to follow.

        ``unseen`` is the (N, 3) tops of what is in the way and is none of the scene's objects.
        """
        self._unseen = np.empty((0, 3)) if unseen is None else unseen
        self._kinematics, self._scene, self._leave_room = kinematics, scene, leave_room
        self._gripper = kinematics.description.gripper
        self._was_blocked = (
            False  # whether a neighbour ruled out the last heading that was in reach
        )
        near = [
            one
            for one in scene.objects
            if one.distance_to(kinematics.pan_axis) < _NEAR + one.length / 2
        ]
        tallest = max((thing.top for thing in near), default=0.0) - scene.table_height
        self._carry_height = scene.table_height + float(np.clip(tallest + 0.05, *_CARRY_HEIGHTS))

    def visits(
        self, goal: Goal, skip: int = 0, preset: GraspPreset = STANDARD
    ) -> tuple[ApproachPath, ApproachPath | None] | Outcome:
        """The grasp and, unless it is a lift, the release. Or else which is out of reach."""
        grasp, far = self.pick(goal.object, skip, preset), goal.object
        if grasp and goal.destination is None:
            return grasp, None
        if grasp and goal.destination:
            if release := self.place(goal.object, grasp, goal.destination):
                return grasp, release
            far = goal.destination
        if self._was_blocked:
            return Outcome(
                "blocked",
                f"The arm cannot get to the {far.label} without hitting something beside it.",
            )
        distance = far.distance_to(self._kinematics.pan_axis)
        return Outcome(
            "out_of_reach",
            f"The {far.label} is out of reach, {distance * 100:.0f} cm from the arm's base.",
        )

    def pick(
        self, thing: SceneObject, skip: int = 0, preset: GraspPreset = STANDARD
    ) -> ApproachPath | None:
        """The best reachable grasp, or a later one if ``skip`` have failed. None if out of reach."""
        table = self._scene.table_height
        z = max(
            thing.position[2],
            thing.top - _DEEPEST_GRIP,
            max(thing.underside, table) + self._gripper.tip_length + _TIP_CLEARANCE,
        )
        point, width = grip_of(thing)
        centre = np.append(point, z + preset.rise)
        yaws = self._rank(jaw_headings(thing), centre, width, [thing])
        if preset.heading is not None:
            askew = np.abs(np.sin(yaws - self._bearing(centre) - preset.heading))
            yaws = yaws[np.argsort(askew.round(3), kind="stable")]
        half, grip_height = width / 2, centre[2] - thing.underside
        opening, self._was_blocked = preset.opening(width, self._gripper.max_width), False
        for yaw in np.roll(yaws, -skip)[:_MOST_HEADINGS]:
            visit = self._visit(centre, yaw, half + preset.clearance, half + 0.002, grip_height)
            if visit and self._is_clear(visit, [thing], centre, opening):
                return replace(visit, opening=opening)
        return None

    def place(
        self, thing: SceneObject, grasp: ApproachPath, destination: SceneObject
    ) -> ApproachPath | None:
        """Set a held thing down in or on the destination. None if that is out of reach."""
        # What cannot be lowered into a container, with the fingers round it, is let go at its rim.
        fits = (
            thing.length < _SNUGGEST * destination.length
            and thing.width + _FINGERS < destination.width
        )
        level = (
            destination.underside + _CONTAINER_FLOOR
            if destination.hollow and fits
            else destination.top
        )
        over_it = destination.top + grasp.grip_height + _OVER_THE_RIM
        held = (
            held_spheres(thing, grasp.grip_height, self._gripper)
            if thing.length > 2 * thing.width
            else FINGERTIPS[:0]
        )
        centre = np.append(self._spot(thing, destination), level + _DROP + grasp.grip_height)
        half, yaws = grip_of(thing).width / 2, np.arange(12) * np.pi / 6
        if (aside := centre[:2] - destination.position[:2]).any():
            # The wall is on one side and a neighbour on the other, so the fingers go between.
            yaws = np.arctan2(aside[1], aside[0]) + np.array([-0.5, 0.5]) * np.pi
        elif min(one.length / one.width for one in (thing, destination)) > _ELONGATED:
            yaws = jaw_headings(destination)  # so that the two lie the same way
        self._was_blocked = False
        for yaw in self._rank(yaws, centre, thing.width, [thing, destination])[:_MOST_HEADINGS]:
            visit = self._visit(centre, yaw, half, half + 0.004, grasp.grip_height, over_it)
            if visit and self._is_clear(visit, [thing, destination], centre, _LETTING_GO, held):
                return visit
        return None

    def _is_clear(
        self,
        visit: ApproachPath,
        besides: Sequence[SceneObject],
        centre: np.ndarray,
        opening: float,
        held: np.ndarray = FINGERTIPS[:0],
    ) -> bool:
        """Return whether the way down misses every other object but what lies under the ``centre``."""
        others = [one for one in other_objects(self._scene, besides) if not one.covers(centre)]
        poses, gripper = np.array([*visit.descent, visit.across]), self._gripper
        poses[:, -1] = gripper.closed + opening * (gripper.open - gripper.closed)
        self._was_blocked = (
            clearance(self._kinematics, np.vstack([tops_of(others), self._unseen]), poses, held)
            < -_BRUSH
        )
        return not self._was_blocked

    def _spot(self, thing: SceneObject, destination: SceneObject) -> np.ndarray:
        """The middle of the destination, unless it is a container with something there."""
        middle = destination.position[:2]
        inside = [
            other
            for other in other_objects(self._scene, [thing, destination])
            if destination.covers(other.position) and other.width < destination.width
        ]
        if not (destination.hollow and (inside or self._leave_room)):
            return middle
        angles = self._bearing(middle) + np.arange(3, 15) * np.pi / 6
        spots = middle + max(0.0, 0.35 * destination.width - thing.length / 2) * np.column_stack(
            [np.cos(angles), np.sin(angles)]
        )
        if not inside:
            return spots[0]
        return max(
            [middle, *spots], key=lambda spot: min(other.distance_to(spot) for other in inside)
        )

    def _rank(
        self, yaws: np.ndarray, centre: np.ndarray, width: float, besides: Sequence[SceneObject]
    ) -> np.ndarray:
        """Headings of the jaw, best first: room for both fingers, then little wrist roll."""
        rolls = np.abs((yaws - self._bearing(centre) + np.pi) % (2 * np.pi) - np.pi)
        room = finger_room(self._scene, yaws, centre, width, besides)
        return yaws[np.argsort(0.002 * rolls + (rolls > 2.6) - room, kind="stable")]

    def _bearing(self, point: np.ndarray) -> float:
        x, y = point[:2] - self._kinematics.pan_axis
        return float(np.arctan2(y, x))

    def _visit(
        self,
        centre: np.ndarray,
        yaw: float,
        offset: float,
        then: float,
        grip_height: float,
        least_top: float = -np.inf,
    ) -> ApproachPath | None:
        """The fixed pad comes down ``offset`` from the centre, and moves to ``then`` from it."""
        if self._gripper.centred:
            offset = then = 0.0
        bearing = self._bearing(centre)

        def solve(
            z: float, pad: float, tilts: Sequence[float], start: np.ndarray
        ) -> Iterator[tuple[float, np.ndarray]]:
            for tilt in tilts:
                rotation = leaning(bearing, tilt, yaw)
                tool = Pose(rotation, np.append(centre[:2], z) - pad * rotation[:, 0])
                if (joints := self._kinematics.solve(tool, start)) is not None:
                    yield tilt, joints

        top = max(self._carry_height, centre[2] + 0.05, least_top)
        joints, tilt, ascent = np.array(self._kinematics.description.ready), 0.0, []
        tilts = [tilt for tilt in _TILTS if tilt <= _MAX_GRASP_TILT]
        for z in (
            centre[2],
            centre[2] + 0.012,
            centre[2] + 0.028,
            (centre[2] + 0.028 + top) / 2,
            top,
        ):
            solution = next(solve(z, offset, tilts, joints), None)
            if solution is None:
                return None
            tilt, joints = solution
            ascent.append(solution)
            tilts = [steeper for steeper in _TILTS if steeper >= tilt]
        across = next(solve(centre[2], then, [ascent[0][0]], ascent[0][1]), None)
        return (
            ApproachPath([joints for _, joints in reversed(ascent)], across[1], grip_height)
            if across
            else None
        )
