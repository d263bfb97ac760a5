"""Finding free, level room at a site for a thing that is in the gripper."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from spatio_perception import SceneObject
from spatio_robot import Pose

from spatio_policies.grasping.sites import Site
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
from spatio_policies.motion.collision import MARGIN, Checker, CollisionWorld
from spatio_policies.motion.shape import shape_of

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
    """Searches for ways to set a held object down at a site.

    Once ``places`` is exhausted, ``refusal`` says why there are no more.
    """

    def __init__(self, world: CollisionWorld, thing: SceneObject, site: Site) -> None:
        self._world, self._kinematics = world, world.kinematics
        self._thing, self._site = thing, site
        self._is_container = bool(site.support and site.support.hollow)
        self.refusal, self._checks = site.too_far, 0

    def _is_close(self, other: SceneObject) -> bool:
        support = self._site.support
        return support is not None and (other.is_same(support) or other.covers(support.position))

    def _is_under(self, other: SceneObject) -> bool:
        support = self._site.support
        return self._is_close(other) and not (support and other.hollow and other.is_same(support))

    def _aside(self, tool: Pose) -> Pose:
        step = _STEP_ASIDE * (not self._kinematics.description.gripper.centred)
        return Pose(tool.rotation, tool.translation - step * tool.rotation[:, 0])

    def places(self, grasp: ApproachPath) -> Iterator[ApproachPath]:
        """Yield ways to set the thing down, best first."""
        kinematics, site = self._kinematics, self._site
        checker = self._world.checker(grasp.tool_from_object, self._thing.is_same, self._is_close)
        needs, jaw = checker.needs(False), kinematics.jaw.value_for(grasp.width + LETTING_GO)
        # What is held comes to rest on the table, so its height there is no measure of safety.
        needs[-2] = min(needs[-2], _DROP / 2) if site.support is None else needs[-2]
        # The fingers need room to open in, even if the container is not quite where it seems.
        emptied = self._world.checker(None, self._thing.is_same, self._is_under)
        queue: list[tuple[float, int, _Spot, Pose | None]] = [
            (cost, number, spot, None) for number, (cost, spot) in enumerate(self._spots(grasp))
        ]
        heapq.heapify(queue)
        failures: Counter[tuple[float, ...]] = Counter()
        self._checks, solves, blocked = 0, 0, False
        while queue and solves < _MOST_SOLVES:
            cost, number, spot, tool = heapq.heappop(queue)
            kind = (spot.tilt, *np.round(spot.point / 0.03))
            if failures[kind] >= 4:
                continue
            if tool is None:
                if found := self._fit(grasp, spot, (checker, emptied), needs, jaw):
                    heapq.heappush(queue, (cost + found[0], number, spot, found[1]))
                continue
            solves += 1
            if (path := self._path(grasp, tool, jaw)) is None:
                failures[kind] += 1
            elif checker.is_clear([np.append(q[:-1], jaw) for q in path.descent], needs - 0.002):
                yield path
            else:
                blocked = True
        if blocked or not solves:
            self.refusal = site.no_room

    def _fit(
        self,
        grasp: ApproachPath,
        spot: _Spot,
        checkers: tuple[Checker, Checker],
        needs: np.ndarray,
        jaw: float,
    ) -> tuple[float, Pose] | None:
        """Return an added cost and the tool's pose at a spot, or None if the gripper collides.

        It is checked both with the object in its grip and after letting go.
        """
        site, (checker, emptied) = self._site, checkers
        turned = replace(self._thing, yaw=self._thing.yaw + spot.turn)
        if self._checks >= _MOST_HAND_CHECKS or (
            site.badness and site.badness(turned, spot.point[None]) > 1
        ):
            return None
        # What cannot be lowered to the floor is let go as low as it can be.
        highest = site.top - site.level + 2 * _RAISE if self._is_container else _RAISE
        for rise in np.arange(0, highest, _RAISE):
            self._checks += 1
            tool = self._tool(grasp, spot._replace(rise=rise))
            gaps = checker.hand_gaps(tool, jaw)
            if (gaps >= needs).all() and (emptied.hand_gaps(self._aside(tool), jaw) >= needs).all():
                others = checker.solid & ~self._world.owned_by(self._is_close)
                return 20 * rise + 0.4 * (1 - gaps[others].min(initial=MARGIN) / MARGIN), tool
        return None

    def _spots(self, grasp: ApproachPath) -> Iterator[tuple[float, _Spot]]:
        thing, support, points = self._thing, self._site.support, self._site.points
        if not points:
            return
        middle = points[0][0]
        x, y, _ = grasp.tool_from_object.rotation[0]  # the closing line, as the thing stood
        unrolled = natural_heading(self._kinematics, middle) - np.arctan2(y, x)
        turns = [(unrolled + step * np.pi / 6, 0.0) for step in range(12)]
        # Two long things fit best lying the same way, and on the table a thing keeps its heading.
        guide = support or thing
        if not (guide.round or thing.round):
            penalty = min(1.0, guide.length / guide.width - 1)
            turns = [(turn, penalty) for turn, _ in turns]
            turns += [(guide.yaw - thing.yaw + half * np.pi, 0.0) for half in range(2)]
        backwards = grasp.tool_from_object.rotation[2]
        lean = 0.0 if self._kinematics.tilts_any_way else np.arccos(min(backwards[2], 1.0))
        # A gripper that leans only in the arm's plane tips the thing, unless the two turn together.
        with_the_arm = self._kinematics.bearing(middle) - np.arctan2(*-backwards[1::-1])
        turns += [(with_the_arm, 0.0)] * bool(lean > 0.1)
        most = max(_TILTS) if self._is_container else _MOST_TILT_ON_TOP
        for (point, away), (turn, askew), tilt in itertools.product(points, turns, _TILTS):
            tipped = abs(tilt) + 2 * np.sin(lean) * abs(np.sin((turn - with_the_arm) / 2))
            if tipped <= most + 0.05:
                cost = away + askew + roll_cost(turn - unrolled) + 3 * tipped
                yield cost, _Spot(point, turn, tilt)

    def _tool(self, grasp: ApproachPath, spot: _Spot) -> Pose:
        """Return the tool's pose that holds the thing just above the spot."""
        thing, held = self._thing, grasp.tool_from_object.inverse()
        balances = self._site.support is not None and not self._is_container
        centre = shape_of(thing).centre_of_mass if balances else thing.position[:2]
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
        target = np.append(spot.point, self._site.level + _DROP + spot.rise - lowest)
        return Pose(rotation, target - rotation @ pivot) @ held

    def _path(self, grasp: ApproachPath, tool: Pose, jaw: float) -> ApproachPath | None:
        kinematics, gripper = self._kinematics, self._kinematics.description.gripper
        bottom = solve_afresh(kinematics, tool)
        across = None if bottom is None else kinematics.solve(self._aside(tool), bottom)
        if bottom is None or across is None:
            return None
        over = self._site.top + grasp.grip_height + _OVER_THE_RIM - tool.translation[2]
        free = self._thing.height - grasp.grip_height + kinematics.jaw.reach + MARGIN
        descent = descent_to(
            kinematics, bottom, max(over - MARGIN, free, _LEAST_RISE), max(over, 0.06)
        )
        if descent is None:
            return None
        opening = (jaw - gripper.closed) / (gripper.open - gripper.closed)
        fingers = (tool @ grasp.tool_from_object).apply(grasp.fingers)
        return replace(grasp, descent=descent, across=across, opening=opening, fingers=fingers)
