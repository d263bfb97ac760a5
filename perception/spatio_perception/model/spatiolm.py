"""SpatioLM: a frozen backbone, the SV module and the heads."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from spatio_robot import Camera
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.model.backbone import Backbone, LayerShape
from spatio_perception.model.close_up import CloseUp
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.dpt import DualDPT, Geometry, lens_of
from spatio_perception.model.grids import to_map
from spatio_perception.model.instances import Attributes, Instance, InstanceHead, decode_instances
from spatio_perception.model.novelty import Novelty
from spatio_perception.model.prefix import Prefix, compute_prefix, vision_prompt
from spatio_perception.model.reader import Reader, Reading, decode_reading, text_states
from spatio_perception.model.spatio_vision import SpatioVision
from spatio_perception.model.speed import fast_products
from spatio_perception.text import clean_text

_CONDITION_PATCH_WIDTH = 32


@dataclass(frozen=True)
class Prediction:
    """For B * F frames, sample by sample."""

    geometry: Geometry
    instances: Attributes


class Sight(NamedTuple):
    """One image's prediction, in plain arrays."""

    depth: np.ndarray  # (h, w) metres
    confidence: np.ndarray  # (h, w) from 0 to 1
    focal: float  # in image widths
    instances: list[Instance]
    novelty: float  # up to 1 is familiar


class Condition(nn.Module):
    """Patches merged like the vision tokens, through a linear map of low rank to keep it small."""

    def __init__(self, encoder_width: int, merge: int, width: int) -> None:
        super().__init__()
        self._merge = merge
        self.per_patch = nn.Linear(encoder_width, _CONDITION_PATCH_WIDTH, bias=False)
        self.merged = nn.Linear(_CONDITION_PATCH_WIDTH * merge**2, width)

    def forward(self, patches: Tensor) -> Tensor:
        """(B, F, patches, C) to (B, F, tokens, width)."""
        grid = functional.pixel_unshuffle(
            to_map(self.per_patch(patches).flatten(0, 1)), self._merge
        )
        return self.merged(grid.flatten(2).mT).unflatten(0, patches.shape[:2])


class Heads(nn.Module):
    """Geometry and instances, from the last four SV states and the encoder's patches."""

    def __init__(self, backbone: Backbone, config: ModelConfig) -> None:
        super().__init__()
        self._config = config
        self.skips = nn.ModuleList(
            nn.Linear(backbone.encoder_width, config.skip_width) for _ in config.encoder_depths
        )
        self.dpt = DualDPT(config.sv_width, config.skip_width + config.head_width, backbone.merge)
        self.instances = InstanceHead(
            config.sv_width,
            config.skip_width,
            config.head_width,
            backbone.merge,
            len(config.kinds),
            len(config.colours),
        )

    def forward(
        self, states: Tensor, patches: Tensor, aspect: Tensor, focal: Tensor | None
    ) -> Prediction:
        """``states`` is (N, taps, tokens, width) and ``patches`` (N, depths, patches, C)."""
        states = (
            functional.layer_norm(states[:, -4:], states.shape[-1:]) * self._config.heads_read_sv
        )
        # Sixteen tokens can tell every training frame apart, and would learn them by heart.
        maps = [to_map(state) for state in functional.dropout(states, 0.2, self.training).unbind(1)]
        if self._config.heads_read_skip:
            rows = torch.stack(
                [layer(patches[:, index]) for index, layer in enumerate(self.skips)]
            ).sum(0)
        else:
            rows = patches.new_zeros(len(patches), patches.shape[2], self._config.skip_width)
        skip = to_map(functional.dropout(functional.gelu(rows), 0.1, self.training))
        instances, features = self.instances(maps, skip)
        # The apparent size of known things is the best cue to distance.
        return Prediction(
            self.dpt(maps, torch.cat([skip, features], dim=1), aspect, focal), instances
        )


class SpatioLM(nn.Module):
    """Its parameters are the trainable ones alone, always in float32."""

    encoder_mean: Tensor
    encoder_scale: Tensor

    def __init__(self, backbone: Backbone, config: ModelConfig) -> None:
        super().__init__()
        self.backbone, self.config = backbone, config
        channels = (len(config.encoder_depths), 1, backbone.encoder_width)
        self.register_buffer("encoder_mean", torch.zeros(channels))
        self.register_buffer("encoder_scale", torch.ones(channels))
        self.condition = Condition(backbone.encoder_width, backbone.merge, config.sv_width)
        width, heads = config.sv_width, config.sv_heads
        shape = LayerShape(width, heads, heads, width // heads, 2 * width)
        self.spatio_vision = SpatioVision(backbone, config.taps, shape)
        self.heads = Heads(backbone, config)
        self.close_up = CloseUp(len(config.kinds), len(config.colours))
        self.reader = Reader(
            backbone.width, config.head_width, len(config.kinds), len(config.colours)
        )
        self.novelty = Novelty(backbone.encoder_width)
        self.to(backbone.device)

    def standardise(self, encoder_states: Tensor) -> Tensor:
        """A few of the encoder's channels are far larger than the rest."""
        return torch.addcmul(
            -self.encoder_mean / self.encoder_scale, encoder_states.float(), 1 / self.encoder_scale
        )

    def sv_states(self, patches: Tensor, hidden: Tensor) -> Tensor:
        """(B, F, taps, tokens, width), from standardised patches and ``Prefix.hidden``."""
        backbone, taps = self.backbone, self.config.taps
        is_vision = (
            vision_prompt(backbone, self.config, patches.shape[1]) == backbone.image_token_id
        )
        with self.spatio_vision.attached(
            backbone, self.condition(patches[:, :, -1]), is_vision
        ) as states:
            backbone.run_layers(hidden.to(backbone.model.dtype), taps[0], taps[-1] + 1)
        return torch.stack(states, dim=2)

    def forward(self, prefix: Prefix, aspect: Tensor, focal: Tensor | None = None) -> Prediction:
        """``aspect`` (width over height) and ``focal`` (in image widths) have a value per frame."""
        patches = self.standardise(prefix.encoder_states)
        states = self.sv_states(patches, prefix.hidden)
        return self.heads(states.flatten(0, 1), patches.flatten(0, 1), aspect, focal)

    def logits(self, pixels: Tensor, text: str, spatial: bool = True) -> Tensor:
        """The language model's (L, vocabulary) logits for (F, 3, S, S) frames and a question."""
        backbone = self.backbone
        tokens, encoder_states = backbone.encode(pixels, self.config.encoder_depths)
        ids = backbone.prompt_ids(len(pixels), tokens.shape[1], text)
        condition = self.condition(self.standardise(encoder_states)[None, :, -1])
        hooks = self.spatio_vision.attached(backbone, condition, ids == backbone.image_token_id)
        with hooks if spatial else nullcontext():
            return backbone.model(inputs_embeds=backbone.embed(ids, tokens[None])).logits[0]

    @torch.no_grad()
    @fast_products()
    def look(self, image: np.ndarray, camera: Camera | None) -> Sight:
        """One pass over an undistorted uint8 RGB image."""
        pixels = self.backbone.pixels([image], self.config.image_size)[None]
        aspect, focal = (
            (image.shape[1] / image.shape[0], None) if camera is None else lens_of(camera)
        )
        prefix = compute_prefix(self.backbone, self.config, pixels)
        prediction = self(
            prefix,
            self.encoder_mean.new_tensor([aspect]),
            None if focal is None else self.encoder_mean.new_tensor([focal]),
        )
        geometry, instances = prediction.geometry, decode_instances(prediction.instances, 0)
        return Sight(
            geometry.depth[0].cpu().numpy(),
            1 - 1 / geometry.depth_confidence[0].cpu().numpy(),
            float(geometry.focal[0]),
            self.close_up.refine(image, instances) if self.config.use_close_up else instances,
            self.novelty(self.standardise(prefix.encoder_states)[0, 0, -1], camera),
        )

    @torch.no_grad()
    def read(self, text: str) -> Reading:
        """Understand an instruction or a phrase."""
        text = clean_text(text)
        states, spans = text_states(self.backbone, [text], self.config.text_depth)
        return decode_reading(self.reader(states), text, spans[0])
