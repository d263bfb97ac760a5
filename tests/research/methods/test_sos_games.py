import numpy as np
import pytest
from pytest import approx
from spatio_research.methods.sos_games import algorithm as sos_games
from spatio_research.methods.sos_games.algorithm import InformationSet


def test_the_absent_minded_driver_and_the_retried_grasp_are_certified():
    choice = InformationSet(2)
    p, q = choice.chances
    retries = 0.6 * (1 - (1 - 0.9 * p) ** 3) + 0.4 * (1 - (1 - 0.9 * q) ** 3)
    for payoff, value, chance in ((4 * p * q + p**2, 4 / 3, 2 / 3), (retries, 0.83865, 0.5617)):
        best = sos_games.solve([choice], payoff)
        assert best.certified and (best.bound, best.strategy[choice][0]) == approx(
            (value, chance), abs=1e-3
        )


def test_games_of_several_sets_reach_their_known_values():
    sets = [InformationSet(2) for _ in range(3)]
    (x1, x2), (y1, y2), (z1, z2) = (own.chances for own in sets)
    first = sos_games.solve(sets[:2], 2 + 3 * x1 * y1 - 5 * x2 * y2 + 4 * y1**2)
    second = sos_games.solve(
        sets, -4 * z1 + x2 * y2 + x2 * y2 * z1 - 3 * x2 * y1 * z2 - 3 * x2 * y1 * z1
    )
    assert (first.value, first.bound, second.value, second.bound) == approx((9, 9, 1, 1), abs=1e-4)
    sets = [InformationSet(3) for _ in range(2)]
    (x1, x2, x3), (y1, y2, y3) = (own.chances for own in sets)
    payoff = (
        4 * x1 * x3 + 2 * x2 * x3 * y3 - 5 * x1 * x2 * y3 + x1 * x2 * y1 - 4 * x2 * x3 * y2 * y3
    )
    low, high = (sos_games.upper_bound(sets, payoff, order)[0] for order in (3, 2))
    assert 1 - 1e-6 <= low <= high + 1e-6 and low < 1.001
    with pytest.raises(ValueError, match="limit is 120"):
        sos_games.upper_bound(sets, payoff, 5)


def test_matching_pennies_has_its_equilibrium_and_hide_and_seek_has_none():
    first, second = InformationSet(2), InformationSet(2)
    p, q = first.chances[0], second.chances[0]
    pennies, chase = (2 * p - 1) * (2 * q - 1), (p - q) ** 2
    found = sos_games.equilibrium([[first], [second]], [pennies, -pennies])
    assert np.array(list(found.values())) == approx(np.full((2, 2), 0.5), abs=1e-3)
    assert sos_games.equilibrium([[first], [second]], [chase, -chase]) is None
