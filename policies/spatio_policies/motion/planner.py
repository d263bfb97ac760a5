"""Finding a way between two poses: straight, or up and over, or else by OMPL's RRT-Connect."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from spatio_robot import Kinematics
from spatio_robot.safety.parking import raised

from spatio_policies.motion.approach import descent_to
from spatio_policies.motion.collision import Checker

_ROOM = 1.3  # radians past its two ends that a joint may go
_MOST_CHECKS = 8000  # A count, and not a time, so that a plan does not depend on the machine.
_TIGHT = 0.003  # metres past the obstacles' padding, where no route keeps the usual margin
_SHORTCUTS = 25
_RISES = (0.05, 0.12)  # metres
_TIPPING = 0.8  # radians past its tilt at the ends that a held thing may be tilted


def find_route(checker: Checker, start: np.ndarray, goal: np.ndarray) -> list[np.ndarray] | None:
    """Return the waypoints after ``start``, up to ``goal``, or None. The jaw stays as at the goal.

    It takes the roomiest sort of route that it can find.
    """
    start = np.append(start[:-1], goal[-1])
    usual = checker.needs(True, start, goal)
    tiers = [(usual, _MOST_CHECKS // 2), (np.minimum(usual, _TIGHT), _MOST_CHECKS)]
    if checker.unlikely.any():
        tiers.insert(0, (checker.needs(True, start, goal, wary=True), _MOST_CHECKS // 3))
    detours: list[list[np.ndarray]] = []
    for needs, most_checks in tiers:
        if checker.is_clear([start, goal], needs):
            return [goal]
        detours = detours or list(_plain_detours(checker.world.kinematics, start, goal))
        for route in detours:
            if checker.is_clear([start, *route], needs) and _stays_upright(checker, start, route):
                return route
        if found := _search(checker, start, goal, needs, most_checks):
            return found
    return None


def _plain_detours(
    kinematics: Kinematics, start: np.ndarray, goal: np.ndarray
) -> Iterator[list[np.ndarray]]:
    """Yield simple detours, which people find predictable: up and over, or by the home pose."""
    for rise in _RISES:
        ends = [descent_to(kinematics, joints, 0.0, rise) for joints in (start, goal)]
        yield [*(path[0] for path in ends if path), goal]
    yield [raised(kinematics, start), raised(kinematics, goal), goal]


def _least_upward(checker: Checker, start: np.ndarray, goal: np.ndarray) -> float:
    """Return the least vertical component that the tool's z axis may have on a route.

    This keeps a held object from tipping.
    """
    if checker.tool_from_carried is None:
        return -1.0
    upward = checker.world.kinematics.tool_poses(np.array([start, goal]))[1][:, 2, 2]
    return float(np.cos(np.arccos(upward.min().clip(-1, 1)) + _TIPPING))


def _stays_upright(checker: Checker, start: np.ndarray, route: list[np.ndarray]) -> bool:
    upward = checker.world.kinematics.tool_poses(np.array(route))[1][:, 2, 2]
    return bool(upward.min() >= _least_upward(checker, start, route[-1]))


def _search(
    checker: Checker, start: np.ndarray, goal: np.ndarray, needs: np.ndarray, most_checks: int
) -> list[np.ndarray] | None:
    from ompl import base, geometric, util

    kinematics, count = checker.world.kinematics, len(start) - 1
    least_upward, checks = _least_upward(checker, start, goal), itertools.count()

    def joints_of(state: Any) -> np.ndarray:
        return np.append(state[0:count], goal[-1])

    def is_valid(state: Any) -> bool:
        next(checks)
        is_free = checker.admits(joints_of(state), needs)
        return bool(is_free and checker.world.last_tool[1] >= least_upward)

    util.setLogLevel(util.LOG_NONE)
    util.RNG.setSeed(1)
    space, bounds = base.RealVectorStateSpace(count), base.RealVectorBounds(count)
    low = np.maximum(np.minimum(start, goal) - _ROOM, np.minimum(kinematics.lower, start))
    high = np.minimum(np.maximum(start, goal) + _ROOM, np.maximum(kinematics.upper, start))
    for joint in range(count):
        bounds.setLow(joint, float(low[joint]))
        bounds.setHigh(joint, float(high[joint]))
    space.setBounds(bounds)
    setup = geometric.SimpleSetup(space)
    setup.setStateValidityChecker(is_valid)
    information = setup.getSpaceInformation()
    information.setStateValidityCheckingResolution(checker.world.step / space.getMaximumExtent())
    ends = space.allocState(), space.allocState()
    ends[0][0:count], ends[1][0:count] = start[:-1].tolist(), goal[:-1].tolist()
    setup.setStartAndGoalStates(*ends)
    planner = geometric.RRTConnect(information)
    planner.setRange(0.4)
    setup.setPlanner(planner)
    setup.solve(base.PlannerTerminationCondition(lambda: next(checks) > most_checks))
    if not setup.haveExactSolutionPath():
        return None
    path, simplifier = setup.getSolutionPath(), geometric.PathSimplifier(information)
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path, _SHORTCUTS)
    simplifier.reduceVertices(path)
    return [joints_of(state) for state in path.getStates()[1:]]
