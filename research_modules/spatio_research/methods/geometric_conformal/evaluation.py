"""Coverage and volume of the regions, beside a ball, a box and an ellipsoid."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.spatial import ConvexHull
from spatio_policies.executor.doubts import tolerance_of

from spatio_research.common.conformal import conformal_threshold
from spatio_research.fits import Fit
from spatio_research.methods.geometric_conformal import algorithm as geometry
from spatio_research.methods.geometric_conformal import plugin
from spatio_research.methods.geometric_conformal.photographs import scaled_errors
from spatio_research.study.rows import Row, compare, first_against_rest, ratio
from spatio_research.study.study import Study
from spatio_research.study.tables import Table

_ALPHA, _REFERENCE, _FOLDS = 0.1, 1000, 5


def _sightings(table: Table, is_open: bool) -> list[tuple[int, int]]:
    """Return rows with their items. Of a thing that was split into masks, the largest stands for it."""
    if not is_open:
        return table.real
    by_size = sorted(table.real, key=lambda pair: table.scene.objects[pair[0]].size.prod())
    return [(row, item) for item, row in {item: row for row, item in by_size}.items()]


class _Errors:
    """Of every real object on some tables, in metres along ``ray_axes``."""

    def __init__(self, study: Study, split: str) -> None:
        tables = study.tables(split)
        self.rows = [
            (table, row, item) for table in tables for row, item in _sightings(table, study.is_open)
        ]
        self.things = [table.scene.objects[row] for table, row, _ in self.rows]
        self.axes = np.array(
            [
                plugin.ray_axes(thing, table.layout.camera.pose)
                for thing, (table, *_) in zip(self.things, self.rows, strict=True)
            ]
        )
        truths = np.array([table.layout.items[item].position for table, _, item in self.rows])
        self.raw = np.einsum(
            "nij,nj->ni", self.axes, truths - [thing.position for thing in self.things]
        )
        self.features = np.array(
            [
                plugin.scale_features(thing, table.layout.camera, study.is_open)
                for thing, (table, *_) in zip(self.things, self.rows, strict=True)
            ]
        )
        self.groups = np.array([table.number for table, *_ in self.rows])

    def sizes(self, coefficients: np.ndarray) -> np.ndarray:
        return plugin.expected_error(self.features, coefficients)[:, None]


def fit(
    study: Study, on: Literal["calibration", "test"] = "calibration", frames: Path | None = None
) -> Fit:
    """It is calibrated ``on`` these tables, or else on ``frames``: photographs with a sensor's depth."""
    training, calibration = (_Errors(study, split) for split in ("training", on))
    from sklearn.linear_model import QuantileRegressor

    # The tail is what the region has to hold, so the scale is fitted to a high quantile.
    sizes = np.log(np.linalg.norm(training.raw, axis=1) + 1e-5)
    scale = (
        QuantileRegressor(quantile=0.85, alpha=1e-4, fit_intercept=False)
        .fit(training.features, sizes)
        .coef_
    )
    scaled = training.raw / training.sizes(scale)
    usual = scaled[
        np.linalg.norm(scaled, axis=1) <= np.quantile(np.linalg.norm(scaled, axis=1), 0.95)
    ]
    whitener = geometry.whitener(usual)
    arrays = {
        "scale": scale,
        "whitener": whitener,
        "reference": np.random.default_rng(0).permutation(scaled @ whitener)[:_REFERENCE],
        "calibration": calibration.raw / calibration.sizes(scale) @ whitener,
    }
    groups = calibration.groups
    if frames:
        arrays["calibration"], groups = scaled_errors(study, frames, arrays)
    notes = {"tables": len(set(groups)), "open": study.is_open}
    return Fit(plugin.NAME, study.model, arrays, notes)


def _recalibrated(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return whether each score is covered, by a threshold from the groups of the other folds."""
    covered = np.zeros(len(scores), bool)
    for own in (groups % _FOLDS == fold for fold in range(_FOLDS)):
        covered[own] = scores[own] <= conformal_threshold(
            scores[~own], _ALPHA, len(set(groups[~own]))
        )
    return covered


def _shifted_rows(
    where: str, regions: plugin.Regions, errors: np.ndarray, groups: np.ndarray
) -> list[Row]:
    """Compare the fitted threshold with one that was calibrated on others of these scaled errors."""
    scores = regions.scorer.score(errors)
    again = {"calibrated on the others": _recalibrated(scores, groups)}
    return compare(
        f"coverage, {where}", scores <= regions.threshold, again, "%", True, groups=groups
    )


def evaluate(
    study: Study, method: Literal["grcp", "gcqr"] = "gcqr", frames: Path | None = None
) -> list[Row]:
    """``frames`` is a list of photographs with a sensor's depth and a calibration, to measure on too."""
    fitted = fit(study)
    training, calibration, test = (_Errors(study, s) for s in ("training", "calibration", "test"))
    tables, whitener = fitted.notes["tables"], fitted.arrays["whitener"]
    sizes, rays = test.sizes(fitted.arrays["scale"]), geometry.directions(3)
    covered, volume, reach = {}, {}, {}

    def add(
        name: str, score: Callable[[np.ndarray], np.ndarray], to_white: np.ndarray, is_scaled: bool
    ) -> None:
        known = fitted.arrays["calibration"] if is_scaled else calibration.raw @ to_white
        threshold, size = (
            conformal_threshold(score(known), _ALPHA, tables),
            sizes if is_scaled else 0 * sizes + 1,
        )
        covered[name] = score(test.raw / size @ to_white) <= threshold
        shape = geometry.outline(score, threshold, np.median(known, axis=0), rays) @ np.linalg.inv(
            to_white
        )
        volume[name] = 1e9 * ConvexHull(shape).volume * size[:, 0] ** 3
        reach[name] = size[:, 0] * np.linalg.norm((shape @ test.axes)[..., :2], axis=-1).max(1)

    def norm(points: np.ndarray) -> np.ndarray:
        return np.linalg.norm(points, axis=1)

    for name in dict.fromkeys([str(method), "grcp", "gcqr"]):
        add(name.upper(), plugin.scorer(name, fitted.arrays["reference"]).score, whitener, True)
    add("ball", norm, np.eye(3), False)
    add("ellipsoid", norm, geometry.whitener(training.raw), False)
    add("ellipsoid with our scale", norm, whitener, True)
    half = np.array(
        [conformal_threshold(column, _ALPHA / 3, tables) for column in np.abs(calibration.raw).T]
    )
    covered["box"], volume["box"] = (
        (np.abs(test.raw) <= half).all(1),
        np.full(len(sizes), 8e9 * half.prod()),
    )

    rows = first_against_rest("coverage, of 90 wanted", covered, "%", True, groups=test.groups)
    hard = np.array([table.is_hard for table, *_ in test.rows])
    distance = np.array(
        [
            np.linalg.norm(table.layout.camera.pose.translation - thing.position)
            for thing, (table, *_) in zip(test.things, test.rows, strict=True)
        ]
    )
    near = distance < np.median(distance)
    for name, chosen in {
        "plain tables": ~hard,
        "hard tables": hard,
        "near": near,
        "far": ~near,
    }.items():
        ours, ball = covered[method.upper()][chosen], {"ball": covered["ball"][chosen]}
        rows += compare(f"coverage, {name}", ours, ball, "%", True, groups=test.groups[chosen])
    rows += first_against_rest("median volume", volume, "mm^3", False, np.median, test.groups)
    rows += first_against_rest(
        "median reach across the table",
        {name: 1000 * own for name, own in reach.items()},
        "mm",
        False,
        np.median,
        test.groups,
    )
    regions = plugin.Regions(method, _ALPHA, fitted)
    rows += _shifted_rows("test tables", regions, test.raw / sizes @ whitener, test.groups)
    if frames:
        rows += _shifted_rows("photographs", regions, *scaled_errors(study, frames, fitted.arrays))
    place = {(table.number, row): index for index, (table, row, _) in enumerate(test.rows)}
    tried = [
        (place[table.number, attempt.row], attempt.worked)
        for table in study.tables("test")
        for attempt in table.standard_attempts
        if (table.number, attempt.row) in place
    ]
    index, worked = np.array(tried, int).reshape(-1, 2).T
    allowed = np.array([tolerance_of(thing) for thing in test.things])
    accepted = {name: (reach[name] <= allowed)[index] for name in (method.upper(), "ball")}
    accepted["accepting all"] = np.ones(len(index), bool)
    pairs = {name: np.column_stack([worked * own, own]) for name, own in accepted.items()}
    rows += first_against_rest(
        "success among accepted grasps", pairs, "%", True, ratio, test.groups[index]
    )
    return rows + compare(
        "grasps accepted",
        accepted[method.upper()],
        {"ball": accepted["ball"]},
        "%",
        True,
        groups=test.groups[index],
    )
