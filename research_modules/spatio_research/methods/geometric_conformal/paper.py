"""Regions for a regression's 2D errors, which are skewed and grow with the input.

Ours is GRCP with local weights, on whitened errors.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial import ConvexHull

from spatio_research.common.conformal import conformal_threshold
from spatio_research.methods.geometric_conformal.algorithm import (
    GCQR,
    directions,
    local_weights,
    outline,
    spatial_rank,
    whitener,
)
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = (
    "Regions from spatial ranks follow the errors' shape and scale, and so cover with less area."
)
_CASES, _ALPHA, _BANDWIDTH, _PROBLEMS = 500, 0.1, 0.3, 12
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of (N, 1) or (1, 1) inputs, and errors


def _solve(rng: np.random.Generator) -> Scores:
    inputs, turn = rng.random((3, _CASES, 1)), np.linalg.qr(rng.normal(size=(2, 2)))[0]
    noise = np.stack([rng.gamma(2, size=(3, _CASES)) - 2, rng.normal(0, 0.5, (3, _CASES))], -1)
    reference, calibration, test = (0.2 + inputs) * noise @ turn
    white = whitener(reference)
    contour = GCQR(reference @ white, 1 - _ALPHA)
    half = [conformal_threshold(column, _ALPHA / 2) for column in np.abs(reference).T]

    def local_rank(at: np.ndarray, errors: np.ndarray) -> np.ndarray:
        weights = local_weights(at, inputs[0], _BANDWIDTH)
        return np.linalg.norm(spatial_rank(errors @ white, reference @ white, weights), axis=1)

    def measured(score: Score) -> list[float]:
        threshold = conformal_threshold(score(inputs[1], calibration), _ALPHA)
        covered = score(inputs[2], test) <= threshold
        edges = (
            outline(partial(score, at), threshold, np.zeros(2), directions(2, 32))
            for at in np.linspace(0.1, 0.9, 5)[:, None, None]
        )
        area = np.mean([ConvexHull(edge).volume for edge in edges])
        return [float(area), covered.mean(), covered[inputs[2, :, 0] > 2 / 3].mean()]

    scores: dict[str, Score] = {
        "ours": local_rank,
        "ball": lambda _, errors: np.linalg.norm(errors, axis=1),
        "box": lambda _, errors: np.abs(errors / half).max(1),
        "ellipse": lambda _, errors: np.linalg.norm(errors @ white, axis=1),
        "GCQR, not local": lambda _, errors: contour.score(errors @ white),
    }
    return {name: measured(score) for name, score in scores.items()}


def reproduce(seed: Seed = 0) -> Reproduction:
    measures = (
        ("mean area", "", False),
        ("coverage, of 90 wanted", "%", True),
        ("coverage of the noisiest third", "%", True),
    )
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, *measures)}
