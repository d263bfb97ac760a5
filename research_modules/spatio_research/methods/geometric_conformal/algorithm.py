"""Geometric conformal prediction: regions from spatial ranks (GRCP) and geometric quantiles (GCQR).

After Conrad, Moulines and Perez, ICML 2026. Points are rows. Weights are over the reference points,
and sum to 1 along their last axis.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax

_SATURATED = 1 - 1e-9
_COINCIDENT = 1e-9


def spatial_rank(
    points: np.ndarray, reference: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """R(z) = sum_j w_j (z - z_j) / |z - z_j|, to which a coincident point adds nothing."""
    distances = cdist(points, reference)
    pull = np.divide(
        _given(weights, reference), distances, np.zeros_like(distances), where=distances > 0
    )
    return points * pull.sum(1, keepdims=True) - pull @ reference


def local_weights(
    features: np.ndarray, reference: np.ndarray, bandwidth: float | None = None
) -> np.ndarray:
    """A Gaussian kernel on standardised features. The default bandwidth is their median distance."""
    scale = reference.std(0) + 1e-12
    bandwidth = bandwidth or float(np.median(pdist(reference / scale)))
    return softmax(
        -cdist(features / scale, reference / scale, "sqeuclidean") / (2 * bandwidth**2), 1
    )


def geometric_quantile(
    targets: np.ndarray,
    reference: np.ndarray,
    weights: np.ndarray | None = None,
    rounds: int = 2000,
) -> np.ndarray:
    """For each u of norm below 1, the point whose spatial rank is u."""
    weights = _given(weights, reference)
    points = np.tile(weights @ reference, (len(targets), 1))
    for _ in range(rounds):
        pull = weights / cdist(points, reference).clip(min=_COINCIDENT)
        points, before = (targets + pull @ reference) / pull.sum(1, keepdims=True), points
        if np.abs(points - before).max() < 1e-7 * np.abs(reference).max():
            break
    return points


def directions(dimensions: int, count: int | None = None) -> np.ndarray:
    """Evenly spread unit vectors, in one, two or three dimensions."""
    if dimensions == 1:
        return np.array([[-1.0], [1.0]])
    count = count or (64 if dimensions == 2 else 256)
    if dimensions == 2:
        angles = 2 * np.pi * np.arange(count) / count
        return np.column_stack([np.cos(angles), np.sin(angles)])
    height, angles = 1 - (2 * np.arange(count) + 1) / count, np.pi * (3 - 5**0.5) * np.arange(count)
    across = np.sqrt(1 - height**2)
    return np.column_stack([across * np.cos(angles), across * np.sin(angles), height])


class GRCP:
    """The score is the norm of the spatial rank."""

    def __init__(self, reference: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.reference, self.weights = reference, weights

    def score(self, points: np.ndarray) -> np.ndarray:
        return np.linalg.norm(spatial_rank(points, self.reference, self.weights), axis=1)

    def is_bounded(self, threshold: float) -> bool:
        return threshold < _SATURATED


class GCQR(GRCP):
    """The score is the signed distance to the contour of geometric quantiles at this level."""

    def __init__(
        self, reference: np.ndarray, level: float, weights: np.ndarray | None = None
    ) -> None:
        super().__init__(reference, weights)
        self._level = level
        self.contour = geometric_quantile(
            level * directions(reference.shape[1]), reference, weights
        )

    def score(self, points: np.ndarray) -> np.ndarray:
        inside = super().score(points) <= self._level
        return np.where(inside, -1, 1) * cdist(points, self.contour).min(1)

    def is_bounded(self, threshold: float) -> bool:
        return bool(np.isfinite(threshold))


def outline(
    score: Callable[[np.ndarray], np.ndarray],
    threshold: float,
    centre: np.ndarray,
    rays: np.ndarray,
) -> np.ndarray:
    """Where the region {score <= threshold} ends along each ray from a point inside it."""
    inner, outer = np.zeros((len(rays), 1)), np.ones((len(rays), 1))
    for _ in range(40):
        within = score(centre + outer * rays) <= threshold
        if not within.any():
            break
        outer[within] *= 2
    for _ in range(16):
        middle = (inner + outer) / 2
        within = (score(centre + middle * rays) <= threshold)[:, None]
        inner, outer = np.where(within, middle, inner), np.where(within, outer, middle)
    return centre + outer * rays


def whitener(points: np.ndarray) -> np.ndarray:
    """The matrix W for which ``points @ W`` has unit covariance. Ranks do not follow a stretch."""
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))
    return vectors / np.sqrt(values.clip(min=1e-12 * values.max())) @ vectors.T


def _given(weights: np.ndarray | None, reference: np.ndarray) -> np.ndarray:
    return np.full(len(reference), 1 / len(reference)) if weights is None else weights
