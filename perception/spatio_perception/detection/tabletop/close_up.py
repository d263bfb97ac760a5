"""A closer look at each instance, in the camera's own pixels.

At the backbone's resolution an object is smaller than a patch, too small to tell a cube from a
cylinder every time. This little network reads a crop round each instance and sharpens it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from spatio_perception.detection.tabletop.instances import (
    Attributes,
    Instance,
    attribute_channels,
    to_instance,
)

CROP = 32
_WINDOW = (2.2, 1.5)  # a crop's side in object widths, for small and for large things
MAX_LIFT = 1.3  # a crop shows what a thing stands on, but not how high it is held
_LONGEST_SIDE = 800
_PRIOR_WEIGHT = 0.3  # of the logits that an instance comes with, beside the close-up's own


@dataclass(frozen=True)
class Window:
    """Where a thing is thought to be."""

    centre: np.ndarray  # (2,) from 0 to 1 across the image
    width: float  # in image widths
    slot: int


def cut_crops(image: np.ndarray, windows: Sequence[Window]) -> np.ndarray:
    """(N, CROP, CROP, 4) float32: RGB about zero, and the slot."""
    if (shrink := _LONGEST_SIDE / max(image.shape)) < 1:
        size = max(1, round(image.shape[1] * shrink)), max(1, round(image.shape[0] * shrink))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    height, width = image.shape[:2]
    crops = np.empty((len(windows), CROP, CROP, 4), np.float32)
    for crop, window in zip(crops, windows, strict=True):
        # Sampled twice as finely and then averaged, so that large things do not alias.
        step = _WINDOW[window.slot] * window.width * width / (2 * CROP)
        left, top = window.centre * [width, height] - 0.5 - step * (CROP - 0.5)
        matrix = np.array([[step, 0, left], [0, step, top]])
        fine = cv2.warpAffine(
            image, matrix, (2 * CROP, 2 * CROP), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        crop[..., :3] = (
            cv2.resize(fine, (CROP, CROP), interpolation=cv2.INTER_AREA) * np.float32(1 / 128) - 1
        )
        crop[..., 3] = window.slot
    return crops


def _outlines(rgb: Tensor) -> Tensor:
    """Four planes that show a shape alike in any colour, from which it is learnt far sooner.

    They are the edges across and down, and each pixel's distance from the middle's colour with and
    without brightness.
    """
    rgb = (rgb + 1).permute(3, 0, 1, 2).contiguous()
    tint = rgb / (rgb.sum(0) + 0.2)
    middle = slice(CROP // 2 - 3, CROP // 2 + 3)
    differences = [*torch.gradient(rgb, dim=(2, 3))]
    differences += [
        image - image[..., middle, middle].mean((2, 3), keepdim=True) for image in (rgb, tint)
    ]
    planes = torch.stack([difference.abs().sum(0) for difference in differences])
    return (2 * (planes / (planes.mean((2, 3), keepdim=True) + 0.01)).sqrt() - 1.7).permute(
        1, 2, 3, 0
    )


def _stage(inputs: int, outputs: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 2 + stride, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class CloseUp(nn.Module):
    def __init__(self, kinds: int, colours: int) -> None:
        super().__init__()
        self._channels = attribute_channels(kinds, colours)
        self.features = nn.Sequential(
            _stage(8, 24, 2),
            _stage(24, 32, 1),
            _stage(32, 64, 2),
            _stage(64, 64, 1),
            _stage(64, 64, 2),
        )
        self.output = nn.Sequential(
            nn.Flatten(),
            nn.Linear(64 * (CROP // 8) ** 2, 256),
            nn.LayerNorm(256),
            nn.GELU(),
            nn.Linear(256, sum(self._channels)),
        )

    def forward(self, crops: Tensor) -> Attributes:
        """Of (N, CROP, CROP, 4) crops. Offsets and extents are in units of the window's width."""
        return self._attributes(self._hidden(crops))

    def _hidden(self, crops: Tensor) -> Tensor:
        planes = torch.cat([crops, _outlines(crops[..., :3])], dim=-1)
        return self.output[:-1](self.features(planes.permute(0, 3, 1, 2)))

    def _attributes(self, hidden: Tensor) -> Attributes:
        return Attributes.split(self.output[-1](hidden), self._channels)

    def refine(self, image: np.ndarray, instances: Sequence[Instance]) -> list[Instance]:
        """Best first. Instances that turn out to be one thing are merged."""
        if not instances:
            return []
        crops = cut_crops(
            image, [Window(found.centre, found.extent[0], found.slot) for found in instances]
        )
        hidden = self._hidden(torch.from_numpy(crops).to(next(self.parameters()).device))
        seen = self._attributes(hidden)
        per_width = np.array([1, image.shape[1] / image.shape[0]])
        refined = []
        for row, prior in enumerate(instances):
            own = {name: value[row].cpu() for name, value in vars(seen).items()}
            for name in ("kind", "colour"):
                own[name] = own[name] + _PRIOR_WEIGHT * torch.from_numpy(getattr(prior, name)).log()
            own["presence"] = own["presence"] + _PRIOR_WEIGHT * torch.tensor(prior.presence).logit(
                1e-4
            )
            if own["log_lift"].expm1() > MAX_LIFT / 2 and prior.lift > MAX_LIFT:
                own["log_lift"] = torch.tensor(prior.lift).log1p()
            centre = prior.centre + own["offset"].numpy() * prior.extent[0] * per_width
            found = to_instance(own, centre, prior.extent[0], prior.slot)
            dissent = float(own["offset"].norm())
            refined.append(replace(found, features=hidden[row].cpu().numpy(), dissent=dissent))
        distinct: list[Instance] = []
        for found in sorted(refined, key=lambda instance: -instance.presence):
            rivals = (other for other in distinct if other.slot == found.slot)
            if all(
                np.linalg.norm((found.centre - other.centre) / per_width) > 0.27 * other.extent[0]
                for other in rivals
            ):
                distinct.append(found)
        return distinct
