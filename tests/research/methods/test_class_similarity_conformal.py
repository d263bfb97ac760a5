import numpy as np
import pytest
from pytest import approx
from spatio_research.methods.class_similarity_conformal import algorithm as classes


def test_the_penalty_drops_a_label_of_another_group():
    calibration = np.array(
        [
            [0.7, 0.2, 0.06, 0.04],
            [0.5, 0.3, 0.15, 0.05],
            [0.1, 0.1, 0.55, 0.25],
            [0.05, 0.15, 0.2, 0.6],
        ]
    )
    groups = classes.group_distances(np.array([0, 0, 1, 1]))
    for penalty, expected in ((0, [0, 1, 2]), (0.1, [0, 1])):
        sets = classes.ClassSets(groups, penalty).calibrated(
            calibration, np.array([0, 1, 3, 3]), 0.25
        )
        assert sets.threshold == approx(0.75)
        assert np.flatnonzero(sets(np.array([[0.4, 0.27, 0.3, 0.03]]))).tolist() == expected


def test_class_distances_ignore_a_common_shift():
    means = np.array([[2, 1], [2, -1], [-2, 1], [-2, -1]])
    for shift in (0, 7):
        assert classes.feature_distances(means + shift, np.arange(4), 4)[0] == approx(
            [0, 0.4, 1.6, 2]
        )


@pytest.mark.parametrize("base", ["lac", "raps", "saps"])
def test_a_penalty_never_lets_in_a_label_of_another_group(base, rng):
    shares = rng.dirichlet(np.ones(8) / 2, 400)
    labels = np.array([rng.choice(8, p=row) for row in shares])
    groups = classes.group_distances(np.arange(8) // 2)
    plain, strict = (
        classes.ClassSets(groups, own, base=base).calibrated(shares, labels, 0.1)
        for own in (0, 0.05)
    )
    assert plain.threshold <= strict.threshold <= plain.threshold + 0.05 + 1e-12
    assert not (strict(shares) & ~plain(shares) & (groups[shares.argmax(1)] > 0)).any()
    assert strict(shares)[np.arange(400), labels].mean() >= 0.9
