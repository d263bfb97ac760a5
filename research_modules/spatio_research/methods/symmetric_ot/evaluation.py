"""Travel on perceived sorting tables, and time on a large problem that has real symmetry."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import ot
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from spatio_perception.language.intents import plan_of
from spatio_perception.scene.serialization import scene_from_json
from spatio_policies.executor.agenda import Agenda
from spatio_policies.grounding.assignment import Nearest, can_be_met, travel_costs
from spatio_robot import SO101
from spatio_sim.benchmarks.timing import interleaved

from spatio_research.methods.symmetric_ot.algorithm import assign, transport
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

_PLACES = 250  # in each set of layouts, before their eight images
_BINS = 8


def _images(study: Study, split: str) -> np.ndarray:
    """Objects' places, with their mirror images and quarter turns."""
    places = [thing.position[:2] for table in study.tables(split) for thing in table.scene.objects]
    points = np.array(places[: study.count(_PLACES)]).round(3) @ [1, 1j]
    turned = np.outer([1, 1j, -1, -1j], np.append(points, points.conj())).ravel()
    return np.column_stack([turned.real, turned.imag])


def evaluate(study: Study) -> list[Row]:
    scenes = [scene_from_json(record["scene"]) for record in study.sorts]
    problems = []
    for scene in scenes:
        plan = plan_of(scene.intent)
        costs, _ = travel_costs(Agenda(plan, SO101.gripper.max_width).sharing(scene)[1])
        if len(costs) == len(plan.steps) > 1 and can_be_met(costs):
            problems.append(costs)
    solvers: dict[str, Callable[[np.ndarray], Any]] = {
        "ours": assign,
        "nearest first (the default)": Nearest().assign,
        "SciPy's assignment": lambda costs: linear_sum_assignment(costs)[1],
    }
    travel = {
        name: [100 * costs[np.arange(len(costs)), solve(costs)].sum() for costs in problems]
        for name, solve in solvers.items()
    }
    rows = first_against_rest("carrying distance a sort", travel, "cm", False)
    small = interleaved({name: partial(solve, problems[0]) for name, solve in solvers.items()}, 20)
    rows += first_against_rest("time a sort", small, "ms", False, np.median)

    turned = cdist(_images(study, "training"), _images(study, "test"), "sqeuclidean")
    parts = _images(study, "test") + np.random.default_rng(0).normal(0, 0.01, (turned.shape[1], 2))
    by_bin = cdist(parts[:_BINS], parts)
    by_place = np.repeat(by_bin, len(parts) // _BINS, axis=0)
    return [
        *rows,
        *_race(f"{len(turned)} points with eightfold symmetry", turned, {"POT": turned}),
        *_race(
            f"{len(parts)} objects into {_BINS} bins",
            by_place,
            {"POT": by_place, "POT, told of the bins": by_bin},
        ),
    ]


def _race(name: str, costs: np.ndarray, for_pot: Mapping[str, np.ndarray]) -> list[Row]:
    """Every row has the same mass, and so has every column."""
    supply, demand = (np.full(size, 1 / size) for size in costs.shape)
    ways: dict[str, Callable[[], float]] = {"ours": lambda: transport(costs, supply, demand).cost}
    ways |= {
        label: partial(ot.emd2, [], [], own, numItermax=10**8) for label, own in for_pot.items()
    }
    least = {label: [round(solve(), 9)] for label, solve in ways.items()}
    return [
        *first_against_rest(f"time, {name}", interleaved(ways, 5), "ms", False, np.median),
        *first_against_rest(f"cost, {name}", least, "", False),
    ]
