"""SpatioLM with heads that give any picture's geometry, and a mask for every object in it."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from spatio_robot import Camera
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.geometry.boxes import overlaps, suppress
from spatio_perception.geometry.plane import Plane
from spatio_perception.geometry.windows import Window, cut_crops
from spatio_perception.model.backbones.base import Backbone
from spatio_perception.model.backbones.dino import Dino
from spatio_perception.model.backbones.encoder import VisionEncoder, fit_grid
from spatio_perception.model.config import OpenConfig
from spatio_perception.model.heads.dense import PIXELS, DenseHead, Maps, View
from spatio_perception.model.heads.reader import Reader
from spatio_perception.model.heads.refiner import CROP, CropRefiner, Refined
from spatio_perception.model.spatiolm import SpatioLM, States

_MOST_VOTES = 1500


class OpenHeads(nn.Module):
    def __init__(self, model: OpenModel) -> None:
        super().__init__()
        config = model.config
        widths = (
            len(config.geometry_depths) * model.geometry_encoder.encoder_width,
            len(config.encoder_depths) * model.backbone.encoder_width,
            len(config.taps) * config.sv_width,
        )
        self.dense = DenseHead(widths, config.head_width)
        self.refiner = CropRefiner(config.head_width, len(config.forms), len(config.colour_terms))


class OpenModel(SpatioLM):
    """It takes one picture at a time, in that picture's own proportions."""

    config: OpenConfig
    geometry_mean: Tensor
    geometry_scale: Tensor
    name_embeddings: Tensor  # of the settings' names, forms and colour terms, in that order

    def __init__(self, backbone: Backbone, config: OpenConfig) -> None:
        super().__init__(backbone, config)
        self.geometry_encoder = Dino(config.geometry_encoder, backbone.device, backbone.model.dtype)
        channels = (len(config.geometry_depths), 1, self.geometry_encoder.encoder_width)
        self.register_buffer("geometry_mean", torch.zeros(channels))
        self.register_buffer("geometry_scale", torch.ones(channels))
        texts = len(config.names) + len(config.forms) + len(config.colour_terms)
        self.register_buffer("name_embeddings", torch.zeros(texts, config.name_width))
        self.heads = OpenHeads(self)
        self.reader = Reader(backbone.width, config.head_width, kinds=1, colours=0)
        self.to(backbone.device)

    @property
    def encoders(self) -> list[tuple[VisionEncoder, Sequence[int]]]:
        return [*super().encoders, (self.geometry_encoder, self.config.geometry_depths)]

    def input_shapes(self, image: np.ndarray) -> list[tuple[int, int]]:
        rows, columns = fit_grid(image, self.config.geometry_patches)
        patch = self.geometry_encoder.patch_size
        return [
            self.backbone.input_shape(image, self.config.image_size),
            (rows * patch, columns * patch),
        ]

    def survey(
        self, states: States, image: np.ndarray, camera: Camera | None
    ) -> tuple[Tensor, View]:
        """Return the dense head's features, and what the picture says of its camera."""
        config, (shown, _), (height, width) = self.config, self.input_shapes(image), image.shape[:2]
        rows = shown[0] // self.backbone.patch_size
        patches, geometry = states.encoders
        inputs = (
            (
                (geometry.float() - self.geometry_mean) / self.geometry_scale,
                fit_grid(image, config.geometry_patches)[0],
                config.heads_read_geometry,
                0.1,
            ),
            (self.standardise(patches), rows, config.heads_read_skip, 0.25),
            (
                functional.layer_norm(states.sv, states.sv.shape[-1:]),
                rows // self.backbone.merge,
                config.heads_read_sv,
                0.25,
            ),
        )
        grids = []
        for layers, count, is_read, dropped in inputs:
            grid = layers.transpose(0, 1).flatten(1).unflatten(0, (count, -1))
            # Whole channels are dropped, so that the heads cannot learn the frames by heart.
            gains = functional.dropout(
                grid.new_full(grid.shape[-1:], is_read), dropped, self.training
            )
            grids.append(grid * gains)
        return self.heads.dense.survey(
            grids, camera or Camera.from_field_of_view(width, height, 1.0), camera is not None
        )

    def maps(self, features: Tensor, image: np.ndarray, camera: Camera, plane: Plane) -> Maps:
        size = PIXELS * features.shape[2], PIXELS * features.shape[1]
        small = torch.from_numpy(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
        rgb = small.to(features.device)[None].permute(0, 3, 1, 2) / 64 - 2
        return self.heads.dense(features, rgb, camera, plane)

    def refine(
        self, maps: Maps, image: np.ndarray, windows: Sequence[Window], plane: Plane
    ) -> Refined:
        crops = torch.from_numpy(cut_crops(image, windows, CROP)).to(maps.fine.device)
        return self.heads.refiner(crops, windows, maps, plane)


def propose_boxes(maps: Maps, threshold: float, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 4) boxes and their (N,) scores, best first. Each is the mean of the cells that agree."""
    scores = maps.quality.detach().sigmoid().flatten().cpu().numpy()
    cells = np.argsort(-scores, kind="stable")[:_MOST_VOTES]
    cells = cells[scores[cells] > threshold]
    boxes, scores = maps.boxes.detach().flatten(0, 1).cpu().numpy()[cells], scores[cells]
    kept = suppress(boxes, scores, 0.55)[:most]
    votes = (overlaps(boxes[kept], boxes) > 0.65) * scores**3
    return (votes @ boxes / votes.sum(1, keepdims=True)).astype(float), scores[kept]
