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
        """Return the image's (GRID, GRID, C) DINOv2 features."""
        pixels = self._encoder.pixels([image], GRID * self._encoder.patch_size)
        return to_grid(self._encoder.vision_tokens(pixels)[0])


def to_grid(rows: Tensor, height: int | None = None) -> np.ndarray:
    """Pool (patches, C) row-major features to (GRID, GRID, C).

    The patches form ``height`` rows, or by default a square.
    """
    grid = rows.T.unflatten(1, (height or math.isqrt(len(rows)), -1)).float()
    return functional.adaptive_avg_pool2d(grid, GRID).permute(1, 2, 0).cpu().numpy()
