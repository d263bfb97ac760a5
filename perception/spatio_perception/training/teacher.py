"""The teacher of the token loss: DINOv2's features, one per vision token."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spatio_perception.images import stretch_to_square
from spatio_perception.model import hub

DEFAULT_TEACHER = "facebook/dinov2-small"
_MEAN, _STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
_PATCHES_PER_TOKEN = 2  # along a side: the teacher sees about half the student's resolution


class TokenTeacher:
    def __init__(self, name: str, device: torch.device) -> None:
        from transformers import Dinov2Model

        self._model = hub.load_frozen(Dinov2Model, hub.fetch(name), torch.float32).to(device)

    @torch.no_grad()
    def __call__(self, images: Sequence[np.ndarray], side: int) -> Tensor:
        """(N, side * side, C) features on the grid of vision tokens."""
        patches = side * _PATCHES_PER_TOKEN
        size = patches * self._model.config.patch_size
        stacked = torch.from_numpy(np.stack([stretch_to_square(image, size) for image in images]))
        pixels = ((stacked / 255 - _MEAN) / _STD).permute(0, 3, 1, 2).to(self._model.device)
        grid = self._model(pixels).last_hidden_state[:, 1:].mT.unflatten(2, (patches, patches))
        return functional.avg_pool2d(grid, _PATCHES_PER_TOKEN).flatten(2).mT
