"""Selective deferred routing (ICML 2026): learn where a remote model helps, and pay only there.

A gap is a remote's quality less the local model's. Arrays are (requests, remotes).
"""

from __future__ import annotations

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

LOCAL = -1


def deferral_auc(scores: np.ndarray, gaps: np.ndarray) -> float:
    """The mean running total of one remote's gaps, best score first, over their sum.

    It is no ROC area. It is NaN unless the remote is better overall.
    """
    if gaps.sum() <= 0:
        return np.nan
    return float(gaps[np.argsort(-scores, kind="stable")].cumsum().mean() / gaps.sum())


def decide(scores: np.ndarray, costs: np.ndarray, price: float) -> np.ndarray:
    """Each request's remote, or ``LOCAL``, by the greatest score less price times cost.

    A tie goes to the cheaper.
    """
    costs = np.pad(np.broadcast_to(costs, scores.shape), ((0, 0), (1, 0)))
    worth = np.pad(scores, ((0, 0), (1, 0))) - price * costs
    return np.lexsort((costs, -worth.round(12)))[:, 0] - 1


def price_for_budget(scores: np.ndarray, costs: np.ndarray, share: float) -> float:
    """The lowest price at which at most this share of requests is deferred."""
    return max(0.0, float(np.quantile((scores / costs).max(1), 1 - share, method="higher")))


def highest(scores: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Return (requests,) flags for this share of them, by one remote's scores. Lots settle ties."""
    ranks = np.argsort(np.lexsort((rng.random(len(scores)), -scores)))
    return ranks < int(share * len(scores))


def pairwise_loss(scores: Tensor, gaps: Tensor) -> Tensor:
    differences = gaps[:, None] - gaps
    losses = differences.abs() * functional.softplus(
        -differences.sign() * (scores[:, None] - scores)
    )
    return losses.sum() / differences.abs().sum().clamp(min=1e-12)


class Scorer(nn.Module):
    """The paper's hidden sizes are (1024, 512, 256). A few hundred examples call for far fewer."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, remotes: int, hidden: tuple[int, ...] = ()) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.layers = nn.Sequential()
        for size in hidden:
            self.layers.extend([nn.Linear(width, size), nn.GELU(), nn.Dropout(0.1)])
            width = size
        self.layers.extend([nn.Linear(width, remotes), nn.Tanh()])

    def forward(self, states: Tensor) -> Tensor:
        return self.layers((states - self.mean) / self.scale)

    @torch.no_grad()
    def predict(self, states: np.ndarray) -> np.ndarray:
        return self.eval()(torch.tensor(states, dtype=torch.float32)).numpy()


def train_scorer(
    states: np.ndarray,
    gaps: np.ndarray,
    held_out: np.ndarray,
    hidden: tuple[int, ...] = (),
    ranking: float = 0.0,
    epochs: int = 60,
    rate: float = 3e-4,
) -> Scorer:
    """Squared error, plus ``ranking`` times the pairwise loss. The ``held_out`` rows pick the epoch."""
    torch.manual_seed(0)
    inputs, targets = (torch.tensor(array, dtype=torch.float32) for array in (states, gaps))
    scorer, training = (
        Scorer(states.shape[1], gaps.shape[1], hidden),
        torch.tensor(np.flatnonzero(~held_out)),
    )
    scorer.mean.copy_(inputs.mean(0))
    scorer.scale.copy_(inputs.std(0).clamp(min=1e-3) * 3)
    optimiser = torch.optim.AdamW(scorer.parameters(), rate, weight_decay=0.1)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    best, kept = np.inf, scorer.state_dict()
    for _ in range(epochs):
        scorer.train()
        for batch in training[torch.randperm(len(training))].split(32):
            scores = scorer(inputs[batch])
            loss = functional.mse_loss(scores, targets[batch]) + ranking * pairwise_loss(
                scores, targets[batch]
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        decay.step()
        error = float(np.square(scorer.predict(states[held_out]) - gaps[held_out]).mean())
        if error < best:
            best, kept = error, copy.deepcopy(scorer.state_dict())
    scorer.load_state_dict(kept)
    return scorer.eval()
