"""The default teacher of the token loss: DINOv2's features."""

from __future__ import annotations

import math

import numpy as np
import torch
from spatio_robot import SpatioError
from torch import Tensor
from torch.nn import functional

from spatio_perception.io.images import stretch_to_square
from spatio_perception.model import hub

DEFAULT_TOKEN_TEACHER = "facebook/dinov2-small"
GRID = 8  # features along a side, which is two to each of the shipped model's vision tokens
_MEAN, _STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class TokenTeacher:
    def __init__(self, name: str, device: torch.device) -> None:
        from transformers import Dinov2Model

        if hub.read_config(name).get("model_type") != "dinov2":
            raise SpatioError(f"{name} is not a DINOv2 model, so it cannot teach the tokens.")
        self._model = hub.load_frozen(Dinov2Model, hub.fetch(name), torch.float32).to(device)

    @torch.no_grad()
    def __call__(self, image: np.ndarray) -> np.ndarray:
        """(GRID, GRID, C) features."""
        square = torch.from_numpy(stretch_to_square(image, GRID * self._model.config.patch_size))
        pixels = ((square / 255 - _MEAN) / _STD).permute(2, 0, 1).to(self._model.device)
        return to_grid(self._model(pixels[None]).last_hidden_state[0, 1:])


def to_grid(rows: Tensor, height: int | None = None) -> np.ndarray:
    """(patches, C) features, row by row of a square or of so many rows, as (GRID, GRID, C)."""
    grid = rows.T.unflatten(1, (height or math.isqrt(len(rows)), -1)).float()
    return functional.adaptive_avg_pool2d(grid, GRID).permute(1, 2, 0).cpu().numpy()
