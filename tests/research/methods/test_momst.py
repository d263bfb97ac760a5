import functools
import itertools

import numpy as np
from pytest import approx
from spatio_research.methods.momst import algorithm as momst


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
