"""Where a thing may be set down: in or on another, or on free table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.relations import gaps_at
from spatio_robot import Kinematics

from spatio_policies.grasping.pick import is_in_reach, out_of_reach
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.approach import turn_about
from spatio_policies.motion.shape import floor_of, without_handle

Badness = Callable[[SceneObject, np.ndarray], np.ndarray]  # of a thing at each of (N, 2) centres
_GRID, _AROUND = 0.01, 0.3  # metres between the table's points, and from the middle to the last
_LEAST_GAP, _ROOMY = 0.009, 0.03  # metres to other things
_APART, _MOST_POINTS, _MOST_TRIED = 0.019, 10, 40
_TURNS = np.radians([0, 45, 90, 135])
_BASE = 0.1  # metres round the arm's pan axis
_BORDER = 0.04  # the share of the picture at each edge, where a thing could not be seen whole


@dataclass(frozen=True)
class Site:
    """A place to set an object down: on or in a support, or on the table.

    ``points`` are (2,) candidates for the object's centre, each with its cost. Heights are in
    metres.
    """

    level: float  # that the thing rests at
    top: float  # of the rim that it must pass over
    points: Sequence[tuple[np.ndarray, float]]
    no_room: Outcome
    too_far: Outcome
    support: SceneObject | None = None  # None is the table
    badness: Badness | None = None  # over 1 where the thing, as it is turned, is out of place


def site_of(
    kinematics: Kinematics,
    scene: Scene,
    thing: SceneObject,
    destination: SceneObject,
    leave_room: bool = False,
) -> Site:
    """Return the site for setting ``thing`` in or on ``destination``.

    With ``leave_room``, a thing goes to one side of its container, for another to follow.
    """
    destination, label = without_handle(destination), destination.label
    level = destination.underside + floor_of(destination) if destination.hollow else destination.top
    occupants = [
        other
        for other in scene.objects
        if not (other.is_same(thing) or other.is_same(destination))
        and destination.covers(other.position)
        and other.top > level + 0.002
    ]
    no_room = Outcome("blocked", f"The arm cannot get to the {label} without hitting something.")
    if occupants and not destination.hollow:
        reason = f"The {occupants[0].label} is on top of the {label}. Move it first."
        no_room = Outcome("impossible", reason)
    points = list(_points_on(destination, thing, occupants, leave_room))
    too_far = out_of_reach(destination, kinematics.pan_axis)
    return Site(level, destination.top, points, no_room, too_far, destination)


def _points_on(
    destination: SceneObject, thing: SceneObject, occupants: list[SceneObject], leave_room: bool
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the destination's middle, and points round it if there is room, with their costs."""
    usable = destination.size[:2] / 2 * (0.7 if destination.hollow else 0.9)
    free = (usable - thing.length / 2).clip(min=0)
    axes = turn_about((0, 0, 1), destination.yaw)[:2, :2]
    angles = np.arange(8 if free.max() > 0.005 else 0) * np.pi / 4
    offsets = [axes @ (free * [np.cos(angle), np.sin(angle)]) for angle in angles]
    for offset in (np.zeros(2), *offsets):
        point = destination.position[:2] + offset
        cost = 0.3 * (offset.any() != leave_room)
        for other in occupants:
            overlap = (other.length + thing.length) / 2 - other.distance_to(point)
            cost += 40 * max(0.0, overlap + 0.005)
        yield point, cost


def site_on_table(
    kinematics: Kinematics,
    scene: Scene,
    thing: SceneObject,
    middle: np.ndarray,
    badness: Badness,
    where: str,
    may_turn: bool,
) -> Site:
    """Return free table around ``middle``, in reach and in view, where ``badness`` is at most 1."""
    steps, table = np.arange(-_AROUND, _AROUND + _GRID / 2, _GRID), scene.table_height
    points = middle[:2] + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    costs = badness(thing, points)
    points, costs = points[costs <= 1], costs[costs <= 1]
    others = [one for one in scene.objects if not one.is_same(thing)]

    def room(turn: float) -> np.ndarray:
        turned = replace(thing, yaw=thing.yaw + turn)
        return np.min(
            [np.full(len(points), _ROOMY), *(gaps_at(turned, points, o) for o in others)], 0
        )

    gaps = np.max([room(turn) for turn in (_TURNS if may_turn else _TURNS[:1])], axis=0)
    raised = np.insert(points, 2, table + kinematics.jaw.reach + thing.height / 2, axis=1)
    is_free = gaps > _LEAST_GAP
    is_free &= np.linalg.norm(points - kinematics.pan_axis, axis=1) > _BASE + thing.width / 2
    if camera := scene.camera:
        pixels = camera.project(camera.pose.inverse().apply(raised)) / [camera.width, camera.height]
        is_free &= ((pixels > _BORDER) & (pixels < 1 - _BORDER)).all(1)
    costs = costs + 1 - gaps / _ROOMY + np.linalg.norm(points - thing.position[:2], axis=1)
    tried: list[np.ndarray] = []
    chosen: list[tuple[np.ndarray, float]] = []
    for row in np.flatnonzero(is_free)[np.argsort(costs[is_free], kind="stable")]:
        if len(chosen) == _MOST_POINTS or len(tried) == _MOST_TRIED:
            break
        if all(np.linalg.norm(points[row] - one) > _APART for one in tried):
            tried.append(points[row])
            is_inside = kinematics.description.workspace.excess(raised[row]).max() < 0
            if is_inside and is_in_reach(kinematics, raised[row]):
                chosen.append((points[row], float(costs[row])))
    no_room = Outcome("blocked", f"There is no free room in view for the {thing.label} {where}.")
    too_far = Outcome("out_of_reach", f"The arm cannot reach to put the {thing.label} {where}.")
    no_room = too_far if tried and not chosen else no_room
    return Site(table, table, chosen, no_room, too_far, badness=badness)
