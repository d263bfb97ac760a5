import functools
import itertools

import numpy as np
import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from spatio_perception.model.low_rank import LowRank
from spatio_research.planners import lora_mcl, momst, sos_games
from spatio_research.planners.sos_games import InformationSet
from spatio_research.planners.symmetric_ot import assign, transport


def quarter_turns(*points):
    turned = np.outer(points, [1, 1j, -1, -1j]).ravel()
    return np.column_stack([turned.real, turned.imag])


@pytest.mark.parametrize(
    ("supply", "shape", "linear", "entropic"),
    [
        ([0.15] * 4 + [0.1] * 4 + [0], (2, 2), 1.7, 1.869975),
        ([0.1] * 8 + [0.2], (3, 2), 1.9, 2.036239),
    ],
)
def test_orbits_shrink_the_problem_and_the_plan_is_pots(supply, shape, linear, entropic):
    order = np.random.default_rng(0).permutation(9)
    sources = np.vstack([quarter_turns(1, 2 + 1j), [0, 0]])[order]
    costs = cdist(sources, quarter_turns(1 + 1j, 3), "sqeuclidean")
    supply, demand = np.array(supply)[order], np.full(8, 1 / 8)
    exact, smooth = transport(costs, supply, demand), transport(costs, supply, demand, 1)
    assert (exact.reduced_shape, exact.cost, smooth.cost) == (
        shape,
        approx(linear),
        approx(entropic, abs=1e-6),
    )
    full = ot.sinkhorn(supply[supply > 0], demand, costs[supply > 0], 1, stopThr=1e-13)
    assert smooth.plan[supply > 0] == approx(full, abs=1e-9)


def test_masses_and_false_likenesses_break_a_symmetry():
    third = np.full(3, 1 / 3)
    assert transport(
        [[0, 1, 2], [1, 2, 0], [2, 0, 1]], [0.6, 0.2, 0.2], [0.2, 0.6, 0.2]
    ).cost == approx(0.4)
    assert transport([[2, 0, 1], [0, 1, 2], [0, 1, 2]], third, third).cost == approx(2 / 3)
    with pytest.raises(ValueError, match="equal totals"):
        transport(np.eye(3), third, 2 * third)


@given(arrays(float, (4, 6), elements=st.sampled_from([0, 1, 2])), st.sampled_from([0, 0.5]))
def test_with_any_ties_transport_and_assignment_are_optimal(costs, epsilon):
    masses = np.full(4, 1 / 4), np.full(6, 1 / 6)
    assert transport(costs, *masses).cost == approx(ot.emd2(*masses, costs))
    costs[0, :2] = np.inf
    columns = assign(costs, epsilon)
    assert len(set(columns)) == 4
    assert costs[range(4), columns].sum() == costs[linear_sum_assignment(costs)].sum()


def test_the_memory_contrasts_its_better_and_worse_halves():
    assert momst.normalised_ranks(np.array([3, 1, 3, 2])) == approx([2 / 3, 0, 2 / 3, 1 / 3])
    memory = momst.Memory(np.ones(1))
    assert not memory.contrast(0, 3).any()
    for reward, symbol in enumerate([2, 1, 1, 0], 1):
        memory.add((symbol, reward), np.array([reward]))
    assert memory.contrast(0, 3) == approx([10, 0, -10])
    assert momst.guided(np.zeros(3), memory.contrast(0, 3), 5, 0.2) == approx(
        [0.86681, 0.11731, 0.01588], abs=1e-5
    )
    assert momst.resampling_chances(np.array([0.1, 0.6, 0.2])) == approx(
        [0.06743, 0.82141, 0.11117], abs=1e-5
    )


def test_the_search_ends_on_the_enumerated_front():
    @functools.cache
    def rewards(sequence):
        return np.bincount(sequence, minlength=3)[:2] / 6

    everything = np.array([rewards(own) for own in itertools.product(range(3), repeat=6)])
    assert len(np.unique(everything[momst.non_dominated(everything)], axis=0)) == 7
    assert momst.hypervolume(everything) == approx(15 / 36)
    prior = np.tile([0, 0, 1.0], (6, 1))  # it favours the symbol that earns nothing
    elites = momst.Search(lambda _: prior, rewards, 6, np.ones(2), 4, 6, 10).run(
        np.random.default_rng(0)
    )
    assert elites and 2 not in np.ravel(elites)


def test_each_way_to_weigh_the_hypotheses():
    losses = torch.tensor([[1.0], [2], [4]])
    weights = (
        lora_mcl.relaxed_weights(losses, 0),
        lora_mcl.relaxed_weights(losses),
        lora_mcl.annealed_weights(losses, 1),
    )
    assert [float((own * losses).sum()) for own in weights] == approx([1, 1.1, 1.36485], abs=1e-5)
    assert weights[0].ravel().tolist() == [1, 0, 0] and lora_mcl.relaxed_weights(losses[:1]) == 1
    assert lora_mcl.annealed_weights(1e4 * losses, lora_mcl.annealed_temperature(10**6)).sum() == 1


def test_two_adapters_on_a_frozen_layer_quantise_a_uniform_target():
    torch.manual_seed(0)
    layer = torch.nn.Linear(1, 1).requires_grad_(False)
    layer.weight.zero_(), layer.bias.fill_(0.5)
    adapters, ones = LowRank([layer], 2, 4, 4), torch.ones(2, 512, 1)
    with adapters.attached():
        wins = lora_mcl.train_hypotheses(
            adapters.parameters(),
            lambda: (layer(ones)[..., 0] - torch.rand(512)).square(),
            300,
            0.01,
            lambda losses, _: lora_mcl.relaxed_weights(losses, 0),
        )
        together = layer(ones)[:, 0, 0].detach()
    assert sorted(together.tolist()) == approx([0.25, 0.75], abs=0.02) and wins == approx(
        [0.5, 0.5], abs=0.03
    )
    with adapters.attached(1):
        assert layer(ones[0, :1]).item() == approx(together[1])
    assert layer(ones[0, :1]) == 0.5


def test_two_hypotheses_recover_a_mixture_of_markov_chains():
    torch.manual_seed(0)
    switching, logits = (
        torch.tensor([[0.2, 0.9], [0.8, 0.25]]),
        torch.nn.Parameter(0.1 * torch.randn(2, 2)),
    )
    chances = switching[torch.randint(2, [4000])]
    states = [(torch.rand(4000) < chances[:, 0] / chances.sum(1)).long()]
    for _ in range(31):
        states.append(states[-1] ^ (torch.rand(4000) < chances[range(4000), states[-1]]))
    chains = torch.stack(states, 1)

    def losses_of():
        own = chains[torch.randint(4000, [128])]
        signs = 2 * (own.diff() != 0) - 1
        return torch.nn.functional.softplus(-signs * logits[:, own[:, :-1]]).mean(-1)

    lora_mcl.train_hypotheses(
        [logits], losses_of, 250, 0.1, lambda losses, _: lora_mcl.relaxed_weights(losses, 0)
    )
    assert logits.detach().sigmoid()[logits[:, 0].argsort()] == approx(switching, abs=0.03)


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
