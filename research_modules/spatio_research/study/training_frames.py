"""Records of frames like those of ``spatio data everyday``, on which the data tools are measured."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from spatio_perception.scene.serialization import array_from_json, array_to_json
from spatio_sim.benchmarks.records import Record
from spatio_sim.datasets.everyday import sample_frame
from spatio_sim.datasets.training_data import stream

from spatio_research.common.training_sets import features_under, glance, shapes_of
from spatio_research.study.study import Study

_STREAM = 23  # no training set uses it
_FRAMES, _FEWEST = 240, 40
_VIEWS = ("vlm", "geometry")


class LabelledObjects(NamedTuple):
    """A row for each object in sight, as ``Shapes`` describes it."""

    frames: np.ndarray  # (N,) the number of its frame
    views: dict[str, np.ndarray]  # each frozen encoder's (N, C) features under its true box
    widths: np.ndarray
    heights: np.ndarray
    forms: np.ndarray


def _record(study: Study, number: int) -> Record:
    image, labels = sample_frame(stream(0, _STREAM, number), study.kinematics)
    grids, shapes = glance(study.perceiver.model, image, labels.camera).grids, shapes_of(labels)
    return {
        "widths": shapes.widths.tolist(),
        "heights": shapes.heights.tolist(),
        "forms": shapes.forms,
        **{
            name: array_to_json(features_under(grids[name], shapes.boxes).astype(np.float16))
            for name in _VIEWS
        },
    }


def labelled_objects(study: Study) -> LabelledObjects:
    """Return the objects of the study's frames, which are rendered when they are first needed."""
    count = study.count(_FRAMES, _FEWEST)
    records = study.records("training-frames", count, partial(_record, study))
    records = [record for record in records if record["forms"]]
    return LabelledObjects(
        np.concatenate([[record["seed"]] * len(record["forms"]) for record in records]),
        {
            name: np.vstack([array_from_json(record[name]) for record in records]).astype(float)
            for name in _VIEWS
        },
        *(
            np.concatenate([record[name] for record in records])
            for name in ("widths", "heights", "forms")
        ),
    )
