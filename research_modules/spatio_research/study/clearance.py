"""How far a planner's route stays from the real obstacles, beside the default planner's."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np
from spatio_policies.motion.collision import MARGIN
from spatio_policies.slots import PathPlanner

from spatio_research.study.courses import Trial
from spatio_research.study.rows import Row, first_against_rest

_ROOMS = MARGIN * np.arange(1, 6)


def _widened(trial: Trial, first: np.ndarray | None, seconds: float) -> np.ndarray | None:
    """Return the default planner's roomiest route, when it may ask for more room for so many seconds."""
    routes, deadline = [] if first is None else [first], time.process_time() + seconds
    for room in _ROOMS if routes else ():
        route = trial.course.with_room(room).planned_waypoints()
        if route is None or time.process_time() > deadline:
            break
        routes.append(route)
    return max(routes, key=trial.course.clearance, default=None)


def _measure(trial: Trial, planner: PathPlanner) -> list[list[float]]:
    course, started = trial.course.with_room(0), time.process_time()
    ours, middle = course.first_clear(planner.propose(course)), time.process_time()
    plain, ended = course.planned_waypoints(), time.process_time()
    routes = ours, _widened(trial, plain, (middle - started) - (ended - middle)), plain
    seconds = middle - started, np.nan, ended - middle
    return [
        [1000 * max(trial.true_clearance(route), 0), trial.succeeds(route), 1000 * took]
        for route, took in zip(routes, seconds, strict=True)
    ]


def clearance_rows(trials: Sequence[Trial], planner: PathPlanner) -> list[Row]:
    """A planner that finds no route has a clearance of 0."""
    names = "ours", "the default planner, given as long", "the default planner"
    values = np.reshape([_measure(trial, planner) for trial in trials], (-1, len(names), 3))
    measures = (
        ("true clearance", "mm", True),
        ("carried without a touch", "%", True),
        ("planning time", "ms", False),
    )
    return [
        row
        for column, (name, unit, higher) in zip(values.T, measures, strict=True)
        for row in first_against_rest(name, dict(zip(names, column, strict=True)), unit, higher)
        if row["baseline"] is not None  # The time that it is given is no measurement.
    ]
