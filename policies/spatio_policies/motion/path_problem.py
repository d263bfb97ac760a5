"""The way from above one place to above another, and the one check that any route has to pass.

A route has ``STATIONS`` waypoints at even turns of the base. Each is a radius from the base's axis
and a height above the table, in metres.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from spatio_robot import Guard, Kinematics, Pose, UnsafeCommandError
from spatio_robot.model.trajectory import smooth_path

from spatio_policies.grasping.planning import leaning
from spatio_policies.motion.clearance import FINGERTIPS, clearance

STATIONS = 5
MARGIN = 0.012  # metres that a route keeps from what stands in the way
MAX_PROPOSALS = 200
_RADII, _RISES = (0.55, 0.7, 0.85, 1.0, 1.15), (0.0, 0.035, 0.07, 0.105)
_TILTS = (0.45, 0.8, 0.15, 1.15)


class PathProblem:
    def __init__(
        self,
        kinematics: Kinematics,
        obstacles: np.ndarray,
        start: np.ndarray,
        goal: np.ndarray,
        held: np.ndarray = FINGERTIPS,
    ) -> None:
        """``start`` and ``goal`` are joints, and ``held`` is as ``clearance`` takes it."""
        self._held = held
        self.kinematics, self.obstacles = kinematics, obstacles
        self.start, self.goal = start, np.append(goal[:-1], start[-1])
        self._table = kinematics.description.workspace.table_height
        self.ends = self.cylindrical(kinematics.tool_poses(np.array([start, goal]))[0])
        radius, height = self.ends[:, 1].mean(), self.ends[:, 2].min()
        self.radii, self.heights = radius * np.array(_RADII), height + np.array(_RISES)

    def cylindrical(self, points: np.ndarray) -> np.ndarray:
        """(N, 3) bearing, radius and height."""
        x, y = (points[:, :2] - self.kinematics.pan_axis).T
        return np.column_stack([np.arctan2(y, x), np.hypot(x, y), points[:, 2] - self._table])

    @cached_property
    def _lattice(self) -> np.ndarray:
        """(radii, heights, joints) straight ahead. NaN is out of reach."""
        kinematics = self.kinematics
        lattice = np.full((len(_RADII), len(_RISES), len(self.start)), np.nan)
        ready = np.array(kinematics.description.ready)
        for (row, radius), (column, height) in itertools.product(
            enumerate(self.radii), enumerate(self.heights)
        ):
            point = np.append(kinematics.pan_axis + np.array([radius, 0]), self._table + height)
            poses = (Pose(leaning(0, tilt, 0), point) for tilt in _TILTS)
            solutions = (kinematics.solve(pose, ready) for pose in poses)
            lattice[row, column] = next((j for j in solutions if j is not None), np.nan)
        return lattice

    @property
    def cells(self) -> np.ndarray:
        """(N, 2) radii and heights that are within reach."""
        rows, columns = np.nonzero(np.isfinite(self._lattice[..., 0]))
        return np.column_stack([self.radii[rows], self.heights[columns]])

    def waypoints(self, route: np.ndarray) -> np.ndarray:
        """(STATIONS + 2, joints) from the start to the goal. NaN where the route is out of reach."""
        joints = np.linspace(self.start, self.goal, STATIONS + 2)
        # The base, the wrist's roll and the jaw just go from their start to their goal.
        for waypoint, (radius, height) in zip(joints[1:-1], route, strict=True):
            weights = np.outer(_between(radius, self.radii), _between(height, self.heights))
            used = weights > 1e-9
            waypoint[1:-2] = (weights[used] @ self._lattice[used])[1:-2]
        return joints

    def clearance(self, waypoints: np.ndarray) -> float:
        if not np.isfinite(waypoints).all():
            return -np.inf
        path = smooth_path(list(waypoints), self.kinematics.description.max_speed)
        return clearance(self.kinematics, self.obstacles, path, self._held)

    def length(self, waypoints: np.ndarray) -> float:
        """Metres that the tool travels."""
        tools = self.kinematics.tool_poses(waypoints)[0]
        return float(np.linalg.norm(np.diff(tools, axis=0), axis=1).sum())

    @cached_property
    def margin(self) -> float:
        """A thing may be grasped close beside an obstacle. The route must then come no closer."""
        at_ends = clearance(
            self.kinematics, self.obstacles, np.array([self.start, self.goal]), self._held
        )
        return min(MARGIN, at_ends - 0.002)

    def admits(self, waypoints: np.ndarray) -> bool:
        """Whether it keeps its distance, and the guard would let all of it through."""
        if self.clearance(waypoints) < self.margin:
            return False
        guard = Guard(self.kinematics, self.start)
        try:
            for command in smooth_path(list(waypoints), self.kinematics.description.max_speed / 2):
                guard.admit(command)
        except UnsafeCommandError:
            return False
        return True

    def first_clear(self, routes: Iterable[np.ndarray]) -> np.ndarray | None:
        for route in itertools.islice(routes, MAX_PROPOSALS):
            if np.shape(route) == (STATIONS, 2) and np.isfinite(route).all():
                waypoints = self.waypoints(np.asarray(route))
                if self.admits(waypoints):
                    return waypoints
        return None


def _between(value: float, knots: np.ndarray) -> np.ndarray:
    """The knots' weights in a linear interpolation."""
    return np.array([np.interp(value, knots, row) for row in np.eye(len(knots))])


class Arcs:
    """The default path planner: one radius and one height throughout, with room to spare if it can."""

    def propose(self, course: PathProblem) -> Iterator[np.ndarray]:
        def cost(route: np.ndarray) -> float:
            waypoints = course.waypoints(route)
            return course.length(waypoints) - 10 * min(course.clearance(waypoints), 5 * MARGIN)

        yield from sorted((np.tile(cell, (STATIONS, 1)) for cell in course.cells), key=cost)
