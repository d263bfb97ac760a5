"""Routes round perceived obstacles, beside other searches that may try as many as either loop."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import softmax
from spatio_policies.motion.path_problem import STATIONS
from spatio_sim.benchmarks.records import Record

from spatio_research.methods.momst.algorithm import MASK, Symbols, hypervolume
from spatio_research.methods.momst.plugin import RefinedRoutes, RouteProblem
from spatio_research.study.arcs import Arcs
from spatio_research.study.clearance import clearance_rows
from spatio_research.study.courses import Trial
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

_GENERATION, _ELITE = 20, 5
_COMPARED = 16  # of the trials, on which the other searches run too


def _best_of_many(problem: RouteProblem, budget: int, rng: np.random.Generator) -> None:
    for _ in range(budget):
        sequence = np.full(STATIONS, MASK)
        for position in rng.permutation(STATIONS):
            # As flat at first as ours is, and then smooth.
            warmth = 10 if (sequence == MASK).all() else 1
            chances = softmax(problem.prior(sequence)[position] / warmth)
            sequence[position] = rng.choice(len(chances), p=chances)
        problem.rewards(tuple(sequence.tolist()))


def _cross_entropy(problem: RouteProblem, budget: int, rng: np.random.Generator) -> None:
    symbols, weights = len(problem.cells), RefinedRoutes().weights
    chances = np.full((STATIONS, symbols), 1 / symbols)
    for _ in range(-(-budget // _GENERATION)):
        drawn = np.column_stack([rng.choice(symbols, _GENERATION, p=row) for row in chances])
        scores = [problem.rewards(tuple(row)) @ weights for row in drawn.tolist()]
        chances = (chances + np.eye(symbols)[drawn[np.argsort(scores)[-_ELITE:]]].mean(0)) / 2


def _record(trial: Trial) -> Record:
    ours, rng, budget = RefinedRoutes(), np.random.default_rng(trial.number), 0
    searches: dict[str, Callable[[RouteProblem], object]] = {
        "ours": ours.search,
        "no guidance": RefinedRoutes(guidance=0).search,
        "best of as many": lambda problem: _best_of_many(problem, budget, rng),
        "cross-entropy method": lambda problem: _cross_entropy(problem, budget, rng),
    }
    results = {}
    for name, search in searches.items():
        problem = RouteProblem(trial.course)
        returned = search(problem)
        if isinstance(returned, list):
            budget = max(budget, len(problem.tried))
        ranked: list[Symbols] = sorted(
            problem.tried, key=lambda one: -problem.tried[one] @ ours.weights
        )
        ranked = returned if isinstance(returned, list) else ranked
        waypoints = trial.course.first_clear(map(problem.route, ranked))
        results[name] = [
            hypervolume(np.array(list(problem.tried.values()))),
            float(problem.tried[ranked[0]].min()),
            trial.succeeds(waypoints),
            float(problem.tried[ranked[0]] @ ours.weights),
            len(problem.tried),
        ]
    plain = trial.succeeds(trial.course.first_clear(Arcs().propose(trial.course)))
    return {"results": results, "plain": plain}


def evaluate(study: Study) -> list[Row]:
    trials = study.trials("test")
    count = min(len(trials), study.count(_COMPARED))
    records = study.test_records("route-searches", count, lambda number: _record(trials[number]))

    def column(index: int) -> dict[str, list[float]]:
        names = records[0]["results"]
        return {name: [record["results"][name][index] for record in records] for name in names}

    success = {**column(2), "arcs": [record["plain"] for record in records]}
    return [
        *clearance_rows(trials, RefinedRoutes()),
        *first_against_rest("carried without a touch, by search", success, "%", True),
        *first_against_rest("hypervolume", column(0), "", True),
        *first_against_rest("the chosen route's worst reward", column(1), "", True),
        *first_against_rest("the chosen route's weighted reward", column(3), "", True),
        *first_against_rest("routes checked", column(4), "routes", False),
    ]
