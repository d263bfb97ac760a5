"""Retries after the standard grasp has failed, from roll-outs of every preset on the same object.

The robot sees only whether the object is awkward: crowded, or for everyday things hollow or long.
Which presets would work is hidden from it, and a failed try is taken to leave the object as it was.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from spatio_policies.executor.mover import ATTEMPTS
from spatio_policies.grasping.presets import PRESETS
from spatio_robot import SpatioError
from sympy import Expr, expand

from spatio_research.common.situations import situations
from spatio_research.fits import Fit
from spatio_research.methods.sos_games import algorithm as games
from spatio_research.methods.sos_games.plugin import NAME
from spatio_research.study.retries import failed_grasps
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

_RETRIES, _ACTIONS = ATTEMPTS - 1, 3


@dataclass(frozen=True)
class _Failures:
    worked: np.ndarray  # (cases, presets)
    awkward: np.ndarray  # 0 or 1
    kinds: np.ndarray
    by_sampler: np.ndarray  # whether the sampler's own second or third grasp worked

    @classmethod
    def of(cls, study: Study, *splits: str) -> _Failures:
        known = situations(study.is_open)
        rows = [
            (
                one.worked,
                int(known.is_awkward(one.thing, one.table.scene)),
                known.kind_of(one.thing),
                one.next_worked.any(),
            )
            for one in failed_grasps(study, *splits)
        ]
        return cls(*map(np.array, zip(*rows, strict=True)))

    def best_together(self, count: int) -> list[int]:
        """The presets of which at least one works most often."""
        choices = itertools.combinations(range(len(PRESETS)), count)
        return list(max(choices, key=lambda own: self.worked[:, own].any(1).sum()))

    def success(self, actions: list[int], chances: np.ndarray) -> np.ndarray:
        """For each case. ``chances`` is (2, actions), of numbers or of symbols."""
        return (
            1
            - (1 - (chances[self.awkward] * self.worked[:, actions].astype(int)).sum(1)) ** _RETRIES
        )


def _game(cases: _Failures, actions: list[int]) -> tuple[list[games.InformationSet], Expr]:
    sets = [games.InformationSet(len(actions)) for _ in range(2)]
    return sets, expand(cases.success(actions, np.array([own.chances for own in sets])).mean())


def _against_an_opponent(cases: _Failures, actions: list[int]) -> np.ndarray:
    """The opponent picks the kind of object. The robot here has one rule, awkward or not."""
    kinds = np.unique(cases.kinds)
    robot, opponent = games.InformationSet(len(actions)), games.InformationSet(len(kinds))
    each = cases.success(actions, np.array([robot.chances] * 2))
    by_kind = [each[cases.kinds == kind].mean() for kind in kinds]
    payoff = expand(np.dot(by_kind, opponent.chances))
    strategy = (
        games.equilibrium([[robot], [opponent]], [payoff, -payoff])
        if len(kinds) > 1
        else games.solve([robot], payoff).strategy
    )
    if strategy is None:
        raise SpatioError("The game against an opponent has no equilibrium.")
    return np.array([strategy[robot]] * 2)


def fit(study: Study) -> Fit:
    cases = _Failures.of(study, "training", "calibration")
    actions = cases.best_together(_ACTIONS)
    best = games.solve(*_game(cases, actions))
    arrays = {
        "average": np.array(list(best.strategy.values())),
        "worst": _against_an_opponent(cases, actions),
    }
    notes = {"presets": [list(PRESETS)[action] for action in actions], "cases": len(cases.kinds)}
    return Fit(
        NAME,
        study.model,
        arrays,
        {**notes, "open": study.is_open, "value": best.value, "bound": best.bound},
    )


def evaluate(study: Study) -> list[Row]:
    known, unseen = _Failures.of(study, "training", "calibration"), _Failures.of(study, "test")
    actions, rng = known.best_together(_ACTIONS), np.random.default_rng(0)
    sets, payoff = _game(known, actions)
    starts = ({own: rng.dirichlet(np.ones(_ACTIONS)) for own in sets} for _ in range(5))
    climbed = max(
        (games.ascend(payoff, start) for start in starts), key=lambda s: games.playing(payoff, s)
    )
    pure = (np.eye(_ACTIONS)[list(pair)] for pair in itertools.product(range(_ACTIONS), repeat=2))
    rules = {
        "ours": np.array(list(games.solve(sets, payoff).strategy.values())),
        "ours, against an opponent": _against_an_opponent(known, actions),
        "best deterministic rule": max(pure, key=lambda rule: known.success(actions, rule).sum()),
        "gradient ascent": np.array(list(climbed.values())),
    }
    success = {name: unseen.success(actions, rule) for name, rule in rules.items()}
    success["a rule with a counter"] = unseen.worked[:, known.best_together(_RETRIES)].any(1)
    if study.is_open:
        success = {"ours": success["ours"], "the sampler's own order": unseen.by_sampler, **success}
    return first_against_rest(f"rescued within {_RETRIES} retries", success, "%", True)
