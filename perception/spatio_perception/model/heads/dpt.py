"""The dual DPT head: one chain for metric depth and one for camera rays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from spatio_robot import Camera
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.model.heads.grids import Expand, coordinates

_WIDTHS = (64, 64, 48, 24)  # coarse to fine
_CONTEXT = 128
_POOLS = 8


@dataclass(frozen=True)
class Geometry:
    """For N frames. Confidences are at least 1, and about 0.2 over the expected error."""

    depth: Tensor  # (N, h, w) metres along the optical axis
    depth_confidence: Tensor  # (N, h, w)
    rays: (
        Tensor  # (N, 6, h / 2, w / 2): direction with z = 1, then origin, in the first frame's axes
    )
    ray_confidence: Tensor  # (N, h / 2, w / 2)
    focal: Tensor  # (N,) in image widths: the given one, or else the one that fits the rays


class _Chain(nn.Module):
    """Fuses four scales, coarse to fine, under a summary of the whole image."""

    def __init__(self, narrowing: int, outputs: int, upscale: int, hints: int) -> None:
        super().__init__()
        widths = [width // narrowing for width in _WIDTHS]
        self.context = nn.Sequential(
            nn.Linear(_CONTEXT + hints, _CONTEXT),
            nn.GELU(),
            nn.Linear(_CONTEXT, _CONTEXT),
            nn.GELU(),
        )
        self.laterals = nn.ModuleList(
            nn.Conv2d(a + 2, b, 1) for a, b in zip(_WIDTHS, widths, strict=True)
        )
        self.shifts = nn.ModuleList(nn.Linear(_CONTEXT, width) for width in widths)
        self.carries = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise(widths))
        self.refiners = nn.ModuleList(
            nn.Sequential(
                nn.GELU(),
                nn.Conv2d(width, width, 3, padding=1),
                nn.GELU(),
                nn.Conv2d(width, width, 1),
            )
            for width in widths
        )
        self.output = Expand(widths[-1], outputs, upscale)
        # A table's depth and a lens's rays are smooth, and convolutions are slow to learn that.
        self.trend = nn.Linear(_CONTEXT, outputs * 6)
        for layer in (self.output.project, self.trend):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def forward(self, pyramid: Sequence[Tensor], summary: Tensor, hints: Tensor) -> Tensor:
        context = self.context(torch.cat([summary, hints], dim=1))
        fused = None
        for level, features in enumerate(pyramid):
            lateral = self.laterals[level](features) + self.shifts[level](context)[..., None, None]
            if fused is not None:
                carried = self.carries[level - 1](fused)
                lateral = lateral + functional.interpolate(
                    carried, features.shape[2:], mode="bilinear"
                )
            fused = lateral + self.refiners[level](lateral)
        detail = self.output(fused)
        x, y = coordinates(detail.shape[-1], detail)
        basis = torch.stack([torch.ones_like(x), x, y, x * x, x * y, y * y])
        trend = torch.einsum("nck,khw->nchw", self.trend(context).unflatten(1, (-1, 6)), basis)
        return 0.2 * (detail + trend)


class DualDPT(nn.Module):
    def __init__(self, state_width: int, skip_width: int, merge: int) -> None:
        super().__init__()
        factors = (1, max(1, merge // 2), merge, 2 * merge)
        self.reassemble = nn.ModuleList(
            Expand(state_width, width, factor)
            for width, factor in zip(_WIDTHS, factors, strict=True)
        )
        self.skips = nn.ModuleList(
            [Expand(skip_width, _WIDTHS[2], 1), Expand(skip_width, _WIDTHS[3], 2)]
        )
        self.pool = nn.Sequential(
            nn.Conv2d(skip_width + _WIDTHS[2] + 2, _CONTEXT, 1),
            nn.GELU(),
            nn.Conv2d(_CONTEXT, _CONTEXT + _POOLS, 1),
        )
        self.depth_chain = _Chain(1, outputs=2, upscale=2, hints=2)
        self.ray_chain = _Chain(2, outputs=7, upscale=1, hints=1)

    def forward(
        self, states: Sequence[Tensor], skip: Tensor, aspect: Tensor, focal: Tensor | None
    ) -> Geometry:
        """``states`` are four maps, first tap first. ``aspect`` is (N,) width over height.

        Apparent size gives distance only up to the focal length, so depth is predicted in focal
        lengths and then multiplied by ``focal``: the calibrated one, or for NaN the rays' own.
        """
        pyramid = [
            layer(state) for layer, state in zip(self.reassemble, reversed(states), strict=True)
        ]
        pyramid[2:] = [
            level + layer(skip) for level, layer in zip(pyramid[2:], self.skips, strict=True)
        ]
        pyramid = [_with_coordinates(level) for level in pyramid]
        values, logits = (
            self.pool(torch.cat([skip, pyramid[2]], dim=1))
            .flatten(2)
            .split([_CONTEXT, _POOLS], dim=1)
        )
        if self.training:
            # Each part of the picture has to give the scale, not the picture's identity.
            logits = logits - 30 * (torch.rand_like(logits[:, :1]) < 0.3)
        summary = (
            (values.unflatten(1, (_POOLS, -1)) * logits.softmax(-1)[:, :, None]).sum(-1).flatten(1)
        )

        shape_hint = 3 * aspect.log()[:, None] - 1
        raw_rays = self.ray_chain(pyramid, summary, shape_hint)
        unit_rays = pinhole_rays(raw_rays.shape[-1], aspect, torch.ones_like(aspect))
        rays = unit_rays + raw_rays[:, :6]
        spread = (unit_rays * rays.detach())[:, :2].sum((1, 2, 3))
        fitted = (unit_rays[:, :2].square().sum((1, 2, 3)) / spread).clamp(0.2, 5)
        focal = fitted if focal is None else torch.where(focal.isnan(), fitted, focal)
        raw_depth = self.depth_chain(
            pyramid, summary, torch.cat([shape_hint, 4 * focal.log()[:, None]], dim=1)
        )
        depth = 0.6 * focal[:, None, None] * raw_depth[:, 0].exp()
        return Geometry(
            depth, _confidence(raw_depth[:, 1]), rays, _confidence(raw_rays[:, 6]), focal
        )


def lens_of(camera: Camera) -> tuple[float, float]:
    """The view's width over its height, and the focal length in image widths."""
    return camera.width / camera.height * camera.fy / camera.fx, camera.fx / camera.width


def pinhole_rays(side: int, aspect: Tensor, focal: Tensor) -> Tensor:
    """The (N, 6, side, side) ray map of centred cameras at the origin."""
    x, y = coordinates(side, aspect) / 2
    rays = aspect.new_zeros(len(aspect), 6, side, side)
    rays[:, 0], rays[:, 1], rays[:, 2] = (
        x / focal[:, None, None],
        y / (focal * aspect)[:, None, None],
        1,
    )
    return rays


def _confidence(raw: Tensor) -> Tensor:
    return 1 + (3 * raw).clamp(max=3).exp()


def _with_coordinates(features: Tensor) -> Tensor:
    grid = coordinates(features.shape[-1], features).expand(len(features), -1, -1, -1)
    return torch.cat([features, grid], dim=1).contiguous(memory_format=torch.channels_last)
