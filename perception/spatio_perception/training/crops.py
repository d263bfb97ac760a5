"""Training the close-up network, on crops cut afresh each epoch."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spatio_perception.images import load_image
from spatio_perception.model.close_up import MAX_LIFT, Window, cut_crops
from spatio_perception.model.instances import TYPICAL_EXTENT
from spatio_perception.model.spatiolm import SpatioLM
from spatio_perception.training import losses
from spatio_perception.training.dataset import Dataset, FrameLabels, training_frames
from spatio_perception.training.loop import Schedule, fit
from spatio_perception.training.targets import PER_OBJECT, object_targets, to_tensors

# About twice the instance head's own errors, in object widths.
_CENTRE_JITTER, _WIDTH_JITTER = 0.08, 0.11
_DECOYS = 2
_WEIGHTS = {
    **losses.WEIGHTS,
    "kind": 0.3,
    "heading": 0.2,
    "lift": 0.4,
    "colour": 0.2,
    "offset": 0.4,
}
_RELIEF = 0.008


class CloseUpTrainer:
    def __init__(self, model: SpatioLM, dataset: Dataset, frames: int) -> None:
        self._model, self._dataset, self._frames = model, dataset, frames
        self._labels: dict[int, tuple[dict[str, np.ndarray], np.ndarray]] = {}

    def train(self, schedule: Schedule, state_file: Path) -> None:
        def loss_of(frames: Sequence[int]) -> Tensor:
            # The loop seeds torch at each step.
            return losses.total(
                self._losses(frames, np.random.default_rng(torch.initial_seed())), _WEIGHTS
            )

        fit(
            "close-up",
            self._model.close_up,
            loss_of,
            training_frames(self._frames),
            schedule,
            state_file,
        )

    @torch.no_grad()
    def validate(self) -> dict[str, Tensor]:
        self._model.eval()
        return self._losses(
            range(training_frames(self._frames), self._frames), np.random.default_rng(0)
        )

    def _losses(self, frames: Sequence[int], rng: np.random.Generator) -> dict[str, Tensor]:
        parts = [self._examples(frame, rng) for frame in frames]
        batch = to_tensors(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
            self._model.backbone.device,
        )
        seen = self._model.close_up(batch["crops"])
        presence = functional.binary_cross_entropy_with_logits(seen.presence, batch["real"].float())
        return {"presence": presence, **losses.attribute_losses(seen.at(batch["real"] > 0), batch)}

    def _examples(self, frame: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """A crop near each visible object, then some decoys. Half the time, all are mirrored."""
        if frame not in self._labels:
            labels = self._dataset.labels(frame)
            self._labels[frame] = object_targets(labels), _raised_points(labels)
        objects, raised = self._labels[frame]
        image = load_image(self._dataset.image_path(frame))
        per_width = np.array([1, image.shape[1] / image.shape[0]])
        truth = {name: objects[name][objects["visible"]] for name in (*PER_OBJECT, "slot")}
        count = len(truth["slot"])
        widths = np.exp(truth["log_extent"][:, 0] + rng.normal(0, _WIDTH_JITTER, count))
        truth["log_extent"] = truth["log_extent"] - np.log(widths)[:, None]
        truth["log_lift"] = truth["log_lift"].clip(max=np.log1p(MAX_LIFT))
        truth["offset"] = rng.laplace(0, _CENTRE_JITTER, (count, 2)).clip(-0.35, 0.35) / (
            1 + truth["slot"][:, None]
        )
        centres = truth["centre"] - truth["offset"] * widths[:, None] * per_width
        windows = [Window(*row) for row in zip(centres, widths, truth["slot"], strict=True)]
        for _ in range(_DECOYS):
            slot = int(rng.random() < 0.2)
            centre = (
                raised[rng.integers(len(raised))]
                if len(raised) and rng.random() < 0.8
                else rng.random(2)
            )
            width = TYPICAL_EXTENT[slot] * (1 + slot) * rng.lognormal(0, 0.3)
            rivals = objects["slot"] == slot
            distances = np.linalg.norm((objects["centre"][rivals] - centre) / per_width, axis=1)
            if np.all(distances > 0.7 * np.exp(objects["log_extent"][rivals, 0])):
                windows.append(Window(centre, width, slot))
        crops = cut_crops(image, windows)
        crops[..., :3] = (crops[..., :3] + 1) * rng.uniform(0.85, 1.15) - 1
        if rng.random() < 0.5:
            crops = crops[:, :, ::-1]
            truth["offset"], truth["heading"] = (
                truth["offset"] * [-1, 1],
                truth["heading"] * [1, -1],
            )
        return {**truth, "crops": crops, "real": np.arange(len(windows)) < count}


def _raised_points(labels: FrameLabels) -> np.ndarray:
    """(N, 2) places, from 0 to 1, where the arm or clutter could be mistaken for an object."""
    depth = labels.depth[2::4, 2::4]
    camera = labels.camera.resized(depth.shape[1], depth.shape[0])
    height = camera.pose.apply(camera.ray_grid() * depth[..., None])[..., 2]
    return ((np.argwhere(height > _RELIEF)[:, ::-1] + 0.5) / depth.shape[::-1]).astype(np.float32)
