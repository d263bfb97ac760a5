import numpy as np
import pytest
import torch
from pytest import approx
from spatio_research.methods.patterning import algorithm as patterning
from spatio_research.methods.patterning.shortcut import Problem, Things

POINTS, THIRDS = torch.tensor([-1.0, 0, 2]), np.full(3, 1 / 3)


def test_susceptibilities_of_three_points_are_those_of_the_exact_posterior():
    posterior = patterning.Posterior(30, 10, 4e-3)
    draws = posterior.sample(
        lambda w: (w - POINTS).square().mean(1) / 2, torch.tensor([1 / 3]), 100, 800
    )
    losses = ((draws - POINTS).square() / 2).numpy()
    response = posterior.response(draws.numpy(), losses, THIRDS)
    assert response[0] == approx([-1, -0.25, 1.25], rel=0.1) and response @ THIRDS == approx(
        0, abs=1e-5
    )
    assert posterior.learning_coefficient(losses, 7 / 9) == approx(0.375, rel=0.1)
    noise = np.random.default_rng(0).normal(size=losses.shape)
    with pytest.raises(ValueError, match="disagree"):
        posterior.response(draws.numpy(), noise, THIRDS)


@pytest.mark.parametrize(("power", "expected"), [(2, 1 / 2), (4, 1 / 4)])
def test_the_learning_coefficient_tells_a_flat_minimum(power, expected):
    posterior = patterning.Posterior(30, 0, 3e-3)
    draws = posterior.sample(lambda w: w[:, 0] ** power, torch.zeros(1), 200, 500)
    assert posterior.learning_coefficient(draws.numpy() ** power, 0) == approx(expected, rel=0.1)


def test_the_intervention_moves_the_mean_as_asked_within_a_factor_of_four():
    shifts = patterning.intervention(np.array([[-1, -0.25, 1.25]]), np.array([0.1]), ridge=0)
    shares, scale = patterning.shifted(THIRDS, shifts)
    assert (shares, scale) == (approx([0.29524, 0.32381, 0.38095], abs=1e-5), 1)
    assert (30 * shares @ POINTS.numpy() + 10 / 3) / 40 == approx(1 / 3 + 0.1)
    assert (patterning.shifted(THIRDS, 100 * shifts)[0] / THIRDS).min() == approx(0.25)


def test_patterning_weans_a_head_off_apparent_size():
    rng = np.random.default_rng(0)

    def things(count, unusual):
        size = np.where(rng.random(count) < unusual, rng.choice([-0.4, 0.4], count), 0)
        distance = rng.normal(0, 0.3, count)
        looks = distance[:, None] + rng.normal(0, 0.15, (count, 2))
        return Things(np.arange(count), looks, size - distance, size, distance)

    problem = Problem(things(600, 0.08), things(300, 0.5), np.array([-0.2, 0.2]))
    ratios, fresh = problem.pattern()[0], things(500, 1)
    before, after = (
        np.abs(problem.errors(head, fresh)).mean()
        for head in (problem.plain_head, problem.train(ratios[problem.groups]))
    )
    assert after < 0.95 * before
