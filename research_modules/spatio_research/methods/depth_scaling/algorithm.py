"""How far each layer turns the residual stream, and how loss falls with depth.

After Liu, Kangaslahti, Liu and Gore, arXiv 2602.05970. Small even steps whose updates are nearly
perpendicular mark layers that act as an ensemble, for which loss falls as 1 / depth.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares


def _angles(vectors: np.ndarray) -> np.ndarray:
    """Degrees between neighbours along the first axis. NaN beside a zero vector."""
    with np.errstate(invalid="ignore"):
        units = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.degrees(np.arccos((units[:-1] * units[1:]).sum(-1).clip(-1, 1)))


def step_angles(states: np.ndarray) -> np.ndarray:
    """Of (layers + 1, ..., width) states, the input first."""
    return _angles(states.astype(float))


def update_angles(states: np.ndarray) -> np.ndarray:
    return _angles(np.diff(states.astype(float), axis=0))


class ScalingLaw(NamedTuple):
    """loss = floor + the sum of factor / size ** exponent."""

    factors: np.ndarray
    exponents: np.ndarray
    floor: float

    def predict(self, sizes: np.ndarray) -> np.ndarray:
        return self.floor + (self.factors / np.asarray(sizes, float) ** self.exponents).sum(-1)


def fit_law(
    sizes: np.ndarray, losses: np.ndarray, exponents: Sequence[float] = (1.0,)
) -> ScalingLaw:
    """``sizes`` is (runs, terms), such as width, depth and tokens. ``exponents`` is a first guess."""
    terms = len(exponents)

    def law(parameters: np.ndarray) -> ScalingLaw:
        return ScalingLaw(np.exp(parameters[:terms]), parameters[terms:-1], parameters[-1])

    def residuals(parameters: np.ndarray) -> np.ndarray:
        return np.log(law(parameters).predict(sizes) / losses)

    factors = np.log(losses.mean() / (terms + 1)) + np.log(sizes).mean(0) * exponents
    lowest = [*[-np.inf] * terms, *[0.0] * (terms + 1)]
    start = [*factors, *exponents, losses.min() / 2]
    found = least_squares(
        residuals, start, bounds=(lowest, np.inf), xtol=1e-14, ftol=1e-14, gtol=1e-14
    )
    return law(found.x)
