"""Designing a sequence of 20 residues for two rewards that compete.

A reward has a term for each residue and for each pair of neighbours. The prior is a random profile.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy.special import expit

from spatio_research.methods.momst.algorithm import Search, Symbols, hypervolume
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = "Guidance from a memory of good and bad sequences finds better designs for as many reward calls."
_LENGTH, _SYMBOLS, _REWARDS, _PROBLEMS = 20, 20, 2, 12
_POPULATION, _CANDIDATES, _ROUNDS = 3, 5, 12


def _solve(rng: np.random.Generator) -> Scores:
    logits, weights = rng.normal(size=(_LENGTH, _SYMBOLS)), np.ones(_REWARDS)
    single = rng.normal(size=(_LENGTH, _SYMBOLS, _REWARDS))
    paired = rng.normal(0, 0.5, (_SYMBOLS, _SYMBOLS, _REWARDS))

    @cache
    def rewards(sequence: Symbols) -> np.ndarray:
        total = single[range(_LENGTH), sequence].sum(0) + paired[sequence[:-1], sequence[1:]].sum(0)
        return expit(2 * total / _LENGTH)

    def search(guidance: float) -> list[Symbols]:
        settings = _POPULATION, _CANDIDATES, _ROUNDS, guidance
        return Search(lambda _: logits, rewards, _LENGTH, weights, *settings).run(rng)

    calls = _POPULATION * _CANDIDATES * (_LENGTH + (_ROUNDS - 1) * (_LENGTH // 10))
    drawn = (logits + rng.gumbel(size=(calls, *logits.shape))).argmax(-1)
    found = {
        "ours": search(Search.guidance),
        "no guidance": search(0),
        "best of as many": list(map(tuple, drawn.tolist())),
    }
    values = {name: np.array(list(map(rewards, own))) for name, own in found.items()}
    return {name: [own.mean(1).max(), hypervolume(own)] for name, own in values.items()}


def reproduce(seed: Seed = 0) -> Reproduction:
    measures = ("best mean reward", "", True), ("hypervolume", "", True)
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, *measures)}
