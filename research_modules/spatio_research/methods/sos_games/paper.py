"""Random absent-minded games of two information sets, three actions each, and degree four.

Both methods climb once: ours from the relaxation's first moments, and the baseline from a random
strategy. A grid over all strategies checks that neither has missed a better one.
"""

from __future__ import annotations

import itertools

import numpy as np
import sympy

from spatio_research.methods.sos_games.algorithm import (
    InformationSet,
    ascend,
    playing,
    upper_bound,
)
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = "The sum-of-squares relaxation finds a game's optimum where gradient ascent stops at a local one."
_ACTIONS, _GRID, _NEAR, _PROBLEMS = 3, 20, 1e-3, 30


def _solve(rng: np.random.Generator) -> Scores:
    sets = [InformationSet(_ACTIONS) for _ in range(2)]
    # Each path through the tree enters each set twice, and ends at a random payoff.
    leaves = rng.normal(size=(_ACTIONS**2, _ACTIONS**2))
    first, second = (np.outer(own.chances, own.chances).ravel() for own in sets)
    payoff = sympy.expand(first @ leaves @ second)
    bound, means = upper_bound(sets, payoff, 2)
    anywhere = {own: rng.dirichlet(np.ones(_ACTIONS)) for own in sets}
    ours, theirs = (float(playing(payoff, ascend(payoff, start))) for start in (means, anywhere))
    counts = np.array(list(itertools.product(range(_GRID + 1), repeat=_ACTIONS)))
    grid = counts[counts.sum(1) == _GRID] / _GRID
    twice = (grid[:, :, None] * grid[:, None]).reshape(len(grid), -1)
    best = max(ours, theirs, (twice @ leaves @ twice.T).max())
    return {
        name: [best - value <= _NEAR, bound - value]
        for name, value in (("ours", ours), ("gradient ascent", theirs))
    }


def reproduce(seed: Seed = 0) -> Reproduction:
    measures = ("optimum found", "%", True), ("gap to the proved bound", "", False)
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, *measures)}
