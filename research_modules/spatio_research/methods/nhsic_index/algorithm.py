"""One learnt index that orders cases for several outcomes, by normalised HSIC.

After Baloch et al., arXiv 2606.17450. A case is a row of code ids, padded with 0.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.distance import pdist, squareform
from torch import Tensor, nn

Criterion = Callable[[Tensor, Tensor], Tensor]  # of scores and outcomes; larger is better
Cases = tuple[Tensor, Tensor]  # (n, codes) ids and (n, outcomes) zeros and ones


def nhsic(scores: Tensor, outcome: Tensor, bandwidth: float) -> Tensor:
    """l'Kl / (|HKH| |l|^2), for a Gaussian kernel on the scores and l the centred binary outcome."""
    centred = outcome.to(scores.dtype) - outcome.to(scores.dtype).mean()
    if len(scores) < 3 or not centred.any():
        return scores.sum() * 0
    kernel = torch.exp(-(scores[:, None] - scores).square() / (2 * bandwidth**2))
    kernel = kernel - kernel.mean(0) - kernel.mean(1, keepdim=True) + kernel.mean()
    size = (kernel.square().sum() + 1e-8).sqrt().clamp(min=1e-4)
    return centred @ kernel @ centred / (size * centred.square().sum())


def outcome_weights(dependences: np.ndarray, active: np.ndarray | None = None) -> np.ndarray:
    """More for an outcome that is hard to order alone, and with a mean of 1."""
    active = np.ones(len(dependences), bool) if active is None else active
    floored = dependences.clip(min=0.02)
    raw = ((floored[active].max() / floored) ** 0.25).clip(1 / 3, 3) * active
    return raw / raw[active].mean()


def rank_one_share(outcomes: np.ndarray, weights: np.ndarray) -> float:
    """Near 1 where the outcomes share one ordering, so that one index is enough."""
    centred = (outcomes - outcomes.mean(0)).T
    rows = (
        np.sqrt(weights)[:, None]
        * centred
        / np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-12)
    )
    energy = np.linalg.svd(rows, compute_uv=False) ** 2
    return float(energy[0] / energy.sum())


def distance_correlation(scores: np.ndarray, outcome: np.ndarray) -> float:
    """Return the paper's measure of dependence, from 0 to 1, between two (n,) arrays."""

    def centred(values: np.ndarray) -> np.ndarray:
        gaps = squareform(pdist(values[:, None]))
        return gaps - gaps.mean(0) - gaps.mean(1, keepdims=True) + gaps.mean()

    first, second = centred(scores), centred(outcome)
    return float(
        np.sqrt(np.vdot(first, second) / np.sqrt(np.vdot(first, first) * np.vdot(second, second)))
    )


class SetEncoder(nn.Module):
    sign: Tensor

    def __init__(self, codes: int, width: int = 32, outputs: int = 1) -> None:
        super().__init__()
        self.register_buffer("sign", torch.ones(()))
        embedding = nn.Embedding(codes, width)
        # A rare code is hardly trained, and so must start by saying next to nothing.
        nn.init.normal_(embedding.weight, std=0.03)
        self.each = nn.Sequential(
            embedding,
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
        )
        self.whole = nn.Sequential(
            nn.LayerNorm(2 * width),
            nn.Linear(2 * width, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, outputs),
        )

    def forward(self, codes: Tensor) -> Tensor:
        present = codes > 0
        present[:, 0] |= ~present.any(1)  # an empty set is the code 0, "none"
        states, present = self.each(codes), present[..., None]
        mean = (states * present).sum(1) / present.sum(1)
        pooled = torch.cat([mean, states.masked_fill(~present, -1e9).amax(1)], dim=1)
        return self.sign * self.whole(pooled).squeeze(1)


def train_encoder(
    encoder: SetEncoder,
    criterion: Criterion,
    training: Cases,
    validation: Cases,
    epochs: int,
    judge: Criterion | None = None,
) -> float:
    """Leaves it at its best epoch by ``judge``, or else by the criterion, and returns that figure."""
    optimiser = torch.optim.AdamW(encoder.parameters(), 1e-3, weight_decay=0)
    best, kept = -np.inf, encoder.state_dict()
    for _ in range(epochs):
        for batch in torch.randperm(len(training[0])).split(256):
            optimiser.zero_grad()
            (-criterion(encoder(training[0][batch]), training[1][batch])).backward()
            optimiser.step()
        with torch.no_grad():
            merit = float((judge or criterion)(encoder(validation[0]), validation[1]))
        if merit > best:
            best, kept = merit, copy.deepcopy(encoder.state_dict())
    encoder.load_state_dict(kept)
    return best


@dataclass(frozen=True)
class Index:
    encoder: SetEncoder
    weights: np.ndarray


def fit_index(
    training: Cases,
    validation: Cases,
    codes: int,
    epochs: int = 10,
    seed: int = 0,
) -> Index:
    """Outcome 0 is the anchor, which higher scores make likelier."""
    torch.manual_seed(seed)
    count = training[1].shape[1]

    def train(weights: np.ndarray, judged: np.ndarray) -> tuple[SetEncoder, float]:
        encoder = SetEncoder(codes)
        with torch.no_grad():
            bandwidth = _bandwidth(encoder(training[0][:2000]))

        def criterion(shares: np.ndarray) -> Criterion:
            return lambda scores, outcomes: torch.stack(
                [
                    shares[t] * nhsic(scores, outcomes[:, t], bandwidth)
                    for t in np.flatnonzero(shares)
                ]
            ).sum()

        return encoder, train_encoder(
            encoder, criterion(weights), training, validation, epochs, criterion(judged)
        )

    active, alone = training[1].float().std(0).numpy() > 0, np.eye(count)
    if not active.any():
        raise ValueError("every outcome has one class, so there is nothing to order")
    dependences = [train(alone[t], alone[0])[1] if active[t] else 0 for t in range(count)]
    weights = outcome_weights(np.array(dependences), active)
    encoder = train(weights, weights)[0]
    with torch.no_grad():
        anchor = validation[1][:, 0].float()
        if encoder(validation[0]) @ (anchor - anchor.mean()) < 0:
            encoder.sign.neg_()
    return Index(encoder.eval(), weights)


def _bandwidth(scores: Tensor) -> float:
    gaps = torch.pdist(((scores - scores.mean()) / (scores.std() + 1e-12))[:, None])
    return max(0.05, float(gaps[gaps > 0].median())) if len(scores) >= 10 and gaps.any() else 1.0
