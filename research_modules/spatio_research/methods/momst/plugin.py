"""Refining a route's waypoints against clearance, length and goal error."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field
from spatio_policies.motion.path_problem import MARGIN, STATIONS, PathProblem

from spatio_research.methods.momst.algorithm import MASK, Search, Symbols

_AMPLE = 5 * MARGIN  # clearance beyond this earns nothing, nor does a collision deeper than it
_FAR_OFF = 0.15  # metres of goal error
_STEP = 0.02  # metres between neighbouring waypoints that the prior takes as usual
Weight = Annotated[float, Field(ge=0, le=100)]


class RouteProblem:
    """A route is a cell of the course at each station."""

    def __init__(self, course: PathProblem) -> None:
        self.course, self.cells = course, course.cells
        self.tried: dict[Symbols, np.ndarray] = {}
        self._direct = course.length(np.linspace(course.start, course.goal, STATIONS + 2))

    def route(self, sequence: Symbols) -> np.ndarray:
        return self.cells[list(sequence)]

    def prior(self, sequence: np.ndarray) -> np.ndarray:
        """Smoothness: a station is likeliest in line with those that are settled, or with the ends."""
        settled = np.flatnonzero(sequence != MASK)
        knots = settled if len(settled) else np.array([-1, STATIONS])
        known = self.cells[sequence[settled]] if len(settled) else self.course.ends[:, 1:]
        line = np.column_stack([np.interp(range(STATIONS), knots, axis) for axis in known.T])
        return -np.linalg.norm(line[:, None] - self.cells, axis=-1) / _STEP

    def rewards(self, sequence: Symbols) -> np.ndarray:
        """Clearance, shortness, and how near the goal's radius and height the last station is.

        A route that collides earns nothing but its clearance, which shows the way out.
        """
        if sequence not in self.tried:
            waypoints = self.course.waypoints(self.route(sequence))
            gap = self.course.clearance(waypoints)
            off = np.linalg.norm(self.cells[sequence[-1]] - self.course.ends[1, 1:])
            others = np.array(
                [self._direct / self.course.length(waypoints) / 1.3, 1 - off / _FAR_OFF]
            )
            self.tried[sequence] = np.append(
                (1 + gap / _AMPLE) / 2, others * (gap >= self.course.margin)
            ).clip(0, 1)
        return self.tried[sequence]


class RefinedRoutes:
    def __init__(
        self,
        clearance: Weight = 3.0,
        length: Weight = 1.0,
        goal: Weight = 1.0,
        rounds: Annotated[int, Field(ge=1, le=200)] = 8,
        guidance: Weight = 0.2,
    ) -> None:
        # The weights multiply the guidance. As shares, they only say which reward matters most.
        self.weights = np.array([clearance, length, goal]) / (clearance + length + goal or 1)
        self._rounds, self._guidance, self.note = rounds, guidance, ""

    def search(self, problem: RouteProblem) -> list[Symbols]:
        return Search(
            problem.prior,
            problem.rewards,
            STATIONS,
            self.weights,
            4,
            4,
            self._rounds,
            self._guidance,
        ).run(np.random.default_rng(0))

    def propose(self, course: PathProblem) -> Iterator[np.ndarray]:
        problem = RouteProblem(course)
        if len(problem.cells):
            found = self.search(problem)
            self.note = f"searched {len(problem.tried)} routes, and proposed {len(found)}"
            yield from map(problem.route, found)
