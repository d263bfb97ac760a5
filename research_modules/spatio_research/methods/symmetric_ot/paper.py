"""Transport between two shuffled sets of 2,000 points, which a fiftieth of a turn leaves as they are."""

from __future__ import annotations

import time

import numpy as np
import ot
from scipy.spatial.distance import cdist

from spatio_research.methods.symmetric_ot.algorithm import transport
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = "Finding a problem's symmetry and solving it on the orbits gives the same optimum sooner."
_ORBITS, _TURNS, _PROBLEMS = 40, 50, 5


def _points(rng: np.random.Generator) -> np.ndarray:
    turns = np.exp(2j * np.pi * np.arange(_TURNS) / _TURNS)
    points = rng.permutation(np.outer(rng.normal(size=(_ORBITS, 2)) @ [1, 1j], turns).ravel())
    return np.column_stack([points.real, points.imag])


def _solve(rng: np.random.Generator) -> Scores:
    costs = cdist(_points(rng), _points(rng), "sqeuclidean")
    masses = np.full(len(costs), 1 / len(costs))
    started = time.process_time()
    ours, middle = transport(costs, masses, masses), time.process_time()
    full, ended = ot.emd2(masses, masses, costs, numItermax=10**8), time.process_time()
    return {
        "ours": [middle - started, round(ours.cost, 8), np.prod(ours.reduced_shape)],
        "POT, unreduced": [ended - middle, round(full, 8), costs.size],
    }


def reproduce(seed: Seed = 0) -> Reproduction:
    measures = ("processor time", "s", False), ("cost", "", False), ("unknowns", "", False)
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, *measures)}
