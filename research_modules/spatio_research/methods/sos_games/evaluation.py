"""Retries after the standard grasp has failed, from roll-outs of every preset on the same object.

The robot sees only whether the object is crowded. Which presets would work is hidden from it, and a
failed try is taken to leave the object as it was.
"""

from __future__ import annotations

import itertools
import time
from dataclasses import dataclass

import numpy as np
from spatio_policies.executor.mover import ATTEMPTS
from spatio_policies.grasping.presets import PRESETS, STANDARD
from spatio_robot import SpatioError
from sympy import Expr, expand

from spatio_research.common.situations import is_crowded
from spatio_research.fits import Fit
from spatio_research.methods.sos_games import algorithm as games
from spatio_research.methods.sos_games.plugin import NAME
from spatio_research.study.rows import Row, compare, first_against_rest
from spatio_research.study.study import Study

_RETRIES, _ACTIONS, _FOLDS = ATTEMPTS - 1, 3, 5


@dataclass(frozen=True)
class _Failures:
    worked: np.ndarray  # (cases, presets)
    crowded: np.ndarray  # 0 or 1
    kinds: np.ndarray

    @classmethod
    def of(cls, study: Study) -> _Failures:
        standard = list(PRESETS).index(STANDARD.name)
        rows = [
            (worked, int(is_crowded(table.first_object, table.scene)), table.first_object.kind)
            for table in study.all_tables
            if (worked := table.preset_results) is not None and not worked[standard]
        ]
        if len(rows) < 2:
            raise SpatioError("Too few of the study's grasps failed. Raise --scale.")
        return cls(*map(np.array, zip(*rows, strict=True)))

    def only(self, chosen: np.ndarray) -> _Failures:
        return _Failures(self.worked[chosen], self.crowded[chosen], self.kinds[chosen])

    def best_together(self, count: int) -> list[int]:
        """The presets of which at least one works most often."""
        choices = itertools.combinations(range(len(PRESETS)), count)
        return list(max(choices, key=lambda own: self.worked[:, own].any(1).sum()))

    def success(self, actions: list[int], chances: np.ndarray) -> np.ndarray:
        """For each case. ``chances`` is (2, actions), of numbers or of symbols."""
        return (
            1
            - (1 - (chances[self.crowded] * self.worked[:, actions].astype(int)).sum(1)) ** _RETRIES
        )


def _game(cases: _Failures, actions: list[int]) -> tuple[list[games.InformationSet], Expr]:
    sets = [games.InformationSet(len(actions)) for _ in range(2)]
    return sets, expand(cases.success(actions, np.array([own.chances for own in sets])).mean())


def _against_an_opponent(cases: _Failures, actions: list[int]) -> np.ndarray:
    """The opponent picks the kind of object. The robot here has one rule, crowded or not."""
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
    cases = _Failures.of(study)
    actions = cases.best_together(_ACTIONS)
    best = games.solve(*_game(cases, actions))
    arrays = {
        "average": np.array(list(best.strategy.values())),
        "worst": _against_an_opponent(cases, actions),
    }
    notes = {"presets": [list(PRESETS)[action] for action in actions], "cases": len(cases.kinds)}
    return Fit(NAME, study.model, arrays, {**notes, "value": best.value, "bound": best.bound})


def evaluate(study: Study) -> list[Row]:
    """Each case is scored by rules that were fitted on the other folds."""
    cases, rng = _Failures.of(study), np.random.default_rng(0)
    folds, success, effort = np.arange(len(cases.kinds)) % _FOLDS, dict[str, np.ndarray](), []
    for fold in np.unique(folds):
        known, unseen = cases.only(folds != fold), cases.only(folds == fold)
        actions = known.best_together(_ACTIONS)
        sets, payoff = _game(known, actions)
        started = time.process_time()
        ours, middle = games.solve(sets, payoff), time.process_time()
        starts = ({own: rng.dirichlet(np.ones(_ACTIONS)) for own in sets} for _ in range(5))
        climbed = max(
            (games.ascend(payoff, start) for start in starts),
            key=lambda s: games.playing(payoff, s),
        )
        gaps = [ours.bound - value for value in (ours.value, float(games.playing(payoff, climbed)))]
        effort.append([*gaps, middle - started, time.process_time() - middle])
        pure = (
            np.eye(_ACTIONS)[list(pair)] for pair in itertools.product(range(_ACTIONS), repeat=2)
        )
        rules = {
            "ours": np.array(list(ours.strategy.values())),
            "ours, against an opponent": _against_an_opponent(known, actions),
            "best deterministic rule": max(
                pure, key=lambda rule: known.success(actions, rule).sum()
            ),
            "gradient ascent": np.array(list(climbed.values())),
        }
        results = {name: unseen.success(actions, rule) for name, rule in rules.items()}
        results["a rule with a counter"] = unseen.worked[:, known.best_together(_RETRIES)].any(1)
        for name, result in results.items():
            success.setdefault(name, np.zeros(len(folds)))[folds == fold] = result
    gap, their_gap, seconds, their_seconds = np.transpose(effort)
    return [
        *first_against_rest(f"rescued within {_RETRIES} retries", success, "%", True),
        *compare("gap to the proved bound", gap, {"gradient ascent": their_gap}, "", False),
        *compare("time to solve", seconds, {"gradient ascent": their_seconds}, "s", False),
    ]
