"""Training the close-up network, on crops cut afresh each epoch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from spatio_perception.data.labels import FrameLabels
from spatio_perception.detection.tabletop.close_up import MAX_LIFT, Window, cut_crops
from spatio_perception.detection.tabletop.instances import TYPICAL_EXTENT
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.geometry.cloud import heights_above_table
from spatio_perception.model.config import ModelConfig
from spatio_perception.training import losses
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.loop import Losses, Objective
from spatio_perception.training.targets import PER_OBJECT, object_targets, to_tensors

# About twice the instance head's own errors, in object widths.
_CENTRE_JITTER, _WIDTH_JITTER = 0.08, 0.11
_DECOYS = 2
_WEIGHTS = {
    **losses.OBJECT_WEIGHTS,
    "kind": 0.3,
    "heading": 0.2,
    "lift": 0.4,
    "colour": 0.2,
    "offset": 0.4,
}
_RELIEF = 0.008


def close_up_objective(model: TabletopModel, corpus: Corpus) -> Objective:
    def losses_of(frames: Sequence[int], _: int) -> Losses:
        rng = np.random.default_rng(torch.initial_seed())  # which the loop sets for each piece
        parts = [
            _examples(corpus.image(frame), corpus.labels(frame), model.config, rng)
            for frame in frames
        ]
        batch = to_tensors(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
            model.backbone.device,
        )
        if not len(batch["crops"]):
            return {}
        seen = model.close_up(batch["crops"])
        presence = functional.binary_cross_entropy_with_logits(seen.presence, batch["real"].float())
        return {"presence": presence, **losses.attribute_losses(seen.at(batch["real"] > 0), batch)}

    return Objective(model.close_up, losses_of, corpus.with_objects, _WEIGHTS)


def _examples(
    image: np.ndarray, labels: FrameLabels, config: ModelConfig, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """A crop near each visible object, then some decoys. Half the time, all are mirrored."""
    assert labels.objects is not None
    objects, raised = object_targets(labels.objects, config), _raised_points(labels)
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
    if not (
        labels.depth
        and labels.depth.kind == "metric"
        and labels.camera
        and labels.camera.base_from_camera
    ):
        return np.empty((0, 2))
    depth = labels.depth.values[2::4, 2::4]
    height = heights_above_table(depth, labels.camera)
    return (np.argwhere(height > _RELIEF)[:, ::-1] + 0.5) / depth.shape[::-1]
