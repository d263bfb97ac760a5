import numpy as np
import pytest
from spatio_sim.benchmarks.statistics import bootstrap_interval


def test_the_interval_of_a_mean_is_the_normal_one():
    values = np.random.default_rng(1).normal(5, 2, 400)
    reach = 1.96 * values.std() / 20
    expected = [values.mean() - reach, values.mean() + reach]
    assert bootstrap_interval(values.tolist(), np.mean) == pytest.approx(expected, abs=reach / 10)


@pytest.mark.parametrize("values", [[0.25], [0.25] * 5])
def test_values_that_do_not_vary_give_a_point(values):
    assert bootstrap_interval(values, np.median) == [0.25, 0.25]


def test_a_statistic_may_use_the_values_as_indices():
    scores = np.array([10.0, 30.0])
    assert bootstrap_interval([0, 1], lambda drawn, axis: scores[drawn].mean(axis)) == [10, 30]
