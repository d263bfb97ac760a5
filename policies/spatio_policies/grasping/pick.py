"""Choosing among an object's grasps by stability, clearance and reach, with the gripper's real shape."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_robot import Kinematics, Pose

from spatio_policies.grasping.presets import SNUG, STANDARD, GraspPreset
from spatio_policies.grasping.sampler import Grasp, sample_grasps
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.approach import (
    ApproachPath,
    descent_to,
    leaning,
    natural_heading,
    roll_cost,
    solve_afresh,
    turn_about,
)
from spatio_policies.motion.collision import MARGIN, CollisionWorld
from spatio_policies.motion.obstacles import padding_of
from spatio_policies.motion.shape import BOTTLE, WALL, neck_of, shape_of

_TIP_CLEARANCE = 0.004  # metres above what the object rests on
_DEEPEST, _SHALLOW, _LEAST_BITE = 0.04, 0.016, 0.004  # metres below its top
_BEFORE_CLOSING = 0.002  # between a fixed finger and the object
_LEANS, _PITCHES = (0.0, 0.15, 0.3, 0.5, 0.8, 1.15, 1.45), (-1.45, -0.7, 0.7, 1.45)
_MOST_SLANT = 0.3  # the sine of the closing line's angle to the level
_LIFT, _LEAST_LIFT, _OVER_THE_TOP = 0.09, 0.06, 0.025
_MOST_GRASPS, _MOST_HAND_CHECKS, _MOST_SOLVES = 40, 700, 40


class _Candidate(NamedTuple):
    grasp: Grasp
    level: float  # the tool's z
    yaw: float
    lean: float  # away from the base
    pitch: float  # about the closing line


class _Fit(NamedTuple):
    """A candidate at which the open gripper touches nothing."""

    candidate: _Candidate
    tool: Pose  # on the way down
    closed: Pose
    jaw: float


class Picker:
    """Searches for ways to pick up one object.

    Once ``picks`` is exhausted, ``refusal`` says why there are no more.
    """

    def __init__(
        self,
        world: CollisionWorld,
        scene: Scene,
        thing: SceneObject,
        preset: GraspPreset = STANDARD,
    ) -> None:
        self._world, self._thing, self._preset = world, thing, preset
        self._kinematics, self._table = world.kinematics, scene.table_height
        self._gripper, self._jaw = world.kinematics.description.gripper, world.kinematics.jaw
        self._roomy = preset.clearance + (preset.clearance > SNUG) * padding_of(thing, scene) / 2
        self._own = world.owned_by(lambda owner: owner.is_same(thing))
        self._checker = world.checker(unpadded=self._is_close)
        self._needs = self._checker.needs(False)
        self._needs[self._own] = _BEFORE_CLOSING / 2
        self.refusal = out_of_reach(thing, self._kinematics.pan_axis)

    def _is_close(self, other: SceneObject) -> bool:
        """Return whether ``other`` is the target object, or what it rests on or in.

        The gripper must enter the padding of these, so they are checked without it.
        """
        return other.is_same(self._thing) or other.covers(self._thing.position)

    def picks(self) -> Iterator[ApproachPath]:
        """Yield ways to pick the thing up, best first."""
        grasps = self._that_fit()
        if not grasps:
            self.refusal = self._misfit()
            return
        failures: Counter[tuple[float, ...]] = Counter()
        blocked, solves, fitted = False, 0, False
        for fit in self._fits(grasps):
            one, fitted = fit.candidate, True
            # Reach hardly depends on the heading, so two failures rule out the like.
            kind = (one.lean, one.pitch, round(one.level, 2), *np.round(one.grasp.point / 0.03))
            if failures[kind] >= 2:
                continue
            if (solves := solves + 1) > _MOST_SOLVES:
                break
            if (path := self._path(fit)) is None:
                failures[kind] += 1
            elif self._is_clear(path, fit.jaw):
                yield path
            else:
                blocked = True
        if blocked or not fitted or is_in_reach(self._kinematics, self._thing.position):
            self.refusal = Outcome(
                "blocked",
                f"The arm cannot get to the {self._thing.label} without hitting something.",
            )

    def _that_fit(self) -> list[Grasp]:
        # With anything thinner between its fingers, the gripper would read as empty.
        thinnest = self._jaw.gap_at(self._gripper.empty_below)
        lowest = self._lowest_level()
        return [
            grasp
            for grasp in sample_grasps(self._thing)
            if thinnest < (WALL if grasp.on_rim else grasp.width) <= self._gripper.max_width
            and grasp.top - lowest + self._jaw.tip_at(grasp.width) >= _LEAST_BITE
        ][:_MOST_GRASPS]

    def _lowest_level(self) -> float:
        return max(self._thing.underside, self._table) + self._jaw.reach + _TIP_CLEARANCE

    def _misfit(self) -> Outcome:
        thing, most = self._thing, self._gripper.max_width
        if thing.width > most:
            return too_wide(thing, most)
        return Outcome(
            "impossible",
            f"The {thing.label} is {thing.width * 1000:.0f} mm wide and "
            f"{thing.height * 1000:.0f} mm high, and has no two sides that this gripper can hold.",
        )

    def _levels(self, grasp: Grasp) -> Iterator[tuple[float, float]]:
        """Yield the tool heights (base-frame z) to try for a grasp, each with its cost."""
        tip = self._jaw.tip_at(grasp.width)
        # Both fingers must get past the middle of a rounded thing, or they squeeze it out.
        middle = (grasp.top + self._thing.underside) / 2 + min(0.0, tip - _LEAST_BITE)
        thing = self._thing
        if grasp.on_neck:
            yield grasp.top - _SHALLOW + min(0.0, tip - _LEAST_BITE), 0.0
            return
        if grasp.on_rim and thing.height > 2.5 * _SHALLOW:
            yield grasp.top - _SHALLOW + self._preset.rise, -0.1  # It swings less in a deep grip.
        if neck_of(thing):
            yield thing.underside + 0.5 * thing.height, 0.5
            return
        if not (thing.flat_top or thing.hollow) and thing.height > BOTTLE * thing.length:
            # Its box does not show where it tapers, so it is taken by its body, from the side.
            yield thing.underside + 0.5 * thing.height, 0.0
            yield grasp.top - _DEEPEST, 4.0
            return
        usual = grasp.top - _SHALLOW / 2 if grasp.on_rim else max(middle, grasp.top - _DEEPEST)
        usual = max(usual, self._lowest_level()) + self._preset.rise
        yield usual, 0.0
        if (high := grasp.top - _SHALLOW + tip) > usual + 0.005:
            yield high, 0.3 if self._thing.flat_top else 1.0
        if middle < usual - 0.02 and not grasp.on_rim:
            yield middle, 0.1

    def _candidates(self, grasps: list[Grasp]) -> Iterator[tuple[float, _Candidate]]:
        position, preferred = self._thing.position, self._preset.heading
        natural = natural_heading(self._kinematics, position)
        bearing = self._kinematics.bearing(position)
        pitches = _PITCHES if self._kinematics.tilts_any_way else ()
        for grasp in grasps:
            outward = abs(np.cos(grasp.heading - self._kinematics.bearing(grasp.point)))
            tilts = [(lean, 0.0) for lean in _LEANS if np.sin(lean) * outward <= _MOST_SLANT]
            tilts += [(0.0, pitch) for pitch in pitches]
            cost = grasp.cost
            if preferred is not None:
                cost += 3 * abs(np.sin(grasp.heading - bearing - preferred))
            for (level, extra), yaw, (lean, pitch) in itertools.product(
                self._levels(grasp), (grasp.heading, grasp.heading + np.pi), tilts
            ):
                tilting = 1.2 * lean + 1.5 * abs(pitch)
                total = cost + extra + roll_cost(yaw - natural) + tilting
                yield total, _Candidate(grasp, level, yaw, lean, pitch)

    def _fits(self, grasps: list[Grasp]) -> Iterator[_Fit]:
        """Yield the candidates at which the open gripper is collision-free, cheapest first.

        The check can only raise a cost, so it is put off until a candidate heads the queue.
        """
        queue: list[tuple[float, int, _Candidate | _Fit]] = [
            (cost, number, one) for number, (cost, one) in enumerate(self._candidates(grasps))
        ]
        heapq.heapify(queue)
        checks = 0
        while queue:
            cost, number, entry = heapq.heappop(queue)
            if isinstance(entry, _Fit):
                yield entry
            elif (checks := checks + 1) <= _MOST_HAND_CHECKS and (found := self._fit(entry)):
                heapq.heappush(queue, (cost + found[0], number, found[1]))

    def _fit(self, one: _Candidate) -> tuple[float, _Fit] | None:
        """Return a cost for tight clearance, and the fit at the roomiest free opening, or None."""
        width, jaw = one.grasp.width, self._jaw
        closed = self._tool(one, _BEFORE_CLOSING)
        touching = self._checker.hand_gaps(closed, jaw.value_for(width + 2 * _BEFORE_CLOSING))
        if (touching < self._needs)[~self._own].any():
            return None
        most = max((jaw.gaps[-1] - width) / 2, _BEFORE_CLOSING)
        for room, wider, cost in (
            (self._roomy, 0, 0.0),
            (self._roomy, 0.015, 0.05),
            (SNUG, 0, 0.4),
        ):
            room = min(room, most)
            tool, value = self._tool(one, room), jaw.value_for(width + 2 * room + wider)
            gaps = self._checker.hand_gaps(tool, value)
            halfway = jaw.value_for(width + room + wider / 2)
            if (gaps >= self._needs).all() and (
                self._checker.hand_gaps(closed, halfway) >= self._needs
            )[~self._own].all():
                beside = gaps[self._checker.solid & ~self._own].min(initial=MARGIN)
                tight = gaps[self._own].min(initial=room)
                cost += 0.7 * (1 - beside / MARGIN) + 0.5 * (1 - tight / self._roomy)
                cost += 0.1 * (gaps[self._checker.hidden] < 0).any()
                return cost, _Fit(one, tool, closed, value)
        return None

    def _tool(self, one: _Candidate, room: float) -> Pose:
        """Return the tool's pose, with a fixed finger ``room`` metres from the object's side."""
        offset = 0.0 if self._gripper.centred else one.grasp.width / 2 + room
        closing = np.array([np.cos(one.yaw), np.sin(one.yaw), 0])
        centre = np.append(one.grasp.point, one.level)
        bearing = self._kinematics.bearing(centre - offset * closing)
        rotation = turn_about(closing, one.pitch) @ leaning(bearing, one.lean, one.yaw)
        return Pose(rotation, centre - offset * rotation[:, 0])

    def _path(self, fit: _Fit) -> ApproachPath | None:
        kinematics, gripper, one = self._kinematics, self._gripper, fit.candidate
        bottom = solve_afresh(kinematics, fit.tool)
        across = None if bottom is None else kinematics.solve(fit.closed, bottom)
        if bottom is None or across is None:
            return None
        clear = self._thing.top - one.level + self._jaw.reach + _OVER_THE_TOP
        descent = descent_to(kinematics, bottom, max(clear, _LEAST_LIFT), _LIFT)
        if descent is None:
            return None
        closing = fit.closed.rotation[:, 0]
        # The moving finger pushes the object up to a fixed one.
        pushed = Pose(np.eye(3), -closing * _BEFORE_CLOSING * (not gripper.centred))
        return ApproachPath(
            descent,
            across,
            one.level - self._thing.underside,
            (fit.jaw - gripper.closed) / (gripper.open - gripper.closed),
            np.append(one.grasp.point, one.level)
            + np.outer([-0.5, 0.5], one.grasp.width * closing),
            kinematics.tool_pose(across).inverse() @ pushed,
            shape_of(self._thing).pieces,
        )

    def _is_clear(self, path: ApproachPath, jaw: float) -> bool:
        """Check the whole arm on the way down, and on the way up with the thing in its grip."""
        down = np.array([*path.descent, path.across])
        down[:, -1] = jaw
        # Inverse kinematics may end a millimetre from the pose that the gripper was checked at.
        if not self._checker.is_clear(down[:-1], self._needs - 0.001):
            return False
        up = np.array([path.across, *path.descent[-2::-1]])
        up[:, -1] = self._jaw.value_for(path.width)
        holding = self._world.checker(path.tool_from_object, self._thing.is_same, self._is_close)
        return holding.is_clear(up, holding.needs(False, up[0]) - 0.002)


def is_in_reach(kinematics: Kinematics, position: np.ndarray) -> bool:
    """Return whether the tool can get to a (3,) point from about straight above."""
    heading = natural_heading(kinematics, position)
    tool = Pose(leaning(kinematics.bearing(position), _LEANS[1], heading), position)
    return solve_afresh(kinematics, tool) is not None


def out_of_reach(thing: SceneObject, pan_axis: np.ndarray) -> Outcome:
    distance = thing.distance_to(pan_axis)
    return Outcome(
        "out_of_reach",
        f"The {thing.label} is out of reach, {distance * 100:.0f} cm from the arm's base.",
    )


def too_wide(thing: SceneObject, max_width: float) -> Outcome:
    return Outcome(
        "impossible",
        f"The {thing.label} is {thing.width * 100:.1f} cm wide, too wide for the gripper, "
        f"which takes {max_width * 100:.1f} cm.",
    )
