"""Weighing a training set against a shortcut: height from width, or distance from apparent size."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.labels import FrameLabels
from spatio_perception.model.heads.dpt import lens_of
from spatio_perception.training.sampling import FrameWeights
from spatio_robot import SpatioError

from spatio_research.common.training_sets import (
    DATA,
    Glance,
    features_under,
    glances,
    shapes_of,
    weigh_frames,
)
from spatio_research.methods.patterning.shortcut import DISTANCE, HEIGHT, Problem, Things
from spatio_research.study.study import Study

USUAL = (0.2, 0.8)  # the quantiles of the trait between which a thing is usual


def _heights(frame: int, seen: Glance, labels: FrameLabels) -> Things | None:
    shapes = shapes_of(labels)
    if not shapes.forms:
        return None
    looks = features_under(seen.grids["geometry"], shapes.boxes)
    return Things.of_heights(np.full(len(looks), frame), looks, shapes.widths, shapes.heights)


def _distances(frame: int, seen: Glance, labels: FrameLabels) -> Things | None:
    objects, depth, camera = labels.objects, labels.depth, labels.camera
    if not (objects and camera and depth and depth.kind == "metric"):
        return None
    own = objects.visible & ~objects.large
    points, apparent = (
        np.tile(objects.centre[own], 2),
        np.log(objects.extent[own, 0] / lens_of(camera)[1]),
    )
    distances = np.log(features_under(depth.values[..., None], points)[:, 0])
    looks = features_under(seen.grids["vlm"], points)
    things = Things(np.full(len(looks), frame), looks, apparent, apparent + distances, distances)
    known = np.isfinite(things.trait)
    return things.only(known) if known.any() else None


def weigh(things: Things) -> tuple[Problem, np.ndarray, dict[str, float]]:
    """Return a set's problem, how many times each group should count, and what that should do.

    Every fifth frame is the probe.
    """
    probed = things.frame % 5 == 4
    problem = Problem(things.only(~probed), things.only(probed), np.quantile(things.trait, USUAL))
    return problem, *problem.pattern()


def fit(study: Study, data: Path = DATA) -> FrameWeights:
    """The shortcut is to height for an open-vocabulary model and a set with masks, and else to distance."""
    dataset = Dataset(data)
    has_shapes = study.is_open and dataset.manifest.masks
    shortcut, measure = (HEIGHT, _heights) if has_shapes else (DISTANCE, _distances)
    each = (measure(frame, *own) for frame, own in enumerate(glances(study.perceiver, dataset)))
    found = [vars(things).values() for things in each if things]
    if not found:
        raise SpatioError(
            f"{data} has no {'' if has_shapes else 'small '}labelled objects "
            "with metric depth and a calibration."
        )
    things = Things(*map(np.concatenate, zip(*found, strict=True)))
    problem, ratios, notes = weigh(things)
    groups = dict(zip(shortcut.groups, ratios.round(3).tolist(), strict=True))
    weights = ratios[problem.group_of(things)]
    return weigh_frames(
        dataset, things.frame, weights, target=shortcut.target, groups=groups, **notes
    )
