"""Games of imperfect recall, solved with a certificate by the sum-of-squares hierarchy.

After Zheng, Sim and Varvitsiotis, arXiv 2602.21722. A payoff is a SymPy polynomial in the chances
of ``InformationSet``s, and a strategy gives those chances for each set.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy
from ot.utils import proj_simplex
from sympy import Expr, Poly

from spatio_research.methods.sos_games.moments import half_degree, relax

TOLERANCE = 1e-4
_EXTRA_ORDERS, _CUTS, _RESTARTS = 1, 8, 5


class InformationSet:
    def __init__(self, actions: int) -> None:
        self.free = [sympy.Dummy() for _ in range(actions - 1)]
        self.chances: list[Expr] = [*self.free, 1 - sum(self.free)]


Strategy = dict[InformationSet, np.ndarray]


class Solution(NamedTuple):
    strategy: Strategy
    value: float
    bound: float  # which no strategy beats

    @property
    def certified(self) -> bool:
        return self.bound - self.value <= TOLERANCE


def _variables(sets: Sequence[InformationSet]) -> list[sympy.Dummy]:
    return [variable for own in sets for variable in own.free]


def _simplices(sets: Sequence[InformationSet]) -> list[Expr]:
    """With a ball round each, which is redundant and makes the hierarchy converge."""
    balls = [1 - sum(chance**2 for chance in own.chances) for own in sets]
    return [*(chance for own in sets for chance in own.chances), *balls]


def _strategy(sets: Sequence[InformationSet], point: np.ndarray) -> Strategy:
    parts = np.split(point, np.cumsum([len(own.free) for own in sets])[:-1])
    return {
        own: proj_simplex(np.append(part, 1 - part.sum()))
        for own, part in zip(sets, parts, strict=True)
    }


def playing(payoff: Expr, strategy: Strategy) -> Expr:
    """The payoff with those sets' chances filled in."""
    pairs = (zip(own.free, chances[:-1], strict=True) for own, chances in strategy.items())
    return sympy.sympify(payoff).xreplace({x: sympy.Float(p) for x, p in itertools.chain(*pairs)})


def ascend(payoff: Expr, start: Strategy, steps: int = 2000, rate: float = 0.05) -> Strategy:
    """Projected gradient ascent, to a local optimum."""
    variables, strategy = _variables(list(start)), dict(start)
    gradient = sympy.lambdify([variables], [sympy.diff(payoff, x) for x in variables])
    for _ in range(steps):
        point = np.concatenate([chances[:-1] for chances in strategy.values()])
        slopes, moved = iter(gradient(point)), 0.0
        for own, chances in strategy.items():
            strategy[own] = proj_simplex(
                chances + rate * np.array([*(next(slopes) for _ in own.free), 0])
            )
            moved += np.abs(strategy[own] - chances).sum()
        if moved < 1e-8:
            break
    return strategy


def upper_bound(sets: Sequence[InformationSet], payoff: Expr, order: int) -> tuple[float, Strategy]:
    """And the strategy of its first moments."""
    # Without absent-mindedness the payoff is linear in each set, and some vertex is best.
    is_linear = all(Poly(payoff, *own.free).total_degree() <= 1 for own in sets)
    vertices = [chance * (1 - chance) for own in sets for chance in own.chances] * is_linear
    relaxed = relax(_variables(sets), payoff, _simplices(sets), vertices, order)
    assert relaxed is not None
    return relaxed.bound, _strategy(sets, relaxed.means)


def solve(sets: Sequence[InformationSet], payoff: Expr) -> Solution:
    """One player's best strategy. The order rises until it is certified, or a few times."""
    first, rng = max(1, half_degree(_variables(sets), payoff)), np.random.default_rng(0)
    for order in range(first, first + _EXTRA_ORDERS + 1):
        bound, means = upper_bound(sets, payoff, order)
        # Tied optima average to a poor strategy, so then other starts are polished too.
        others = (
            {own: rng.dirichlet(np.ones(len(own.chances))) for own in sets}
            for _ in range(_RESTARTS)
        )
        best = Solution(means, float(playing(payoff, means)), bound)
        for start in itertools.chain([means], others):
            polished = ascend(payoff, start)
            if (value := float(playing(payoff, polished))) > best.value:
                best = Solution(polished, value, bound)
            if best.certified:
                return best
    return best


def equilibrium(
    players: Sequence[Sequence[InformationSet]], payoffs: Sequence[Expr]
) -> Strategy | None:
    """A behavioural Nash equilibrium, checked by each player's bound. None if there is none."""
    sets = list(itertools.chain(*players))
    variables, inequalities, equalities = _variables(sets), _simplices(sets), []
    for owned, payoff in zip(players, payoffs, strict=True):
        for own in owned:
            slopes = [*(sympy.diff(payoff, x) for x in own.free), 0]
            mean = sum(chance * slope for chance, slope in zip(own.chances, slopes, strict=True))
            inequalities += [mean - slope for slope in slopes]
            equalities += [
                chance * (mean - slope) for chance, slope in zip(own.chances, slopes, strict=True)
            ]
    centre = np.random.default_rng(0).random(len(variables))
    nearness = -sum((x - at) ** 2 for x, at in zip(variables, centre, strict=True))
    order = half_degree(variables, nearness, *inequalities, *equalities)
    for _ in range(_CUTS):
        relaxed = relax(variables, nearness, inequalities, equalities, order)
        if relaxed is None:
            return None
        strategy, cuts = _strategy(sets, relaxed.means), []
        for owned, payoff in zip(players, payoffs, strict=True):
            rest = {own: chances for own, chances in strategy.items() if own not in owned}
            reply = solve(owned, playing(payoff, rest))
            if reply.bound - float(playing(payoff, strategy)) > TOLERANCE:
                cuts.append(payoff - playing(payoff, reply.strategy))
        if not cuts:
            return strategy
        inequalities += cuts
        # Where the moments are of several points, their mean is no candidate, and a cut is no cure.
        order += relaxed.bound < -np.square(relaxed.means - centre).sum() - TOLERANCE
    raise ValueError(f"no equilibrium was found or ruled out in {_CUTS} rounds")
