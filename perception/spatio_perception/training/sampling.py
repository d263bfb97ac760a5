"""Weights for a training set's frames, which a data tool writes and ``spatio train`` samples by."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import read_settings
from spatio_robot.utils.storage import write_document

from spatio_perception.data.dataset import Dataset


def set_identity(dataset: Dataset) -> str:
    """Tells a set from others, wherever it is moved to."""
    last = dataset.image_path(dataset.manifest.frames - 1)
    return hashlib.sha256(
        (dataset.folder / "job.json").read_bytes() + last.read_bytes()
    ).hexdigest()[:16]


class FrameWeights(BaseModel):
    suffix: ClassVar[str] = ".json"

    data: str  # the set's identity
    weights: list[Annotated[float, Field(gt=0, le=1e6)]]  # one for each frame
    notes: dict[str, Any] = {}

    def save(self, path: Path) -> None:
        write_document(path, self.model_dump())


def read_weights(paths: Sequence[Path], sets: Sequence[Dataset]) -> np.ndarray:
    """For all the sets' frames in turn. Several files for one set multiply, and a set keeps its share."""
    weights = [np.ones(dataset.manifest.frames) for dataset in sets]
    identities = [set_identity(dataset) for dataset in sets]
    for path in paths:
        given = read_settings(FrameWeights, path)
        if given.data not in identities:
            raise SpatioError(f"{path} weighs another training set, or this one before it grew.")
        own = weights[identities.index(given.data)]
        if len(given.weights) != len(own):
            raise SpatioError(
                f"{path} has {len(given.weights)} weights, and its set {len(own)} frames."
            )
        own *= given.weights
    return np.concatenate([own / own.mean() for own in weights])


def draw_epoch(samples: np.ndarray, weights: np.ndarray | None, epoch: int) -> np.ndarray:
    """As many as there are, shuffled. Each comes up as often as its weight says, to within one."""
    rng = np.random.default_rng(epoch)
    if weights is not None:
        ends = weights.cumsum() / weights.sum() * len(samples)
        samples = samples[np.searchsorted(ends[:-1], np.arange(len(samples)) + rng.random())]
    return rng.permutation(samples)
