"""Weighing a training set against the shortcut of apparent size."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from spatio_perception.data.dataset import Dataset
from spatio_perception.model.heads.dpt import lens_of
from spatio_perception.scene.features import cells_at
from spatio_perception.training.sampling import FrameWeights
from spatio_robot import SpatioError

from spatio_research.common.training_sets import DATA, sights, weigh_frames
from spatio_research.methods.patterning.shortcut import GROUPS, Problem, Things
from spatio_research.study.study import Study

USUAL = (0.2, 0.8)  # the quantiles of size between which a thing is usual


def fit(study: Study, data: Path = DATA) -> FrameWeights:
    """Every fifth frame is the probe."""
    dataset, rows = Dataset(data), []
    for frame, (sight, labels) in enumerate(sights(study.perceiver, dataset)):
        objects, depth, camera = labels.objects, labels.depth, labels.camera
        if objects and camera and depth and depth.kind == "metric":
            own = objects.visible & ~objects.large
            centres, apparent = (
                objects.centre[own],
                np.log(objects.extent[own, 0] / lens_of(camera)[1]),
            )
            columns, lines = (
                (centres * depth.values.shape[::-1])
                .clip(0, np.subtract(depth.values.shape[::-1], 1))
                .astype(int)
                .T
            )
            distances = np.log(depth.values[lines, columns])
            looks = cells_at(sight.cells["vlm"].cpu().numpy(), centres)
            found = zip(
                [frame] * own.sum(), looks, apparent, apparent + distances, distances, strict=True
            )
            rows += [row for row in found if np.isfinite(row[3])]
    if not rows:
        raise SpatioError(
            f"{data} has no small labelled objects with metric depth and a calibration."
        )
    owners, *parts = map(np.array, zip(*rows, strict=True))
    things, probed = Things(*parts), owners % 5 == 4
    problem = Problem(things.only(~probed), things.only(probed), np.quantile(things.size, USUAL))
    ratios, notes = problem.pattern()
    groups = dict(zip(GROUPS, ratios.round(3).tolist(), strict=True))
    return weigh_frames(dataset, owners, ratios[problem.group_of(things)], groups=groups, **notes)
