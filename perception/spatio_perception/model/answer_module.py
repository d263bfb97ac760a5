"""A second SV module, through which the frozen language model answers questions about geometry.

It writes into the vision rows and nowhere else. Its condition is what the geometry network makes
of the picture, as the authors' is Depth Anything's, and a look of its own at the marked points.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.geometry import trust
from spatio_perception.model.backbones.base import Backbone, LayerShape
from spatio_perception.model.heads.dense import FINE_WIDTH, PIXELS, MixingBlock
from spatio_perception.model.heads.grids import coordinates, to_map
from spatio_perception.model.low_rank import LowRank, projections
from spatio_perception.model.open import OpenModel
from spatio_perception.model.spatio_vision import SpatioVision
from spatio_perception.model.streaming.memory import Memory, own_modes
from spatio_perception.scene.segmentation import TABLE

CELLS = 4  # of the condition's grid, along the side of a vision token
MARKS = 2  # that it knows: A and B
_ABSENT = 5.0  # the logit of a mark's being nowhere in the picture
_HEAD_WIDTH = 32
_LORA_RANK = 16


class AnswerConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # "lora" adapts the language model's attention instead, and is there to be compared with.
    method: Literal["module", "lora"] = "module"
    taps: tuple[int, ...] = (13, 14, 15, 16)  # zero-based language-model layers
    width: int = 160
    cell_width: int = 96

    def fitted_to(self, backbone: Backbone) -> AnswerConfig:
        """Return it with its taps brought within another backbone's layers."""
        shift = max(0, self.taps[-1] + 2 - len(backbone.language_model.layers))
        return self.model_copy(update={"taps": tuple(tap - shift for tap in self.taps)})


def tokens_across(backbone: Backbone) -> int:
    """Return the vision tokens along a side of a picture, which is shown at the native size."""
    return backbone.tokens_across(backbone.native_size)


@own_modes()
def geometry_features(model: OpenModel, image: np.ndarray) -> tuple[Tensor, list[str]]:
    """Return the geometry network's (cells, cells, C) hidden states, and its doubts of the picture.

    It is given no calibration. The geometry encoder's own last states are the first channels.
    """
    states = Memory(model).look(image, None, None).states
    surveyed, view = model.survey(states, image, None)
    maps = model.maps(surveyed, image, view.camera(*image.shape[1::-1]), view.plane())
    encoded = to_map(states.encoders[1][-1:].float(), surveyed.shape[1])
    side = CELLS * tokens_across(model.backbone)
    grids = [
        functional.interpolate(grid, (side, side), mode="bilinear", antialias=True)
        for grid in (encoded, surveyed.permute(0, 3, 1, 2), maps.coarse, maps.fine)
    ]
    checks = [
        trust.check_table(float((maps.classes.softmax(0)[TABLE] > 0.5).float().mean())),
        trust.check_perspective(view.ups.cpu().numpy(), view.plane()),
        *trust.check_picture(image),
    ]
    doubts = [check.doubt for check in checks if check.ratio > 1]
    return torch.cat(grids, dim=1)[0].permute(1, 2, 0), doubts


def mark_pixels(images: Sequence[np.ndarray], backbone: Backbone) -> Tensor:
    """Return the (N, 3, side, side) pixels, about zero, in which the module looks for marks."""
    size = [PIXELS * CELLS * tokens_across(backbone)] * 2
    small = np.stack([cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images])
    return torch.from_numpy(small).to(backbone.device).permute(0, 3, 1, 2) / 64 - 2


class Condition(NamedTuple):
    """Of B samples of F frames each."""

    rows: Tensor  # (B, F, tokens, width)
    marks: Tensor  # (B, F, MARKS, cells * cells + 1) log chances of each cell, and of none


class MarkCondition(nn.Module):
    """Merges cells as the vision tokens merge patches, and adds to each what lies under the marks."""

    mean: Tensor
    scale: Tensor

    def __init__(self, channels: int, side: int, config: AnswerConfig) -> None:
        super().__init__()
        width = config.cell_width
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))
        self.entry = nn.Linear(channels, width)
        self.mix = nn.Sequential(MixingBlock(width), nn.LayerNorm(width))
        self.stem = nn.Sequential(
            nn.Conv2d(3, 16, PIXELS, PIXELS // 2, PIXELS // 4),
            nn.GELU(),
            nn.Conv2d(16, 16, 4, 2, 1),
            nn.GELU(),
            nn.Conv2d(16, MARKS, 1),
        )
        self.merged = nn.Linear(4 * width, config.width)
        self.marked = nn.Linear(MARKS * (width + 3), config.width)
        self.places = nn.Parameter(0.2 * torch.randn(side**2, config.width))

    def forward(self, features: Tensor, pixels: Tensor) -> Condition:
        """Read (B, F, cells, cells, C) ``geometry_features``, and (B, F, ...) ``mark_pixels``."""
        samples, cells = features.shape[:2], features.shape[2]
        # Whole channels are dropped, so that it cannot learn the frames' scales by heart.
        weight = self.entry.weight * functional.dropout(1 / self.scale, 0.2, self.training)
        bias = self.entry.bias - weight @ self.mean
        grid = self.mix(functional.linear(features.flatten(0, 1), weight, bias))
        quarters = functional.avg_pool2d(grid.permute(0, 3, 1, 2), CELLS // 2)
        rows = self.merged(functional.pixel_unshuffle(quarters, 2).flatten(2).mT) + self.places
        logits = 8 * self.stem(pixels.flatten(0, 1)).flatten(2).float()
        marks = functional.pad(logits, (0, 1), value=_ABSENT).log_softmax(-1)
        with torch.autocast(features.device.type, enabled=False):
            # Each cell also gives its place, and a one that tells a mark from none.
            places = functional.pad(8 * coordinates(cells, marks).flatten(1).T, (0, 1), value=4)
            chances = marks[..., :-1].exp()
            under = torch.cat([chances @ grid.flatten(1, 2).float(), chances @ places], dim=-1)
            rows = rows + self.marked(under.flatten(1))[:, None]
        return Condition(rows.unflatten(0, samples), marks.unflatten(0, samples))


class GatedWrite(nn.Module):
    """The paper's zero projection, times a gate by which a row can be left nearly as it was."""

    def __init__(self, width: int, outputs: int, tokens: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(outputs, width))
        self.gate = nn.Parameter(torch.zeros(1, width))
        self.row_gates = nn.Parameter(torch.zeros(tokens, 1))

    def forward(self, state: Tensor) -> Tensor:
        """(..., tokens, width) to (..., tokens, outputs)."""
        normed = functional.layer_norm(state, state.shape[-1:])
        gate = functional.linear(normed, self.gate) / 8 + 4 * self.row_gates
        return 2 * gate.sigmoid() * functional.linear(normed, self.weight)


class AnswerModule(nn.Module):
    """Untrained, it changes nothing, and it does not yet read the language model's rows."""

    def __init__(self, model: OpenModel, config: AnswerConfig) -> None:
        super().__init__()
        self.backbone, self.config = model.backbone, config
        if config.method == "lora":
            layers = projections(
                self.backbone.language_model.layers, "q_proj", "k_proj", "v_proj", "o_proj"
            )
            self.adapters = LowRank(layers, rank=_LORA_RANK, alpha=_LORA_RANK)
            return
        channels = model.geometry_encoder.encoder_width + 2 * model.config.head_width + FINE_WIDTH
        self.condition = MarkCondition(channels, tokens_across(self.backbone), config)
        heads = max(1, config.width // _HEAD_WIDTH)
        shape = LayerShape(config.width, heads, heads, config.width // heads, 2 * config.width)
        self.spatio_vision = SpatioVision(self.backbone, config.taps, shape)
        tokens = tokens_across(self.backbone) ** 2
        block: Any
        for block in self.spatio_vision.blocks:
            nn.init.eye_(block.in_zero_proj.weight)
            nn.init.zeros_(block.narrow[-1].weight)
            block.out_zero_proj = GatedWrite(config.width, self.backbone.width, tokens)
        self.to(self.backbone.device)

    def look(self, features: Tensor, pixels: Tensor) -> Condition | None:
        """Return what ``attached`` needs. Adapters need nothing."""
        return None if self.config.method == "lora" else self.condition(features, pixels)

    def attached(
        self, condition: Condition | None, is_vision: Tensor
    ) -> AbstractContextManager[Any]:
        """Switch it on for a prompt whose vision rows are where the (L,) ``is_vision`` is true."""
        if condition is None:
            return self.adapters.attached()
        return self.spatio_vision.attached(self.backbone, condition.rows, is_vision)

    def states_alone(self, condition: Condition) -> list[Tensor]:
        """Return each block's (B, F, tokens, width) state, without the language model's rows."""
        states = [condition.rows]
        block: Any
        for block in self.spatio_vision.blocks:
            states.append(block.attend(block.in_zero_proj(states[-1])))
        return states[1:]
