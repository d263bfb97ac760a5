import numpy as np
import pytest
import torch
from pytest import approx
from sklearn.metrics import matthews_corrcoef
from spatio_research.methods.nhsic_index import algorithm as index


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [((0, 0, 1, 1), 0.843673), ((0, 1, 1, 0), 0.411505), ((0, 1, 0, 1), 0.159669)],
)
def test_nhsic_ignores_sign_and_shift(outcome, expected):
    scores, outcome = torch.arange(4.0).double(), torch.tensor(outcome)
    for pair in ((scores, outcome), (5 - scores, outcome), (scores, 1 - outcome)):
        assert index.nhsic(*pair, 1) == approx(expected, abs=1e-5)
    assert index.nhsic(0 * scores, outcome, 1) == 0


def test_nhsic_of_two_values_is_a_squared_correlation():
    first, second = [0, 0, 0, 1, 1, 1], [0, 0, 1, 0, 1, 1]
    found = index.nhsic(torch.tensor(first).double(), torch.tensor(second), 0.7)
    assert found == approx(matthews_corrcoef(first, second) ** 2, abs=1e-6)
    assert index.rank_one_share(np.column_stack([first, second]), np.ones(2)) == approx(2 / 3)
    assert index.outcome_weights(np.array([0.4, 0.1, 0.01])) == approx(
        [0.662404, 0.936781, 1.400815], abs=1e-6
    )


def test_the_index_rises_with_the_code_that_causes_failure(rng):
    codes = torch.randint(1, 9, (1200, 3))
    outcomes = ((codes == 5).any(1, keepdim=True) & (torch.rand(1200, 2) < 0.8)).float()
    fitted = index.fit_index((codes[:900], outcomes[:900]), (codes[900:], outcomes[900:]), 9)
    with torch.no_grad():
        scores, cursed = fitted.encoder(codes), (codes == 5).any(1)
    assert scores[cursed].quantile(0.05) > scores[~cursed].quantile(0.95)
