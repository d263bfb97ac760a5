"""The frozen work that precedes the first tap. Training does it once a frame and caches it."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from spatio_perception.model.backbone import Backbone
from spatio_perception.model.config import ModelConfig


@dataclass(frozen=True)
class Prefix:
    """For B samples of F frames each."""

    encoder_states: Tensor  # (B, F, depths, patches, encoder width)
    hidden: Tensor  # (B, L, width): the first tapped layer's input, up to the last vision token


def vision_prompt(backbone: Backbone, config: ModelConfig, frames: int) -> Tensor:
    """The prompt's ids up to its last vision token, which is all that geometry depends on."""
    side = config.image_size // backbone.patch_size // backbone.merge
    ids = backbone.prompt_ids(frames, side**2)
    return ids[: int((ids == backbone.image_token_id).nonzero().max()) + 1]


@torch.no_grad()
def compute_prefix(backbone: Backbone, config: ModelConfig, pixels: Tensor) -> Prefix:
    """``pixels`` is (B, F, 3, S, S)."""
    shape = pixels.shape[:2]
    tokens, states = backbone.encode(pixels.flatten(0, 1), config.encoder_depths)
    inputs = backbone.embed(vision_prompt(backbone, config, shape[1]), tokens.unflatten(0, shape))
    return Prefix(states.unflatten(0, shape), backbone.run_layers(inputs, 0, config.taps[0]))
