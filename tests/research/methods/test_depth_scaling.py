import itertools

import numpy as np
from pytest import approx
from spatio_research.methods.depth_scaling import algorithm as depth_scaling


def test_the_angles_of_orthogonal_steps_and_of_a_circle():
    staircase = np.eye(4).cumsum(0)
    assert depth_scaling.step_angles(staircase) == approx([45, 35.264, 30], abs=1e-3)
    assert depth_scaling.update_angles(staircase) == approx([90, 90])
    turns = np.radians(20) * np.arange(5)
    assert depth_scaling.update_angles(np.column_stack([np.cos(turns), np.sin(turns)])) == approx(
        [20] * 3
    )
    assert np.isnan(depth_scaling.update_angles(staircase[[0, 1, 1]]))


def test_the_fit_finds_the_exponents_of_an_ensemble_of_eulers_method_and_of_the_paper():
    depths = 2.0 ** np.arange(4, 9)
    for losses, exponent in ((1 / depths, 1), ((np.e - (1 + 1 / depths) ** depths) ** 2, 1.96)):
        assert depth_scaling.fit_law(depths[:, None], losses).exponents == approx(
            [exponent], abs=0.02
        )
    law = depth_scaling.ScalingLaw(
        np.array([333.38, 1284.37, 8.4867]),
        np.array([0.97691, 1.20139, 0.29910]),
        1.75033,
    )
    assert law.predict([1024, 2400, 2e4]) == approx(2.683, abs=1e-3)
    grid = np.array(
        list(itertools.product((512, 1024, 2048, 4096), (800, 1600, 3200, 6400), (1e3, 1e4, 1e5)))
    )
    assert depth_scaling.fit_law(grid, law.predict(grid), (1, 1, 0.33)).exponents == approx(
        law.exponents, abs=1e-3
    )
