"""Weighing a training set so that each of its clusters counts alike."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.token_teacher import TokenTeacher
from spatio_perception.training.sampling import FrameWeights
from spatio_robot import SpatioError

from spatio_research.common.training_sets import DATA, features_under, glances, weigh_frames
from spatio_research.methods.msrl.algorithm import cluster
from spatio_research.study.study import Study

BALANCE = 2.0  # below the paper's 5, since a robot's clusters are seldom of one size
_WHOLE_PICTURE = np.array([[0.0, 0, 1, 1]])


def balancing_weights(labels: np.ndarray, clusters: int) -> np.ndarray:
    """Return (N,) weights under which the clusters of these (N,) samples count alike."""
    # A cluster of a few odd frames must not become a large share of the training.
    return 1 / np.bincount(labels).clip(min=len(labels) / clusters / 4)[labels]


def fit(
    study: Study,
    data: Path = DATA,
    of: Literal["frames", "crops"] = "frames",
    clusters: Annotated[int, Field(ge=2, le=100)] = 8,
    balance: Annotated[float, Field(ge=0, le=100)] = BALANCE,
    encoder: str = "",
) -> FrameWeights:
    """The views are the model's two frozen encoders, and any DINOv2 ``encoder``. No label is read.

    A closed-vocabulary model has only one encoder, so its heads give the second view.
    """
    dataset, owners, rows = Dataset(data), [], []
    third = TokenTeacher(encoder, study.perceiver.device) if encoder else None
    for frame, (seen, _) in enumerate(glances(study.perceiver, dataset)):
        grids = list(seen.grids.values())
        if third:
            grids.append(third(dataset.image(frame)))
        boxes = seen.boxes if of == "crops" else _WHOLE_PICTURE
        rows.append([features_under(grid, boxes) for grid in grids])
        owners += [frame] * len(boxes)
    if len(owners) < 2 * clusters:
        raise SpatioError(f"{data} has {len(owners)} {of}, too few for {clusters} clusters.")
    labels = cluster([np.concatenate(view) for view in zip(*rows, strict=True)], clusters, balance)
    sizes, weights = np.bincount(labels, minlength=clusters), balancing_weights(labels, clusters)
    examples = [owners[int(np.argmax(labels == label))] for label in np.flatnonzero(sizes)]
    return weigh_frames(
        dataset, np.array(owners), weights, cluster_sizes=sizes.tolist(), example_frames=examples
    )
