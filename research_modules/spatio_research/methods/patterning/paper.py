"""Steering which of two redundant cues a small network learns to rely on.

Eight groups of examples differ in how noisy each cue is. The observable is how far the output follows
the first cue where the two conflict. The paper steers circuits in transformers, and this does not.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from spatio_research.methods.patterning.algorithm import Posterior, intervention, shifted
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = "Re-weighting the data by inverted susceptibilities steers which solution a retrained network learns."
_GROUPS, _EACH, _HIDDEN, _STEPS, _WANTED, _PROBLEMS = 8, 40, 4, 200, 0.2, 8
_POSTERIOR = Posterior(coldness=300, localisation=100, step=3e-4)


def _outputs(weights: Tensor, inputs: Tensor) -> Tensor:
    """Run (..., 3 * _HIDDEN) networks of one hidden layer on (N, 2) inputs, giving (..., N)."""
    layers = weights.unflatten(-1, (3, _HIDDEN))
    return ((inputs @ layers[..., :2, :]).tanh() * layers[..., 2:, :]).sum(-1)


def _reliance(weights: Tensor) -> Tensor:
    """Return 1 for a network that reads only the first cue, and -1 for only the second."""
    return _outputs(weights, torch.tensor([[1.0, -1.0]]))[..., 0]


def _solve(rng: np.random.Generator) -> Scores:
    targets = 2 * torch.rand(_GROUPS, _EACH, 1) - 1
    noise = 0.6 * torch.rand(_GROUPS, 1, 2) * torch.randn(_GROUPS, _EACH, 2)
    inputs, even = (targets + noise).flatten(0, 1), np.full(_GROUPS, 1 / _GROUPS)

    def group_losses(weights: Tensor) -> Tensor:
        errors = _outputs(weights, inputs) - targets.flatten()
        return errors.square().unflatten(-1, (_GROUPS, _EACH)).mean(-1)

    def trained(*shares: np.ndarray) -> Tensor:
        """Train a network for each set of shares, all from one new random start."""
        weights = nn.Parameter(0.5 * torch.randn(3 * _HIDDEN).repeat(len(shares), 1))
        optimiser, mixes = torch.optim.Adam([weights], 0.03), torch.tensor(np.array(shares))
        for _ in range(_STEPS):
            optimiser.zero_grad()
            (group_losses(weights) * mixes).sum().backward()
            optimiser.step()
        return weights.detach()

    draws = _POSTERIOR.sample(
        lambda weights: group_losses(weights).mean(-1),
        trained(even)[0],
        draws=600,
        seed=int(rng.integers(2**32)),
    )
    response = _POSTERIOR.response(
        _reliance(draws)[..., None].numpy(), group_losses(draws).numpy(), even
    )
    ours = shifted(even, intervention(response, np.array([_WANTED])))[0]
    shares = {"ours": ours, "uniform": even, "our weights, shuffled": rng.permutation(ours)}
    reliances = _reliance(trained(*shares.values())).tolist()
    return {name: [own] for name, own in zip(shares, reliances, strict=True)}


def reproduce(seed: Seed = 0) -> Reproduction:
    measure = "reliance on the chosen cue", "", True
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, measure)}
