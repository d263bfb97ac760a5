"""Faster learning from frozen features, at no cost to inference.

Most of the encoder's variance lies in a few directions, and an object's shape in the faint ones.
While a linear layer trains, its weight is written as ``W @ P`` with ``P`` whitening its input.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

_RIDGE = 0.3


class Whitening(nn.Module):
    def __init__(self, rows: Tensor) -> None:
        """``rows`` is (N, C) standardised inputs."""
        super().__init__()
        variance, axes = torch.linalg.eigh((rows.T @ rows / len(rows)).double())
        gain = (variance.clamp(min=0) + _RIDGE).rsqrt()
        self.matrix = (axes * gain @ axes.T).float()
        self.inverse = (axes / gain @ axes.T).float()

    def forward(self, weight: Tensor) -> Tensor:
        return weight @ self.matrix

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight @ self.inverse


@contextmanager
def whitened(layers: Sequence[tuple[nn.Module, Whitening]]) -> Iterator[None]:
    for layer, whitening in layers:
        parametrize.register_parametrization(layer, "weight", whitening)
    try:
        yield
    finally:
        for layer, _ in layers:
            parametrize.remove_parametrizations(layer, "weight")
