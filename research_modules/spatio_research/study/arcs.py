"""The plain baseline among the planners that plug in."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from spatio_policies.motion.collision import MARGIN
from spatio_policies.motion.path_problem import STATIONS, PathProblem


class Arcs:
    """Each route has one radius and one height throughout, with room to spare if it can."""

    def propose(self, course: PathProblem) -> Iterator[np.ndarray]:
        def cost(route: np.ndarray) -> float:
            waypoints = course.waypoints(route)
            return course.length(waypoints) - 10 * min(course.clearance(waypoints), 5 * MARGIN)

        yield from sorted((np.tile(cell, (STATIONS, 1)) for cell in course.cells), key=cost)
