import itertools

import numpy as np
import pytest
import torch
from pytest import approx
from spatio_research.methods.deferred_routing import algorithm as routing


def test_the_deferral_auc_of_each_order():
    gaps, falling = np.array([1, 1, 0, 0, -1]), -np.arange(5.0)
    assert [routing.deferral_auc(sign * falling, gaps) for sign in (1, -1)] == approx([1.6, -0.4])
    orders = itertools.permutations(falling)
    assert np.mean([routing.deferral_auc(np.array(order), gaps) for order in orders]) == approx(0.6)
    assert np.isnan(routing.deferral_auc(falling, -gaps))


@pytest.mark.parametrize(
    ("price", "route"), [(0.06, 1), (1 / 15, 0), (0.29, 0), (0.3, routing.LOCAL)]
)
def test_the_price_picks_the_remote_and_ties_go_to_the_cheaper(price, route):
    assert routing.decide(np.array([[0.3, 0.5]]), np.array([1, 4]), price) == [route]


def test_true_gaps_route_as_well_as_brute_force():
    gaps, costs = np.random.default_rng(0).uniform(-1, 1, (6, 2)), np.array([1, 3])
    for price in (0, 0.1, 0.4):
        worth = np.pad(gaps - price * costs, ((0, 0), (0, 1)))
        best = max(worth[range(6), own].sum() for own in itertools.product(range(3), repeat=6))
        assert worth[range(6), routing.decide(gaps, costs, price)].sum() == approx(best)


def test_the_scorer_learns_where_a_remote_helps():
    pairwise = routing.pairwise_loss(torch.tensor([0.5, 0, -0.5]), torch.tensor([1.0, 0, -1]))
    assert pairwise == approx(0.39367, abs=1e-5)
    states = np.random.default_rng(0).normal(size=(300, 6))
    gaps, held_out = np.sign(states[:, :1]), np.arange(300) >= 250
    scorer = routing.train_scorer(states, gaps, held_out, (16,), ranking=1, epochs=20, rate=1e-2)
    assert (np.sign(scorer.predict(states[held_out])) == gaps[held_out]).mean() > 0.9


def test_a_third_of_the_calls_go_to_the_highest_scores_even_if_they_tie(rng):
    assert np.flatnonzero(routing.highest(np.array([0, 5, 1, 4, 2, 3]), 1 / 3, rng)).tolist() == [
        1,
        3,
    ]
    tied = routing.highest(np.zeros(300), 1 / 3, rng)
    assert tied.sum() == 100 and 30 < tied[:150].sum() < 70
