"""Weighing a training set so that each of its clusters counts alike."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.token_teacher import TokenTeacher
from spatio_perception.detection.tabletop.placement import FOUND
from spatio_perception.scene.features import cells_at
from spatio_perception.training.sampling import FrameWeights
from spatio_robot import SpatioError

from spatio_research.common.training_sets import DATA, sights, weigh_frames
from spatio_research.methods.msrl.algorithm import cluster
from spatio_research.study.study import Study

BALANCE = 2.0  # below the paper's 5, since a robot's clusters are seldom of one size


def fit(
    study: Study,
    data: Path = DATA,
    of: Literal["frames", "crops"] = "frames",
    clusters: Annotated[int, Field(ge=2, le=100)] = 8,
    balance: Annotated[float, Field(ge=0, le=100)] = BALANCE,
    encoder: str = "",
) -> FrameWeights:
    """The views are the frozen encoder, our heads, and any DINOv2 ``encoder``. No label is read."""
    dataset, owners, rows = Dataset(data), [], []
    third = TokenTeacher(encoder, study.perceiver.device) if encoder else None
    for frame, (sight, _) in enumerate(sights(study.perceiver, dataset)):
        grids = [cells.cpu().numpy() for cells in sight.cells.values()]
        if third:
            grids.append(np.concatenate(third(dataset.image(frame))))
        centres = np.reshape(
            [found.centre for found in sight.instances if found.presence >= FOUND], (-1, 2)
        )
        rows.append(
            [
                cells_at(grid, centres) if of == "crops" else grid.mean(0, keepdims=True)
                for grid in grids
            ]
        )
        owners += [frame] * len(rows[-1][0])
    if len(owners) < 2 * clusters:
        raise SpatioError(f"{data} has {len(owners)} {of}, too few for {clusters} clusters.")
    labels = cluster([np.concatenate(view) for view in zip(*rows, strict=True)], clusters, balance)
    sizes = np.bincount(labels, minlength=clusters)
    # A cluster of a few odd frames must not become a large share of the training.
    weights = 1 / sizes.clip(min=len(labels) / clusters / 4)[labels]
    examples = [owners[int(np.argmax(labels == label))] for label in np.flatnonzero(sizes)]
    return weigh_frames(
        dataset, np.array(owners), weights, cluster_sizes=sizes.tolist(), example_frames=examples
    )
