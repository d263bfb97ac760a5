"""DINOv2, whose features carry over from renders to photographs."""

from __future__ import annotations

import torch
from spatio_robot import SpatioError
from torch import Tensor

from spatio_perception.model import hub
from spatio_perception.model.backbones.encoder import VisionEncoder
from spatio_perception.model.packing import pack


class Dino(VisionEncoder):
    pixel_mean, pixel_std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        from transformers import Dinov2Model

        if hub.read_config(name).get("model_type") != "dinov2":
            raise SpatioError(f"{name} is not a DINOv2 model.")
        self.model = hub.load_frozen(Dinov2Model, hub.fetch(name), dtype).to(device)
        pack(self.model.encoder)
        self.encoder_layers = self.model.encoder.layer
        self.encoder_width = self.model.config.hidden_size
        self.patch_size = self.model.config.patch_size

    def vision_tokens(self, pixels: Tensor) -> Tensor:
        return self.patch_rows(self.model(pixels).last_hidden_state)

    def patch_rows(self, state: Tensor) -> Tensor:
        return state[:, 1:]
