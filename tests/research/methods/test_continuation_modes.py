import itertools

import numpy as np
from pytest import approx
from sklearn.metrics import adjusted_rand_score
from spatio_research.methods.continuation_modes import algorithm as modes


def test_two_meanings_split_exactly_when_it_pays():
    def clusters(beta):
        own = modes.Continuations(
            np.full(4, 0.25), np.eye(2)[[0, 0, 1, 1]], np.zeros((4, 1)), beta, 1
        )
        assert own.loss(np.zeros(4, int)) == approx(0.585786 * beta, abs=1e-5)
        return len(set(own.cluster()[0]))

    assert (clusters(1.18), clusters(1.19)) == (1, 2)
    assert modes.objective(0, 0.556471, 19.158045, 1.5, 0.7) == approx(9.20541, abs=1e-5)
    assert modes.objective(1.446315, 0.520387, 10.140357, 1.5, 0.7) == approx(6.55588, abs=1e-5)


def test_planted_mechanisms_are_found_at_the_best_of_all_partitions(rng):
    truth = np.arange(6) % 2
    attributions = 2.0 * truth[:, None] + rng.normal(0, 0.01, (6, 3))
    planted = modes.Continuations(np.full(6, 1 / 6), np.eye(2)[[0] * 6], attributions, 4, 0.5)
    labels, losses = planted.cluster()
    partitions = (np.array(own) for own in itertools.product(*(range(n + 1) for n in range(6))))
    assert losses[-1] == approx(min(map(planted.loss, partitions))) and max(np.diff(losses)) <= 0
    assert adjusted_rand_score(truth, labels) == 1 and planted.quality(labels) > 0.3
    assert (
        not modes.Continuations(planted.masses, planted.meanings, attributions, 4, 1)
        .cluster()[0]
        .any()
    )
