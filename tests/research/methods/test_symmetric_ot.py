import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from spatio_research.methods.symmetric_ot.algorithm import assign, transport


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
