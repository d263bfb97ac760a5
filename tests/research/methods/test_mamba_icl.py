import pytest
import torch
from pytest import approx
from spatio_research.methods.mamba_icl import algorithm as mamba


def test_gates_halve_at_each_step_back_and_the_stream_agrees(rng):
    assert mamba.gate_weights(torch.zeros(4)) == approx([1 / 16, 1 / 8, 1 / 4, 1 / 2])
    assert mamba.gate_weights(torch.tensor([0, -torch.inf, 0, 0])) == approx(
        [1 / 8, 0, 1 / 4, 1 / 2]
    )
    model = mamba.GatedPredictor(5).double().requires_grad_(False)
    for parameter in model.parameters():
        parameter.normal_()
    prompts = mamba.Prompts(*(torch.randn(shape).double() for shape in ((8, 6, 5), (8, 6), (8, 5))))
    state = torch.zeros(8, 6).double()
    tokens = [torch.cat([prompts.inputs[:, at], prompts.labels[:, at, None]], 1) for at in range(6)]
    for token in [*tokens, query := torch.nn.functional.pad(prompts.query, (0, 1))]:
        gate = (token @ model.gate).sigmoid()[:, None]
        state = (1 - gate) * state + gate * token[:, -1:] * (token @ model.keys.T)
    assert (state * (query @ model.queries.T)).sum(1) == approx(model(prompts), abs=1e-10)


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
