"""A training set as a data tool reads it: what the model makes of each frame."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from spatio_perception import Perceiver
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.labels import FrameLabels
from spatio_perception.detection.tabletop.model import Sight
from spatio_perception.training.sampling import FrameWeights, set_identity
from spatio_robot.utils.progress import track

DATA = Path("runs/data")


def sights(perceiver: Perceiver, dataset: Dataset) -> Iterator[tuple[Sight, FrameLabels]]:
    for frame in track(range(dataset.manifest.frames), "Looking at the frames"):
        labels = dataset.labels(frame)
        yield perceiver.model.look(dataset.image(frame), labels.camera), labels


def weigh_frames(
    dataset: Dataset, owners: np.ndarray, weights: np.ndarray, **notes: object
) -> FrameWeights:
    """A frame weighs the mean of the samples that it owns, or 1 if it has none."""
    frames = dataset.manifest.frames
    counts, sums = (
        np.bincount(owners, minlength=frames),
        np.bincount(owners, weights / weights.mean(), frames),
    )
    means = np.where(counts > 0, sums / counts.clip(min=1), 1)
    return FrameWeights(data=set_identity(dataset), weights=means.round(5).tolist(), notes=notes)
