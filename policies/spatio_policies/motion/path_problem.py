"""What a path planner that plugs in is given: two ends, and the check that its routes must pass.

A route has ``STATIONS`` waypoints at even turns of the base. Each is a radius from the base's axis
and a height above the table, in metres.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from spatio_robot import Kinematics, Pose

from spatio_policies.motion.approach import leaning, natural_heading, solve_afresh
from spatio_policies.motion.collision import MARGIN, Checker, CollisionWorld
from spatio_policies.motion.obstacles import columns_under
from spatio_policies.motion.planner import find_route

STATIONS = 5
SIGHT = 6 * MARGIN  # the widest clearance in metres that is told apart from a wider one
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
        checker: Checker | None = None,
    ) -> None:
        """Set up the problem of moving between the joint vectors ``start`` and ``goal``.

        ``obstacles`` is (N, 3) points that are solid down to the table. A ``checker``, if given,
        has the obstacles' real shapes and what is held.
        """
        self.kinematics, self.obstacles = kinematics, obstacles
        self.start, self.goal = start, np.append(goal[:-1], start[-1])
        self._table = kinematics.description.workspace.table_height
        self._checker = (
            checker
            or CollisionWorld(
                kinematics, columns_under(obstacles, self._table), sight=SIGHT
            ).checker()
        )
        self.ends = self.cylindrical(kinematics.tool_poses(np.array([start, goal]))[0])
        radius, height = self.ends[:, 1].mean(), self.ends[:, 2].min()
        self.radii, self.heights = radius * np.array(_RADII), height + np.array(_RISES)

    def cylindrical(self, points: np.ndarray) -> np.ndarray:
        """Return the (N, 3) bearing, radius and height above the table of base-frame points."""
        x, y = (points[:, :2] - self.kinematics.pan_axis).T
        return np.column_stack([np.arctan2(y, x), np.hypot(x, y), points[:, 2] - self._table])

    @cached_property
    def _lattice(self) -> np.ndarray:
        """The (radii, heights, joints) arm poses straight ahead, with NaN where out of reach."""
        kinematics = self.kinematics
        lattice = np.full((len(_RADII), len(_RISES), len(self.start)), np.nan)
        heading = natural_heading(kinematics, kinematics.pan_axis + np.array([1, 0]))
        for (row, radius), (column, height) in itertools.product(
            enumerate(self.radii), enumerate(self.heights)
        ):
            point = np.append(kinematics.pan_axis + np.array([radius, 0]), self._table + height)
            poses = (Pose(leaning(0, tilt, heading), point) for tilt in _TILTS)
            solutions = (solve_afresh(kinematics, pose) for pose in poses)
            lattice[row, column] = next((j for j in solutions if j is not None), np.nan)
        return lattice

    @property
    def cells(self) -> np.ndarray:
        """The (N, 2) radii and heights of the lattice cells that are within reach."""
        rows, columns = np.nonzero(np.isfinite(self._lattice[..., 0]))
        return np.column_stack([self.radii[rows], self.heights[columns]])

    def waypoints(self, route: np.ndarray) -> np.ndarray:
        """Return the (STATIONS + 2, joints) waypoints of a route, from the start to the goal.

        They are NaN where the route is out of reach.
        """
        joints = np.linspace(self.start, self.goal, STATIONS + 2)
        # The joints that no cell changes, such as the pan and the jaw, go straight to their goals.
        cells = self._lattice[np.isfinite(self._lattice[..., 0])]
        shaping = np.ptp(cells, axis=0) > 0.05 if len(cells) else slice(None)
        for waypoint, (radius, height) in zip(joints[1:-1], route, strict=True):
            weights = np.outer(_between(radius, self.radii), _between(height, self.heights))
            used = weights > 1e-9
            waypoint[shaping] = (weights[used] @ self._lattice[used])[shaping]
        return joints

    def clearance(self, waypoints: np.ndarray) -> float:
        """Return the least gap in metres between the obstacles and the arm with its load."""
        if not np.isfinite(waypoints).all():
            return -np.inf
        gaps = [self._checker.gaps(pose)[:-2] for pose in self._checker.along(waypoints)]
        return float(np.min(gaps, initial=SIGHT))

    def length(self, waypoints: np.ndarray) -> float:
        """Return the metres that the tool travels through these joint waypoints."""
        tools = self.kinematics.tool_poses(waypoints)[0]
        return float(np.linalg.norm(np.diff(tools, axis=0), axis=1).sum())

    @cached_property
    def margin(self) -> float:
        """The clearance in metres that a route must keep: ``MARGIN``, or less if an end has less.

        An object may be grasped close beside an obstacle, and the route must then come no closer.
        """
        at_ends = min(self.clearance(joints[None]) for joints in (self.start, self.goal))
        return min(MARGIN, at_ends - 0.002)

    def admits(self, waypoints: np.ndarray) -> bool:
        """Return whether joint waypoints keep clear of everything and stay in the workspace."""
        needs = self._checker.needs(True, self.start, self.goal)
        return bool(np.isfinite(waypoints).all()) and self._checker.is_clear(waypoints, needs)

    def with_room(self, metres: float) -> PathProblem:
        """Return the same problem, with every solid obstacle larger by this much."""
        checker = self._checker.padded(metres)
        return PathProblem(self.kinematics, self.obstacles, self.start, self.goal, checker)

    def planned_waypoints(self) -> np.ndarray | None:
        """Return the built-in planner's (N, joints) waypoints from the start to the goal, if it finds any."""
        route = find_route(self._checker, self.start, self.goal)
        return None if route is None else np.array([self.start, *route])

    def planned_routes(self) -> list[np.ndarray]:
        """Return the built-in planner's route at the stations, or nothing if it finds none."""
        if (waypoints := self.planned_waypoints()) is None:
            return []
        poses = np.array(list(self._checker.along(waypoints)))
        places = self.cylindrical(self.kinematics.tool_poses(poses)[0])
        bearings = np.linspace(self.ends[0, 0], self.ends[1, 0], STATIONS + 2)[1:-1]
        return [places[np.abs(places[:, 0] - bearings[:, None]).argmin(1), 1:]]

    def first_clear(self, routes: Iterable[np.ndarray]) -> np.ndarray | None:
        for route in itertools.islice(routes, MAX_PROPOSALS):
            if np.shape(route) == (STATIONS, 2) and np.isfinite(route).all():
                waypoints = self.waypoints(np.asarray(route))
                if self.admits(waypoints):
                    return waypoints
        return None


def _between(value: float, knots: np.ndarray) -> np.ndarray:
    """Return each knot's weight in a linear interpolation at ``value``."""
    return np.array([np.interp(value, knots, row) for row in np.eye(len(knots))])
