"""The head over each object's close-up: its mask, its relief and its box in space.

Lengths are in sides of the window at the object's distance, so they need no calibration.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.geometry.plane import Plane
from spatio_perception.geometry.windows import Window
from spatio_perception.model.heads.dense import FINE_WIDTH, Maps
from spatio_perception.model.heads.grids import Expand

CROP = 64
_HINTS = 6


class Refined(NamedTuple):
    """A row for each of N windows."""

    mask: Tensor  # (N, CROP, CROP) logits
    relief: Tensor  # (N, CROP / 2, CROP / 2) how far each pixel lies beyond the object's centre
    quality: Tensor  # (N, 1) the logit of how well the mask fits one whole object
    centre: Tensor  # (N, 2) in the window's coordinates
    log_size: Tensor  # (N, 3) of its length, width and height
    raised: Tensor  # (N, 1) the logit that it is off the table
    log_lift: Tensor  # (N, 1) of its underside's height, if it is
    heading: Tensor  # (N, 4) cosine and sine of twice, and of four times, its yaw from the right
    traits: Tensor  # (N, 3) logits: it is round, it has a flat top, it is hollow
    form: Tensor  # (N, forms + 1) logits; the last is any other form
    colour: Tensor  # (N, colours) logits


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 2 + stride, stride, padding=1)
    return nn.Sequential(layer, nn.GroupNorm(1, outputs), nn.ReLU(inplace=True))


class CropRefiner(nn.Module):
    def __init__(self, width: int, forms: int, colours: int) -> None:
        super().__init__()
        self._channels = [1, 2, 3, 1, 1, 4, 3, forms + 1, colours]
        self.at_32 = _convolution(4, 24, 2)
        self.to_16, self.at_16 = _convolution(24, 48, 2), _convolution(48, 48)
        self.to_8, self.at_8 = _convolution(48, 80, 2), _convolution(80, 80)
        self.to_4 = _convolution(80, 64, 2)
        self.from_fine, self.from_coarse = nn.Conv2d(FINE_WIDTH, 48, 1), nn.Conv2d(width, 80, 1)
        self.hints = nn.Sequential(nn.Linear(_HINTS, 64), nn.GELU(), nn.Linear(64, 48 + 256))
        self.summary = nn.Linear(64 * 16, 256)
        self.mix = nn.Sequential(
            nn.LayerNorm(256), nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 256)
        )
        self.spread = nn.Linear(256, 80 * 16)
        self.back_8 = _convolution(80, 80)
        self.up_16, self.back_16 = Expand(80, 48, 2), _convolution(48, 48)
        self.up_32, self.back_32 = Expand(48, 24, 2), _convolution(24, 16)
        self.pixel_output, self.output = (
            nn.Conv2d(16, 5, 1),
            nn.Linear(256 + 80, sum(self._channels)),
        )
        for layer in (self.pixel_output, self.output):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def forward(
        self, crops: Tensor, windows: Sequence[Window], maps: Maps, plane: Plane
    ) -> Refined:
        """``crops`` is (N, CROP, CROP, 4), as ``cut_crops`` gives it."""
        hints = self.hints(crops.new_tensor(np.array([_hints(one, plane) for one in windows])))
        at_32 = self.at_32(crops.permute(0, 3, 1, 2))
        at_16 = self.to_16(at_32) + self.from_fine(self._under(maps.fine, windows, 16))
        at_16 = at_16 + self.at_16(at_16 + hints[:, :48, None, None])
        at_8 = self.to_8(at_16) + self.from_coarse(self._under(maps.coarse, windows, 8))
        at_8 = at_8 + self.at_8(at_8)
        summary = functional.gelu(self.summary(self.to_4(at_8).flatten(1)) + hints[:, 48:])
        summary = summary + self.mix(summary)
        spread = self.spread(summary).view(-1, 4, 4, 80).permute(0, 3, 1, 2)
        at_8 = at_8 + self.back_8(at_8 + functional.interpolate(spread, scale_factor=2))
        back = self.back_32(self.up_32(self.back_16(self.up_16(at_8) + at_16)) + at_32)
        pixels = self.pixel_output(back).float()
        mask = functional.pixel_shuffle(6 * pixels[:, :4], 2)[:, 0]
        inside = functional.adaptive_avg_pool2d(mask.detach().sigmoid()[:, None], 8)
        pooled = (at_8 * inside).sum((2, 3)) / (inside.sum((2, 3)) + 0.1)
        with torch.autocast(crops.device.type, enabled=False):
            said = self.output(torch.cat([summary.float(), pooled.float()], dim=1))
        quality, centre, log_size, *rest = said.split(self._channels, dim=1)
        return Refined(mask, 0.4 * pixels[:, 4], quality, 0.1 * centre, 0.3 * log_size - 0.8, *rest)

    def _under(self, features: Tensor, windows: Sequence[Window], side: int) -> Tensor:
        """Return the picture's (1, C, h, w) features under each window, as (N, C, side, side)."""
        camera = windows[0].camera
        pixels = np.concatenate([window.pixels(side) for window in windows])
        places = torch.as_tensor((2 * pixels + 1) / [camera.width, camera.height] - 1)
        sampled = functional.grid_sample(
            features.float(), places[None].float().to(features.device), align_corners=False
        )
        crops = sampled[0].unflatten(1, (len(windows), side)).transpose(0, 1)
        return crops.contiguous(memory_format=torch.channels_last)


def _hints(window: Window, plane: Plane) -> list[float]:
    """How steeply the window looks down, and how large it is in angle, in metres and in pixels."""
    descent = float(np.clip(-window.axes[:, 2] @ plane.up, 0.05, 1))
    return [
        4 * (descent - 0.7),
        4 * (np.sqrt(1 - descent**2) - 0.65),
        np.log(descent) + 0.4,
        np.log(window.span / 0.2),
        np.log(window.span * plane.distance / descent / 0.12),
        np.log(min(window.span * window.camera.fx, 128) / 64),
    ]
