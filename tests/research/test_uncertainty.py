"""The uncertainty methods on plain arrays, against worked examples and independent oracles."""

import itertools

import numpy as np
import pytest
import torch
from pytest import approx
from scipy.special import i0e, i1e
from sklearn.metrics import adjusted_rand_score, matthews_corrcoef
from spatio_research.uncertainty import class_similarity_conformal as classes
from spatio_research.uncertainty import continuation_modes as modes
from spatio_research.uncertainty import geometric_conformal as geometry
from spatio_research.uncertainty import mamba_icl as mamba
from spatio_research.uncertainty import nhsic_index as index
from spatio_research.uncertainty.conformal import conformal_threshold


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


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
    assert index.shared_cut(np.arange(6.0), np.array([first]).T, np.ones(1)) == 2


def test_the_index_rises_with_the_code_that_causes_failure(rng):
    codes = torch.randint(1, 9, (1200, 3))
    outcomes = ((codes == 5).any(1, keepdim=True) & (torch.rand(1200, 2) < 0.8)).float()
    fitted = index.fit_index((codes[:900], outcomes[:900]), (codes[900:], outcomes[900:]), 9)
    with torch.no_grad():
        scores, cursed = fitted.encoder(codes), (codes == 5).any(1)
    assert scores[cursed].quantile(0.05) > scores[~cursed].quantile(0.95)


def test_gates_halve_at_each_step_back_and_the_stream_agrees(rng):
    assert mamba.gate_weights(torch.zeros(4)) == approx([1 / 16, 1 / 8, 1 / 4, 1 / 2])
    assert mamba.gate_weights(torch.tensor([0, -torch.inf, 0, 0])) == approx(
        [1 / 8, 0, 1 / 4, 1 / 2]
    )
    model = mamba.GatedPredictor(5).double().requires_grad_(False)
    for parameter in model.parameters():
        parameter.normal_()
    prompts = mamba.Prompts(*(torch.randn(shape).double() for shape in ((8, 6, 5), (8, 6), (8, 5))))
    assert model.stream(prompts) == approx(model(prompts), abs=1e-10)


def patterned_prompts(count, corrupt, random_labels=False):
    """Two patterns with opposite labels, and a third direction that marks an outlier."""
    pattern, sign = torch.randint(2, (count, 21)), 2.0 * torch.randint(2, (count, 1)) - 1
    outlier = torch.nn.functional.pad(torch.rand(count, 20) < corrupt, (0, 1))
    inputs = torch.cat([3 * torch.eye(2)[pattern], 6.0 * outlier[..., None]], -1)
    truth = sign * (2 * pattern - 1)
    labels = torch.where(outlier, torch.randn(count, 21).sign() if random_labels else -truth, truth)
    return mamba.Prompts(inputs[:, :-1], labels[:, :-1], inputs[:, -1]), truth[:, -1]


@pytest.mark.parametrize(
    ("corrupt", "abstains", "majority_errs"),
    [(0.2, 0.00004, 0.0208), (0.5, 0.00317, 0.5), (0.8, 0.12158, 0.9792)],
)
def test_a_hand_set_gate_is_never_wrong_where_a_majority_is(corrupt, abstains, majority_errs, rng):
    model = mamba.GatedPredictor(3).requires_grad_(False)
    model.keys.copy_(model.queries.copy_(torch.diag(torch.tensor([1.0, 1, 0, 0]))))
    model.gate.copy_(torch.tensor([0, 0, -1e4, 0]))
    prompts, truth = patterned_prompts(20_000, corrupt)
    agreement = model(prompts).sign() * truth
    assert agreement.min() >= 0 and (agreement == 0).float().mean() == approx(abstains, abs=0.007)
    model.gated = False
    assert (1 - model(prompts).sign() * truth).mean() / 2 == approx(majority_errs, abs=0.01)


def test_training_teaches_the_gate_to_ignore_outliers(rng):
    prompts, truth = patterned_prompts(2000, 0.65)
    errors = []
    for gated in (True, False):
        model = mamba.GatedPredictor(3, gated)
        mamba.train_predictor(model, lambda: patterned_prompts(128, 0.6, True), 500)
        errors.append((model(prompts).sign() != truth).float().mean())
    assert errors[0] < 0.1 and errors[1] > 0.5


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
