"""The head over the whole picture: the lens, the table, depth, and a box for every object."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from spatio_robot import Camera
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.geometry.plane import MIN_DESCENT, Plane
from spatio_perception.model.heads.grids import Expand

PIXELS = 8  # of the RGB input, along the side of a patch
FINE_WIDTH = 48
CLASSES = 4  # the background, the table, the arm and any object
_TYPICAL_FOCAL, _TYPICAL_DISTANCE = 0.9, 0.5  # in the picture's longer sides, and in metres


class View(NamedTuple):
    """What the picture alone says of the camera."""

    log_focal: Tensor  # of the focal length over the typical one
    log_distance: Tensor  # of its height over the table, likewise
    ups: Tensor  # (patches, 3) the table's normal in the optical frame, as each patch has it
    up: Tensor  # (3,) their weighted mean

    def camera(self, width: int, height: int) -> Camera:
        focal = _TYPICAL_FOCAL * float(self.log_focal.detach().exp()) * max(width, height)
        return Camera.from_field_of_view(width, height, 2 * np.arctan(width / 2 / focal))

    def plane(self) -> Plane:
        distance = _TYPICAL_DISTANCE * float(self.log_distance.detach().exp())
        return Plane(self.up.detach().double().cpu().numpy(), distance)


def view_targets(camera: Camera, plane: Plane | None) -> tuple[float, float]:
    """Return the true ``log_focal`` and ``log_distance``."""
    focal = camera.fx / max(camera.width, camera.height) / _TYPICAL_FOCAL
    return np.log(focal), np.log(plane.distance / _TYPICAL_DISTANCE) if plane else np.nan


class Maps(NamedTuple):
    """For a grid of h by w patches."""

    log_depth: Tensor  # (4h, 4w) of metres along the optical axis
    confidence: Tensor  # (4h, 4w) at least 1
    classes: Tensor  # (CLASSES, 4h, 4w) logits
    boxes: Tensor  # (2h, 2w, 4) of the object at each cell, in the camera's pixels
    quality: Tensor  # (2h, 2w) the logit of how well that box fits an object
    coarse: Tensor  # (1, width, h, w) features
    fine: Tensor  # (1, FINE_WIDTH, 2h, 2w) features


def _rows(grid: Tensor) -> Tensor:
    return grid.permute(0, 2, 3, 1)


def _grid(rows: Tensor) -> Tensor:
    return rows.permute(0, 3, 1, 2)


class MixingBlock(nn.Module):
    """Mixes (1, h, w, C) features with their neighbours, and optionally with the whole picture."""

    def __init__(self, width: int, attends: bool = False) -> None:
        super().__init__()
        self.near = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.norm = nn.LayerNorm(width) if attends else None
        self.far = nn.MultiheadAttention(width, 4, batch_first=True) if attends else None

    def forward(self, rows: Tensor) -> Tensor:
        if self.far and self.norm:
            normed = self.norm(rows)
            keys = _rows(functional.avg_pool2d(_grid(normed), 3, ceil_mode=True)).flatten(1, 2)
            heard, _ = self.far(normed.flatten(1, 2), keys, keys, need_weights=False)
            rows = rows + heard.view_as(rows)
        return rows + self.mix(rows + _rows(self.near(_grid(rows))))


def _sight_frames(rays: Tensor) -> Tensor:
    """Return (..., 3, 3) axes as rows: right, down, and along each ray."""
    forward = functional.normalize(rays, dim=-1)
    right = functional.normalize(forward[..., [2, 1, 0]] * rays.new_tensor([1, 0, -1]), dim=-1)
    return torch.stack([right, torch.linalg.cross(forward, right), forward], dim=-2)


def _rays(camera: Camera, shape: Sequence[int], like: Tensor) -> Tensor:
    rays = camera.resized(shape[1], shape[0]).ray_grid()
    return torch.as_tensor(rays, dtype=torch.float32, device=like.device)


class DenseHead(nn.Module):
    """It estimates the table before it is told of one, so its estimate can check a calibration."""

    def __init__(self, input_widths: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.entries = nn.ModuleList(nn.Linear(inputs, width) for inputs in input_widths)
        self.lens = nn.Linear(2 * 9 + 2, width)
        self.before = nn.Sequential(
            MixingBlock(width, True), MixingBlock(width, True), MixingBlock(width)
        )
        self.view = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, 7)
        )
        self.table = nn.Sequential(nn.Linear(5, width), nn.GELU(), nn.Linear(width, width))
        self.after = nn.Sequential(
            MixingBlock(width), MixingBlock(width, True), MixingBlock(width), nn.LayerNorm(width)
        )
        self.expand = Expand(width, FINE_WIDTH, 2)
        self.stem = nn.Conv2d(3, FINE_WIDTH, PIXELS, PIXELS // 2, PIXELS // 4)
        self.fuse = nn.Sequential(
            nn.GELU(), nn.Conv2d(FINE_WIDTH, FINE_WIDTH, 3, padding=1), nn.GELU()
        )
        self.output = nn.Linear(FINE_WIDTH, 5 + 4 * (2 + CLASSES))
        for layer in (self.output, self.view[-1]):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def survey(self, inputs: list[Tensor], camera: Camera, calibrated: bool) -> tuple[Tensor, View]:
        """Read (h, w, C) grids, the first of which is the finest, and return features and a view.

        Unless the camera is ``calibrated``, only the size of its picture is used.
        """
        shape = inputs[0].shape[:2]
        features = torch.stack(
            [
                _rows(functional.interpolate(_grid(entry(grid[None])), shape, mode="bilinear"))
                for entry, grid in zip(self.entries, inputs, strict=True)
            ]
        ).sum(0)
        nominal = Camera.from_field_of_view(camera.width, camera.height, 1.0)
        places = _rays(camera if calibrated else nominal, shape, features)[..., :2]
        waves = (places[..., None] * places.new_tensor([2, 5, 11, 23])).flatten(2)
        hint = places.new_tensor([3 * view_targets(camera, None)[0], 1]) * calibrated
        lens = torch.cat([2 * places, waves.sin(), waves.cos(), hint.expand(*shape, 2)], dim=-1)
        features = self.before(features + self.lens(lens))
        said = self.view(features).float().flatten(0, 2)
        with torch.autocast(features.device.type, enabled=False):
            log_focal, log_distance = said[:, 4].softmax(0) @ said[:, 5:]
            view = View(log_focal, log_distance, said, said)
            camera = camera if calibrated else view.camera(camera.width, camera.height)
            frames = _sight_frames(_rays(camera, shape, features)).flatten(0, 1)
            local = functional.normalize(said[:, :3] + said.new_tensor([0, -0.7, -0.7]), dim=1)
            ups = (local[:, :, None] * frames).sum(1)
            up = functional.normalize(said[:, 3].softmax(0) @ ups, dim=0)
        return features, view._replace(ups=ups, up=up)

    def forward(self, features: Tensor, rgb: Tensor, camera: Camera, plane: Plane) -> Maps:
        """``features`` are the survey's, and ``rgb`` is (1, 3, PIXELS h, PIXELS w), about zero."""
        rows, columns = features.shape[1:3]
        up, focal = torch.tensor(plane.up).to(rgb), camera.fx * columns / camera.width
        rays = _rays(camera, (rows, columns), rgb)
        descent = (-(rays * up).sum(-1, keepdim=True)).clamp(min=MIN_DESCENT)
        metres_per_patch = plane.distance / descent / focal
        told = [
            3 * ((_sight_frames(rays) * up).sum(-1) + rgb.new_tensor([0, 0.65, 0.65])),
            (metres_per_patch / 0.025).log(),
            torch.full_like(descent, 3 * np.log(focal / 30)),
        ]
        coarse = _grid(self.after(features + self.table(torch.cat(told, dim=-1))))
        fine = self.expand(coarse) + self.stem(rgb)
        fine = fine + self.fuse(fine)
        cells, pixels = (3 * self.output(_rows(fine)).float()).split([5, 4 * (2 + CLASSES)], dim=-1)
        rise, sureness, *classes = functional.pixel_shuffle(_grid(pixels), 2)[0]
        # Heights are predicted in patches, which makes them independent of the camera's distance.
        descent = (-(_rays(camera, rise.shape, rgb) * up).sum(-1)).clamp(min=MIN_DESCENT)
        log_depth = (plane.distance / descent).log() - 2 * rise / (focal * descent)
        centres = cell_centres(camera, 2 * rows, 2 * columns, rgb)
        reach = camera.width / columns * cells[0, ..., 1:].clamp(max=4).exp()
        boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=-1)
        confidence = 1 + sureness.clamp(max=4).exp()
        return Maps(
            log_depth, confidence, torch.stack(classes), boxes, cells[0, ..., 0] - 3, coarse, fine
        )


def cell_centres(camera: Camera, rows: int, columns: int, like: Tensor) -> Tensor:
    """Return (rows, columns, 2) distances from the picture's left and top edges, in pixels."""
    across, down = (
        (torch.arange(count, device=like.device) + 0.5) * side / count
        for count, side in ((columns, camera.width), (rows, camera.height))
    )
    return torch.stack(torch.meshgrid(across, down, indexing="xy"), dim=-1)
