"""Training the SV module and the open model's heads on cached features."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from spatio_robot import Camera
from spatio_robot.utils.ranks import Ranks
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.data.labels import MaskLabels
from spatio_perception.geometry.boxes import areas, overlaps
from spatio_perception.geometry.plane import Plane
from spatio_perception.geometry.windows import Window
from spatio_perception.model.heads.dense import Maps
from spatio_perception.model.heads.grids import to_map
from spatio_perception.model.open import OpenModel, propose_boxes
from spatio_perception.model.spatiolm import States
from spatio_perception.scene.segmentation import TABLE, UNKNOWN
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.features import FileCache
from spatio_perception.training.loop import Losses, Objective, mean_losses
from spatio_perception.training.losses import token_loss
from spatio_perception.training.open import losses

_STATISTICS_FRAMES = 64
_UNCALIBRATED = 0.25  # the share of frames whose focal length is withheld
_OBJECTS, _PROPOSALS = 8, 2  # the most windows a frame: round true boxes, and round wrong ones
_SMALLEST = 40  # pixels of an object, below which it is not refined


class OpenTrainer:
    def __init__(self, model: OpenModel, corpus: Corpus, folder: Path, ranks: Ranks) -> None:
        self.model, self.corpus = model, corpus
        self._features = FileCache(folder, model.backbone.device)
        self._features.fill(range(corpus.frames), self._encode, ranks, "Caching features")

    def _encode(self, frame: int) -> dict[str, Tensor]:
        image = self.corpus.image(frame)
        (tokens, patches), (_, geometry) = (
            encoder.encode(encoder.pixels([image], shape), depths)
            for (encoder, depths), shape in zip(
                self.model.encoders, self.model.input_shapes(image), strict=True
            )
        )
        return {
            "tokens": tokens[0].float(),
            "patches": patches[0].half(),
            "geometry": geometry[0].half(),
        }

    def fit_standardisation(self) -> None:
        model, frames = self.model, self.corpus.everything.training[:_STATISTICS_FRAMES]
        for name, mean, scale in (
            ("patches", model.encoder_mean, model.encoder_scale),
            ("geometry", model.geometry_mean, model.geometry_scale),
        ):
            states = torch.cat([self._features.one(name, frame) for frame in frames], dim=1)
            mean.copy_(states.mean(1, keepdim=True).half())
            scale.copy_(states.std(1, keepdim=True).clamp(min=1e-3).half())

    def _sv_states(self, frame: int, image: np.ndarray) -> Tensor:
        tokens, patches = (self._features.one(name, frame) for name in ("tokens", "patches"))
        rows = self.model.input_shapes(image)[0][0] // self.model.backbone.patch_size
        return self.model.run_module(tokens[None], patches[None], rows)[0]

    def module_objective(self) -> Objective:
        parts = {
            name: getattr(self.model, name) for name in ("condition", "spatio_vision", "heads")
        }
        return self._objective(nn.ModuleDict(parts), self._sv_states)

    def heads_objective(self, folder: Path, ranks: Ranks) -> Objective:
        """The heads alone, on the frozen module's states."""
        cache = FileCache(folder, self.model.backbone.device)
        cache.fill(
            range(self.corpus.frames),
            lambda frame: {"states": self._sv_states(frame, self.corpus.image(frame))},
            ranks,
            "Running the SV module",
        )
        return self._objective(self.model.heads, lambda frame, _: cache.one("states", frame))

    def _objective(self, parts: nn.Module, sv_of: Callable[[int, np.ndarray], Tensor]) -> Objective:
        def losses_of(frames: Sequence[int], epoch: int) -> Losses:
            each = [
                self._losses(frame, sv_of, np.random.default_rng([frame, epoch]))
                for frame in frames
            ]
            return mean_losses(each)

        return Objective(parts, losses_of, self.corpus.labelled, losses.WEIGHTS, muon=True)

    def _losses(
        self, frame: int, sv_of: Callable[[int, np.ndarray], Tensor], rng: np.random.Generator
    ) -> Losses:
        model, labels, image = self.model, self.corpus.labels(frame), self.corpus.image(frame)
        geometry, patches = (self._features.one(name, frame) for name in ("geometry", "patches"))
        states, size = States([patches, geometry], sv_of(frame, image)), image.shape[1::-1]
        calibrated = rng.random() > _UNCALIBRATED
        features, view = model.survey(states, image, labels.camera if calibrated else None)
        camera = labels.camera or view.camera(*size)
        masks = labels.masks or MaskLabels(
            np.full(size[::-1], UNKNOWN, np.uint8), np.empty((0, 7)), np.empty((0, 3)), [], []
        )
        plane, found = Plane.of(camera), {}
        if labels.camera:
            shows_table = bool(np.isin(masks.owners, (TABLE, UNKNOWN)).any())
            found = losses.view_losses(view, camera, plane if shows_table else None, calibrated)
        if states.sv.requires_grad:
            rows = (
                model.input_shapes(image)[0][0] // model.backbone.patch_size // model.backbone.merge
            )
            grid = to_map(geometry[-1:], features.shape[1])
            teacher = functional.adaptive_avg_pool2d(grid, (rows, states.sv.shape[1] // rows))
            found["token"] = token_loss(states.sv[-1], teacher[0].flatten(1).T)
        depth: np.ndarray = np.full(size[::-1], np.nan, np.float32)
        if labels.depth and labels.depth.kind == "metric" and plane:
            depth = cv2.resize(labels.depth.values, size, interpolation=cv2.INTER_NEAREST_EXACT)
        plane, boxes = plane or view.plane(), masks.visible_boxes()
        image = _recoloured(image, rng) if model.heads.training else image
        maps = model.maps(features, image, camera, plane)
        found |= losses.map_losses(maps, masks.owners, depth, boxes)
        # Without true boxes in space, the refiner would forget them, and so it is left as it is.
        if labels.masks and np.isfinite(masks.boxes).all():
            found |= self._refiner_losses(maps, image, camera, plane, masks, depth, boxes, rng)
        return found

    def _refiner_losses(
        self,
        maps: Maps,
        image: np.ndarray,
        camera: Camera,
        plane: Plane,
        masks: MaskLabels,
        depth: np.ndarray,
        boxes: np.ndarray,
        rng: np.random.Generator,
    ) -> Losses:
        """Windows go round jittered true boxes, and round the worst of the model's own proposals."""
        rows = rng.permutation(np.flatnonzero(areas(boxes) > _SMALLEST))[:_OBJECTS]
        sides = np.tile(boxes[rows, 2:] - boxes[rows, :2], 2)
        spread = rng.choice([0.03, 0.07, 0.13], (len(rows), 1))
        jittered = boxes[rows] + (sides + 8) * (spread * rng.normal(0, 1, sides.shape)).clip(
            -0.2, 0.25
        )
        proposed, _ = propose_boxes(maps, 0.15, 3 * _OBJECTS)
        wrong = proposed[overlaps(proposed, boxes).max(1, initial=0) < 0.4]
        chosen = np.vstack([jittered, rng.permutation(wrong[: 2 * _PROPOSALS])[:_PROPOSALS]])
        if not len(chosen):
            return {}
        chosen[:, 2:] = np.maximum(chosen[:, 2:], chosen[:, :2] + 2)
        windows = [Window.around(box, camera, plane) for box in chosen]
        targets = [
            losses.window_targets(window, row, masks, depth, self.model.config)
            for window, row in zip(windows, rows, strict=False)
        ]
        whole = (overlaps(jittered, boxes[rows]).diagonal() / 0.6).clip(max=1)
        return losses.refiner_losses(self.model.refine(maps, image, windows, plane), targets, whole)


def _recoloured(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The frozen features cannot be augmented, but the pixels that the heads read can."""
    levels = np.linspace(0, 1, 256)[:, None] ** rng.lognormal(0, 0.15)
    curves = 255 * levels * rng.lognormal(0, 0.15) * rng.lognormal(0, 0.03, 3) + rng.normal(0, 6)
    return cv2.LUT(image, curves.clip(0, 255).astype(np.uint8)[None])
