"""Bringing a teacher's depth to metres, by a depth sensor or the calibrated table.

It is done in inverse depth, where a relative teacher's scale and shift lie and a plane is linear.
"""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
from spatio_robot import Camera

from spatio_perception.data.labels import DepthLabel
from spatio_perception.geometry.cloud import table_plane

_TRIALS = 60
_MOST_POINTS, _FEWEST_POINTS = 4000, 50
_FARTHEST = 20.0
# Of the reference's inverse depth, over its mean. Straight down on a table, a scale and a shift
# cannot be told apart.
_LEAST_SPREAD = 0.03


def align_depth(label: DepthLabel, camera: Camera | None, sensor: np.ndarray | None) -> DepthLabel:
    """Return the label in metres, fitted to the undistorted ``sensor`` image or the camera's table.

    If neither allows a fit, the label is returned unchanged.
    """
    inverse = label.values if label.kind == "inverse" else 1 / label.values
    height, width = inverse.shape
    ones, tilt = np.ones_like(inverse), None
    if sensor is not None:
        reference = 1 / cv2.resize(sensor, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        usable = np.isfinite(reference)
    elif camera is not None and camera.base_from_camera is not None:
        rays = camera.resized(width, height).ray_grid()
        reference, usable = table_plane(rays, camera)
        # The teacher's table may also lean sideways, which no scale and shift would mend.
        tilt = rays @ np.cross(camera.pose.rotation[2], [0, 0, 1])
    else:
        return label
    usable &= np.isfinite(inverse)
    if usable.sum() < _FEWEST_POINTS:
        return label
    terms = [reference]
    if label.kind == "inverse":
        if reference[usable].std() < _LEAST_SPREAD * reference[usable].mean():
            return label
        terms += [ones] if tilt is None else [ones, tilt]
    scale, *shifts = robust_fit(np.column_stack([term[usable] for term in terms]), inverse[usable])
    if not scale > 0:
        return label
    metric = (
        inverse - sum(shift * term for shift, term in zip(shifts, terms[1:], strict=True))
    ) / scale
    depth = 1 / np.where(metric > 1 / _FARTHEST, metric, np.nan)
    return replace(label, values=depth.astype(np.float32), kind="metric")


def robust_fit(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Fit (N, K) terms to N values robustly, and return the K coefficients.

    Nearly half of the values may be outliers.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(values))[:_MOST_POINTS]
    terms, values = terms[rows].astype(float), values[rows].astype(float)
    samples = rng.integers(len(values), size=(_TRIALS, terms.shape[1] + 1))
    trials = [np.linalg.lstsq(terms[sample], values[sample])[0] for sample in samples]
    best = min(trials, key=lambda trial: np.median(np.abs(terms @ trial - values)))
    for _ in range(3):
        errors = np.abs(terms @ best - values)
        inliers = errors <= 3.5 * np.median(errors)
        best = np.linalg.lstsq(terms[inliers], values[inliers])[0]
    return best
