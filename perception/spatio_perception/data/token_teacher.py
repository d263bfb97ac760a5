"""The default teacher of the token loss: DINOv2's features."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spatio_perception.model.backbones.dino import Dino

DEFAULT_TOKEN_TEACHER = "facebook/dinov2-small"
GRID = 8  # features along a side, which is two to each of the shipped model's vision tokens


class TokenTeacher:
    def __init__(self, name: str, device: torch.device) -> None:
        self._encoder = Dino(name, device, torch.float32)

    @torch.no_grad()
    def __call__(self, image: np.ndarray) -> np.ndarray:
        """(GRID, GRID, C) features."""
        pixels = self._encoder.pixels([image], GRID * self._encoder.patch_size)
        return to_grid(self._encoder.vision_tokens(pixels)[0])


def to_grid(rows: Tensor, height: int | None = None) -> np.ndarray:
    """(patches, C) features, row by row of a square or of so many rows, as (GRID, GRID, C)."""
    grid = rows.T.unflatten(1, (height or math.isqrt(len(rows)), -1)).float()
    return functional.adaptive_avg_pool2d(grid, GRID).permute(1, 2, 0).cpu().numpy()
