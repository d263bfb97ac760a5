"""Filling the gaps in labels with what the starting model says, so that it does not forget."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from spatio_robot.utils.progress import track
from spatio_robot.utils.ranks import Ranks

from spatio_perception.data.dataset import Dataset
from spatio_perception.data.labels import DepthLabel, FrameLabels, ObjectLabels
from spatio_perception.detection.tabletop.close_up import Window, cut_crops
from spatio_perception.detection.tabletop.instances import Instance
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.detection.tabletop.placement import FOUND
from spatio_perception.model.config import ModelConfig
from spatio_perception.training.vision import VisionTrainer


def complete_labels(vision: VisionTrainer, folder: Path, ranks: Ranks) -> None:
    """Call it before the model has been trained any further."""
    completed, corpus = Dataset(folder), vision.corpus
    for frame in track(ranks.share(range(corpus.frames)), "Completing the labels"):
        labels = corpus.labels(frame)
        if (
            not completed.has_frame(frame)
            and (whole := _complete(vision, frame, labels)) is not labels
        ):
            completed.write_labels(frame, whole)
    ranks.wait()
    corpus.complete_with(completed)


def _complete(vision: VisionTrainer, frame: int, labels: FrameLabels) -> FrameLabels:
    model, objects = vision.model, labels.objects
    if (
        objects
        and model.config.use_close_up
        and (np.isnan(objects.heading).any() or not all(objects.colour))
    ):
        labels = replace(
            labels, objects=_with_attributes(model, vision.corpus.image(frame), objects)
        )
    if labels.depth and labels.objects:
        return labels
    sight = model.see(vision.encoded([[frame]]), vision.corpus.image(frame), labels.camera)
    found = [instance for instance in sight.instances if instance.presence >= FOUND]
    return replace(
        labels,
        depth=labels.depth or DepthLabel(sight.depth),
        objects=labels.objects or _as_labels(found, model.config),
    )


@torch.no_grad()
def _with_attributes(
    model: TabletopModel, image: np.ndarray, objects: ObjectLabels
) -> ObjectLabels:
    """A box does not say which way a thing faces, nor a name always what colour it is.

    And what the model recognises in a box, it measures better than the box does.
    """
    config = model.config
    windows = [
        Window(*row)
        for row in zip(objects.centre, objects.extent[:, 0], objects.large.astype(int), strict=True)
    ]
    crops = torch.from_numpy(cut_crops(image, windows)).to(model.backbone.device)
    seen = {name: value.cpu().numpy() for name, value in vars(model.close_up(crops)).items()}
    boxed, width = np.isnan(objects.heading[:, :1]), objects.extent[:, :1]
    agreed = [
        config.kinds[logits.argmax()] == kind
        for logits, kind in zip(seen["kind"], objects.kind, strict=True)
    ]
    recognised = boxed & (np.array(agreed) & (seen["presence"] > 0))[:, None]
    shift = seen["offset"] * width * [1, image.shape[1] / image.shape[0]]
    return replace(
        objects,
        colour=[
            own or (config.colours[logits.argmax()] if config.colours else "")
            for own, logits in zip(objects.colour, seen["colour"], strict=True)
        ],
        centre=objects.centre + recognised * shift,
        extent=np.where(recognised, width * np.exp(seen["log_extent"]), objects.extent),
        heading=np.where(boxed, seen["heading"], objects.heading),
        lift=np.where(np.isnan(objects.lift), np.expm1(seen["log_lift"]).clip(min=0), objects.lift),
    )


def _as_labels(found: Sequence[Instance], config: ModelConfig) -> ObjectLabels:
    heading = 4 * np.array([instance.heading for instance in found])
    return ObjectLabels(
        [config.kinds[instance.kind.argmax()] for instance in found],
        [config.colours[instance.colour.argmax()] if config.colours else "" for instance in found],
        np.array([instance.centre for instance in found]).reshape(-1, 2),
        np.array([instance.extent for instance in found]).reshape(-1, 2),
        np.array([instance.lift for instance in found]),
        np.stack([np.cos(heading), np.sin(heading)], axis=1),
        np.array([instance.slot for instance in found], bool),
        np.ones(len(found), bool),
    )
