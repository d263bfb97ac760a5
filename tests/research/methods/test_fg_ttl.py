import numpy as np
import torch
from pytest import approx
from spatio_research.methods.fg_ttl import algorithm as fg_ttl
from spatio_research.methods.fg_ttl.baselines import SELECTORS


def test_the_positions_before_certainty_are_chosen_and_not_the_most_uncertain():
    entropies = np.array([0.2, 2.2, 0.4, 2.0, 1.8, 2.4, 1.0, 0.1, 0.2, 0.1, 1.5, 0.3, 1.9, 0.2])
    gains = [-0.7, -0.8, -0.5, 1.35, 1.95, 1.55, -0.25, -0.75, -0.95, -0.25]
    assert fg_ttl.future_gains(entropies, 2) == approx(dict(enumerate(gains, 2)))
    positions, weights = fg_ttl.select(entropies, 2, 0.8)
    assert (positions.tolist(), weights) == ([6, 7], approx([0.62246, 0.37754], abs=1e-5))
    assert not len(fg_ttl.select(entropies, 12)[0])
    assert set(fg_ttl.windows(np.ones(30))) == {10} and not any(
        fg_ttl.future_gains(np.ones(30), 2).values()
    )


def test_no_gradient_flows_through_the_temperature():
    logits = torch.tensor([2.0, 0, 0], requires_grad=True)
    (loss := fg_ttl.softened_entropy(logits)).backward()
    assert (loss.item(), *logits.grad.tolist()) == approx(
        (0.83163, -0.24016, 0.12008, 0.12008), abs=1e-5
    )


def test_learning_lowers_the_entropy_at_the_chosen_positions_alone(rng):
    logits = torch.randn(30, 5, requires_grad=True)
    before = fg_ttl.entropy(logits.detach())
    chosen = fg_ttl.select(before.double().numpy(), 4)[0]
    assert fg_ttl.learn([logits], [(logits, 4)], 0.1, SELECTORS["no adaptation"]) == 0
    assert fg_ttl.learn([logits], [(logits, 4)], 0.1) == 1
    change = (fg_ttl.entropy(logits.detach()) - before).numpy()
    assert np.flatnonzero(change).tolist() == chosen.tolist() and change[chosen].max() < 0
