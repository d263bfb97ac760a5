import functools
import itertools
from types import SimpleNamespace

import numpy as np
from pytest import approx
from spatio_research.methods.momst import algorithm as momst
from spatio_research.methods.momst.plugin import RefinedRoutes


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


def test_a_memory_with_no_worse_half_gives_no_guidance():
    memory = momst.Memory(np.ones(2))
    for symbol in range(3):
        memory.add((symbol,), np.array([0.5, 0]))
        assert not memory.contrast(0, 20).any()


def test_guided_routes_come_near_the_best_whatever_the_scale_of_the_weights():
    def search(scale):
        @functools.cache
        def rewards(sequence):
            return np.full(3, 1 - np.abs(np.subtract(sequence, 13)).mean() / 20)

        problem = SimpleNamespace(prior=lambda _: np.zeros((5, 20)), rewards=rewards)
        best = RefinedRoutes(3 * scale, scale, scale).search(problem)[0]
        return best, rewards(best)[0], rewards.cache_info().currsize

    best, reward, tried = search(1)
    assert reward > 0.9 and tried > 50 and search(16) == (best, reward, tried)
