"""Finding free, level room in or on a destination for a thing that is in the gripper."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_robot import Pose

from spatio_policies.grasping.pick import out_of_reach
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.approach import (
    LETTING_GO,
    ApproachPath,
    descent_to,
    leaning,
    natural_heading,
    roll_cost,
    solve_afresh,
    turn_about,
)
from spatio_policies.motion.collision import MARGIN, CollisionWorld
from spatio_policies.motion.shape import floor_of, shape_of, without_handle

_DROP = 0.002
_STEP_ASIDE = 0.004  # of a fixed finger, as the other opens
_RAISE = 0.007  # metres between the heights that are tried in a container
_TILTS = (0.0, 0.15, -0.15, 0.3, -0.3, 0.5)  # of the thing, from how it stood
_MOST_TILT_ON_TOP = 0.15
_OVER_THE_RIM, _LEAST_RISE = 0.03, 0.035
_MOST_HAND_CHECKS, _MOST_SOLVES = 400, 20


class _Spot(NamedTuple):
    point: np.ndarray  # (2,) for the thing's centre
    turn: float  # about the vertical, from how it stood
    tilt: float  # away from the base
    rise: float = 0.0  # above resting on the floor


class Placer:
    """With ``leave_room``, a thing goes to one side of its container, for another to follow.

    ``refusal`` says, once ``places`` has run out, why there are no more.
    """

    def __init__(
        self,
        world: CollisionWorld,
        scene: Scene,
        thing: SceneObject,
        destination: SceneObject,
        leave_room: bool = False,
    ) -> None:
        self._world, self._kinematics = world, world.kinematics
        destination = without_handle(destination)
        self._thing, self._destination, self._leave_room = thing, destination, leave_room
        self._level = destination.top
        if destination.hollow:
            self._level = destination.underside + floor_of(destination)
        self._occupants = [
            other
            for other in scene.objects
            if not (other.is_same(thing) or other.is_same(destination))
            and destination.covers(other.position)
            and other.top > self._level + _DROP
        ]
        self.refusal = out_of_reach(destination, self._kinematics.pan_axis)

    def _is_close(self, other: SceneObject) -> bool:
        return other.is_same(self._destination) or other.covers(self._destination.position)

    def _is_under(self, other: SceneObject) -> bool:
        return self._is_close(other) and not (other.hollow and other.is_same(self._destination))

    def _aside(self, tool: Pose) -> Pose:
        step = _STEP_ASIDE * (not self._kinematics.description.gripper.centred)
        return Pose(tool.rotation, tool.translation - step * tool.rotation[:, 0])

    def places(self, grasp: ApproachPath) -> Iterator[ApproachPath]:
        """Yield ways to set the thing down, best first."""
        kinematics, destination = self._kinematics, self._destination
        checker = self._world.checker(grasp.tool_from_object, self._thing.is_same, self._is_close)
        needs, jaw = checker.needs(False), kinematics.jaw.value_for(grasp.width + LETTING_GO)
        # The fingers need room to open in, even if the container is not quite where it seems.
        emptied = self._world.checker(None, self._thing.is_same, self._is_under)
        own = self._world.owned_by(self._is_close)
        queue: list[tuple[float, int, _Spot, Pose | None]] = [
            (cost, number, spot, None) for number, (cost, spot) in enumerate(self._spots(grasp))
        ]
        heapq.heapify(queue)
        failures: Counter[tuple[float, ...]] = Counter()
        checks, solves, blocked = 0, 0, False
        rises = np.arange(0, destination.top - self._level + 2 * _RAISE, _RAISE)
        rises = rises if destination.hollow else rises[:1]
        while queue and solves < _MOST_SOLVES:
            cost, number, spot, tool = heapq.heappop(queue)
            kind = (spot.tilt, *np.round(spot.point / 0.03))
            if failures[kind] >= 4:
                continue
            if tool is not None:
                solves += 1
                if (path := self._path(grasp, tool, jaw)) is None:
                    failures[kind] += 1
                elif checker.is_clear(
                    [np.append(q[:-1], jaw) for q in path.descent], needs - 0.002
                ):
                    yield path
                else:
                    blocked = True
            elif checks < _MOST_HAND_CHECKS:
                # What cannot be lowered to the floor is let go as low as it can be.
                for rise in rises:
                    checks, tool = checks + 1, self._tool(grasp, spot._replace(rise=rise))
                    gaps = checker.hand_gaps(tool, jaw)
                    if (gaps >= needs).all() and (
                        emptied.hand_gaps(self._aside(tool), jaw) >= needs
                    ).all():
                        crowding = 1 - gaps[checker.solid & ~own].min(initial=MARGIN) / MARGIN
                        heapq.heappush(
                            queue, (cost + 20 * rise + 0.4 * crowding, number, spot, tool)
                        )
                        break
        if blocked or not solves:
            self.refusal = self._no_room()

    def _no_room(self) -> Outcome:
        label = self._destination.label
        if self._occupants and not self._destination.hollow:
            other = self._occupants[0].label
            return Outcome("impossible", f"The {other} is on top of the {label}. Move it first.")
        return Outcome("blocked", f"The arm cannot get to the {label} without hitting something.")

    def _spots(self, grasp: ApproachPath) -> Iterator[tuple[float, _Spot]]:
        thing, destination = self._thing, self._destination
        x, y, _ = grasp.tool_from_object.rotation[0]  # the closing line, as the thing stood
        unrolled = natural_heading(self._kinematics, destination.position) - np.arctan2(y, x)
        turns = [(unrolled + step * np.pi / 6, 0.0) for step in range(12)]
        if not (destination.round or thing.round):
            # Lying the same way, two long things fit best.
            penalty = min(1.0, destination.length / destination.width - 1)
            turns = [(turn, penalty) for turn, _ in turns]
            turns += [(destination.yaw - thing.yaw + half * np.pi, 0.0) for half in range(2)]
        backwards = grasp.tool_from_object.rotation[2]
        lean = 0.0 if self._kinematics.tilts_any_way else np.arccos(min(backwards[2], 1.0))
        # A gripper that leans only in the arm's plane tips the thing, unless the two turn together.
        with_the_arm = self._kinematics.bearing(destination.position) - np.arctan2(
            *-backwards[1::-1]
        )
        turns += [(with_the_arm, 0.0)] * bool(lean > 0.1)
        most = max(_TILTS) if destination.hollow else _MOST_TILT_ON_TOP
        for (point, away), (turn, askew), tilt in itertools.product(self._points(), turns, _TILTS):
            tipped = abs(tilt) + 2 * np.sin(lean) * abs(np.sin((turn - with_the_arm) / 2))
            if tipped <= most + 0.05:
                cost = away + askew + roll_cost(turn - unrolled) + 3 * tipped
                yield cost, _Spot(point, turn, tilt)

    def _points(self) -> Iterator[tuple[np.ndarray, float]]:
        """Yield the destination's middle, and points round it if there is room, with their costs."""
        thing, destination = self._thing, self._destination
        usable = destination.size[:2] / 2 * (0.7 if destination.hollow else 0.9)
        free = (usable - thing.length / 2).clip(min=0)
        axes = turn_about((0, 0, 1), destination.yaw)[:2, :2]
        angles = np.arange(8 if free.max() > 0.005 else 0) * np.pi / 4
        offsets = [axes @ (free * [np.cos(angle), np.sin(angle)]) for angle in angles]
        for offset in (np.zeros(2), *offsets):
            point = destination.position[:2] + offset
            cost = 0.3 * (offset.any() != self._leave_room)
            for other in self._occupants:
                overlap = (other.length + thing.length) / 2 - other.distance_to(point)
                cost += 40 * max(0.0, overlap + 0.005)
            yield point, cost

    def _tool(self, grasp: ApproachPath, spot: _Spot) -> Pose:
        """Return the tool's pose that holds the thing just above the spot."""
        thing, held = self._thing, grasp.tool_from_object.inverse()
        centre = thing.position[:2] if self._destination.hollow else shape_of(thing).centre_of_mass
        pivot = np.append(centre, thing.underside)
        reach = turn_about((0, 0, 1), spot.turn) @ (held.translation - pivot)
        bearing = self._kinematics.bearing(spot.point + reach[:2])
        turn = spot.turn
        if self._kinematics.tilts_any_way:
            rotation = leaning(bearing, spot.tilt, turn)
        else:
            x, y, z = held.rotation[:, 2]
            lean, heading = np.arccos(min(z, 1.0)), np.arctan2(-y, -x)
            rotation = leaning(bearing, lean + spot.tilt, turn) @ leaning(heading, -lean, 0)
        lowest = ((np.vstack(grasp.pieces) - pivot) @ rotation[2]).min()
        target = np.append(spot.point, self._level + _DROP + spot.rise - lowest)
        return Pose(rotation, target - rotation @ pivot) @ held

    def _path(self, grasp: ApproachPath, tool: Pose, jaw: float) -> ApproachPath | None:
        kinematics, gripper = self._kinematics, self._kinematics.description.gripper
        bottom = solve_afresh(kinematics, tool)
        across = None if bottom is None else kinematics.solve(self._aside(tool), bottom)
        if bottom is None or across is None:
            return None
        over = self._destination.top + grasp.grip_height + _OVER_THE_RIM - tool.translation[2]
        free = self._thing.height - grasp.grip_height + kinematics.jaw.reach + MARGIN
        descent = descent_to(
            kinematics, bottom, max(over - MARGIN, free, _LEAST_RISE), max(over, 0.06)
        )
        if descent is None:
            return None
        opening = (jaw - gripper.closed) / (gripper.open - gripper.closed)
        fingers = (tool @ grasp.tool_from_object).apply(grasp.fingers)
        return replace(grasp, descent=descent, across=across, opening=opening, fingers=fingers)
