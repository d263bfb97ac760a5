import numpy as np
from pytest import approx
from scipy.special import i0e, i1e
from spatio_research.common.conformal import conformal_threshold
from spatio_research.methods.geometric_conformal import algorithm as geometry


def test_the_conformal_threshold_covers_nine_in_ten_and_needs_nine_scores(rng):
    covered = [conformal_threshold(rng.random(99), 0.1) for _ in range(3000)]
    assert np.mean(covered) == approx(0.9, abs=0.002)
    assert conformal_threshold(range(8), 0.1) == np.inf
    assert conformal_threshold(range(9), 0.1) == 8
    assert conformal_threshold(range(900), 0.1, groups=8) == np.inf


def test_spatial_ranks_of_a_cross():
    cross = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
    ranks = geometry.spatial_rank(np.array([[0.0, 0], [2, 0], [1, 1], [1, 0]]), cross)
    assert ranks == approx(
        np.array([[0, 0], [0.947214, 0], [0.585410] * 2, [0.603553, 0]]), abs=1e-6
    )


def test_a_gaussians_ranks_follow_the_bessel_formula(rng):
    radii = np.array([1, 2, 2.145966])
    exact = np.sqrt(np.pi / 2) * radii / 2 * (i0e(radii**2 / 4) + i1e(radii**2 / 4))
    found = geometry.GRCP(rng.normal(size=(50_000, 2))).score(np.outer(radii, [1, 0]))
    assert exact == approx([0.557179, 0.844320, 0.865949], abs=1e-6)
    assert found == approx(exact, abs=0.005)


def test_on_a_line_gcqr_is_conformalised_quantile_regression(rng):
    reference, points = rng.normal(size=(2001, 1)), np.linspace(-3, 3, 13)[:, None]
    low, high = np.quantile(reference, [0.1, 0.9])
    expected = np.maximum(low - points, points - high).ravel()
    assert geometry.GCQR(reference, 0.8).score(points) == approx(expected, abs=0.02)


def test_local_weights_follow_a_scale_that_varies(rng):
    features = rng.uniform(0, 1, (2000, 1))
    errors = rng.normal(size=(2000, 2)) * (0.1 + features)
    near, far = geometry.local_weights(np.array([[0.0], [1.0]]), features, 0.3)
    point = np.array([[0.6, 0]])
    assert (
        geometry.GRCP(errors, near).score(point)
        > 0.9
        > 0.5
        > geometry.GRCP(errors, far).score(point)
    )
