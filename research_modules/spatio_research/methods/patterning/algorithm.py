"""Patterning: the re-weighting of training groups that moves chosen quantities of a trained model.

After Wang and Murfet, arXiv 2601.13548. Draws are from the posterior round the trained weights,
exp(-nb L(w) - gamma |w - w*|^2 / 2), where nb is the ``coldness`` and gamma the ``localisation``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

Losses = Callable[[Tensor], Tensor]  # from (chains, weights) to a value for each chain
_WIDEST = 4.0  # times its old share, that a group's may grow or shrink


@dataclass(frozen=True)
class Posterior:
    coldness: float = 30.0
    localisation: float = 10.0
    step: float = 1e-3

    def sample(
        self, loss: Losses, centre: Tensor, chains: int = 4, draws: int = 200, seed: int = 0
    ) -> Tensor:
        """(draws, chains, weights) by SGLD, after a burn-in of a quarter as many."""
        noise, weights, kept = torch.Generator().manual_seed(seed), centre.repeat(chains, 1), []
        for _ in range(draws + draws // 4):
            (gradient,) = torch.autograd.grad(loss(weights.requires_grad_()).sum(), weights)
            pull = self.coldness * gradient + self.localisation * (weights.detach() - centre)
            kick = self.step**0.5 * torch.randn(weights.shape, generator=noise, dtype=weights.dtype)
            kept.append(weights := weights.detach() - self.step / 2 * pull + kick)
        return torch.stack(kept[-draws:]).detach()

    def learning_coefficient(self, losses: np.ndarray, at_centre: float) -> float:
        return float(self.coldness * (losses.mean() - at_centre))

    def response(
        self, observables: np.ndarray, group_losses: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        """J, from (draws, chains, ...) values. Refused where the chains do not point the same way."""
        each = np.array(
            [
                susceptibility(observables[:, c], group_losses[:, c], shares)
                for c in range(observables.shape[1])
            ]
        )
        flat = each.reshape(len(each), -1)
        if not (flat @ flat.T > 0).all():
            raise ValueError("the chains disagree in sign, so the susceptibilities are noise")
        return self.coldness * each.mean(0)


def susceptibility(
    observables: np.ndarray, group_losses: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """(observables, groups) -Cov(phi, loss_z - L), from (draws, ...) values."""
    excess = group_losses - (group_losses @ shares)[:, None]
    return -(observables - observables.mean(0)).T @ (excess - excess.mean(0)) / len(excess)


def intervention(response: np.ndarray, wanted: np.ndarray, ridge: float = 1e-3) -> np.ndarray:
    """The smallest shifts dh, towards each group, for which J dh is the wanted change."""
    gram = response @ response.T
    damping = ridge * np.linalg.eigvalsh(gram).max() * np.eye(len(gram))
    return response.T @ np.linalg.pinv(gram + damping) @ wanted


def shifted(shares: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, float]:
    """The groups' new shares, and how much of the shifts fitted within a factor of four."""
    change = shifts / shares - shifts.sum()
    room = np.where(change > 0, _WIDEST - 1, 1 - 1 / _WIDEST) / np.abs(change).clip(min=1e-12)
    scale = min(1.0, float(room.min()))
    return shares * (1 + scale * change), scale
