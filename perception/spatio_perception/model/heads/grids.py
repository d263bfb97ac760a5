"""Moving between rows of tokens and feature maps."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


def to_map(rows: Tensor, height: int | None = None) -> Tensor:
    """(N, h * w, C) to (N, C, h, w). Without its ``height`` the map is square."""
    return rows.unflatten(1, (height or math.isqrt(rows.shape[1]), -1)).permute(0, 3, 1, 2)


def coordinates(side: int, like: Tensor) -> Tensor:
    """(2, side, side): x and y of the cells' centres, from -1 to 1 across the image."""
    steps = (torch.arange(side, device=like.device, dtype=like.dtype) + 0.5) * 2 / side - 1
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"))


class Expand(nn.Module):
    """A learned, linear split of each cell into ``factor`` by ``factor`` cells."""

    def __init__(self, inputs: int, outputs: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.project = nn.Conv2d(inputs, outputs * factor**2, 1)

    def forward(self, features: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.project(features), self.factor)
