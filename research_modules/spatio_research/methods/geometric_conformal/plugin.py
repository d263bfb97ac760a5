"""A calibrated region round each object's position."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from spatio_perception import SceneObject
from spatio_robot import Camera, Pose

from spatio_research.common.conformal import conformal_threshold
from spatio_research.common.everyday_situations import view_measures
from spatio_research.common.small_situations import cue_vector
from spatio_research.fits import Fit, Fitted
from spatio_research.methods.geometric_conformal import algorithm as geometry

NAME = "geometric_conformal"
CONTOUR_LEVEL = 0.8
_OUTLINE_POINTS = 48
_UNBOUNDED = 1.0  # metres


def ray_axes(thing: SceneObject, pose: Pose) -> np.ndarray:
    """Rows: across the view, down it, and along the line of sight, which is where errors stretch."""
    return Pose.looking_at(pose.translation, thing.position).rotation.T


def scale_features(thing: SceneObject, camera: Camera, is_open: bool) -> np.ndarray:
    if is_open:
        return np.array([1, *view_measures(thing, camera), thing.hollow, thing.round], float)
    cues = cue_vector(thing)
    doubts = (cues[3:6] + 2).clip(min=0)
    return np.array([1, *cues, *doubts, np.log(cues[6] + 0.01), min(cues[7], 0.3), thing.hollow])


def expected_error(features: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Return metres. Residuals are divided by it, so that one region's shape serves easy and hard views."""
    return np.exp(np.clip(features @ coefficients, -9, -2))


def scorer(method: str, reference: np.ndarray, weights: np.ndarray | None = None) -> geometry.GRCP:
    if method == "gcqr":
        return geometry.GCQR(reference, CONTOUR_LEVEL, weights)
    return geometry.GRCP(reference, weights)


class Regions(Fitted):
    def __init__(
        self,
        method: Literal["grcp", "gcqr"] = "gcqr",
        alpha: Annotated[float, Field(gt=0, lt=1)] = 0.1,
        fit: Path | Fit | None = None,
    ) -> None:
        self._method, self._alpha = method, alpha
        super().__init__(NAME, fit)

    def take_up(self) -> None:
        arrays = self.fit.arrays
        self.scorer = scorer(self._method, arrays["reference"])
        scores = self.scorer.score(arrays["calibration"])
        self.threshold = conformal_threshold(scores, self._alpha, self.fit.notes["tables"])
        rays, self._outline = geometry.directions(3, _OUTLINE_POINTS), None
        if self.scorer.is_bounded(self.threshold):
            centre = geometry.geometric_quantile(np.zeros((1, 3)), arrays["reference"])[0]
            white = geometry.outline(self.scorer.score, self.threshold, centre, rays)
            self._outline = white @ np.linalg.inv(arrays["whitener"])

    def describe(self, thing: SceneObject, instance: object, camera: Camera) -> SceneObject:
        """Without the camera's pose, positions come from raw depth, for which it was not calibrated."""
        if self._outline is None or camera.base_from_camera is None:
            offsets = _UNBOUNDED * geometry.directions(3, _OUTLINE_POINTS)
            self.note = "could not bound the objects' positions"
        else:
            features = scale_features(thing, camera, self.fit.is_open)
            size = expected_error(features, self.fit.arrays["scale"])
            self.note = f"drew a {1 - self._alpha:.0%} region round each object's centre"
            offsets = size * self._outline @ ray_axes(thing, camera.pose)
        return replace(thing, region=thing.position + offsets)
