"""The sets' coverage and size, and how often they ask or mislead, beside the unpenalised score."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from spatio_robot import SpatioError

from spatio_research.fits import Fit
from spatio_research.methods.class_similarity_conformal.algorithm import (
    feature_distances,
    group_distances,
)
from spatio_research.methods.class_similarity_conformal.name_evaluation import (
    VARIANTS,
    evaluate_names,
    fit_names,
)
from spatio_research.methods.class_similarity_conformal.plugin import (
    ALPHA,
    NAME,
    Candidates,
    joint,
)
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study
from spatio_research.study.tables import Table


def _cases(tables: Sequence[Table], classes: list[str]) -> list[np.ndarray]:
    """Probabilities, labels, features and tables."""
    rows = [
        (
            joint(table.record["kind"][row], table.record["colour"][row]).astype(np.float32),
            classes.index(table.layout.items[item].name),
            features[row],
            table.number,
        )
        for table in tables
        for features in [table.features("close_up")]
        for row, item in table.real
    ]
    return [np.array(column) for column in zip(*rows, strict=True)]


def fit(study: Study, frames: Path | None = None) -> Fit:
    """``frames`` is a list of labelled photographs to calibrate on, in place of rendered tables."""
    if study.is_open:
        return fit_names(study, frames)
    if frames:
        raise SpatioError("frames needs a model that takes any name, such as the default.")
    config = study.perceiver.model.config
    classes = [f"{colour} {kind}" for kind in config.kinds for colour in config.colours]
    arrays = {"groups": group_distances(np.arange(len(classes)) // len(config.colours))}
    for split in ("training", "calibration"):
        probabilities, labels, features, tables = _cases(study.tables(split), classes)
        arrays |= {f"{split}.probabilities": probabilities, f"{split}.labels": labels}
        arrays.setdefault("features", feature_distances(features, labels, len(classes)))
    return Fit(NAME, study.model, arrays, {"classes": classes, "tables": len(set(tables))})


def evaluate(study: Study, alpha: float = ALPHA, frames: Path | None = None) -> list[Row]:
    """``frames`` is a list of labelled photographs to measure on too."""
    if study.is_open:
        return evaluate_names(study, alpha, frames)
    fitted = fit(study, frames)
    probabilities, labels, _, tables = _cases(study.tables("test"), fitted.notes["classes"])
    colours, right = len(study.perceiver.model.config.colours), probabilities.argmax(1) == labels
    sets = {
        name: Candidates(variant, alpha, fit=fitted).sets(probabilities.astype(float))
        for name, variant in VARIANTS.items()
    }
    sets["the top class alone"] = probabilities == probabilities.max(1, keepdims=True)
    measures = {
        (f"coverage, of {100 - 100 * alpha:g} wanted", "%", True): lambda own: own[
            np.arange(len(own)), labels
        ],
        ("set size", "labels", False): lambda own: own.sum(1),
        ("kinds in a set", "kinds", False): lambda own: (
            own.reshape(len(own), -1, colours).any(2).sum(1)
        ),
        ("asks", "%", False): lambda own: own.sum(1) > 1,
        ("acts on a wrong identity", "%", False): lambda own: (own.sum(1) == 1) & ~right,
    }
    return [
        row
        for (name, unit, higher), measure in measures.items()
        for row in first_against_rest(
            name, {key: measure(own) for key, own in sets.items()}, unit, higher, groups=tables
        )
    ]
