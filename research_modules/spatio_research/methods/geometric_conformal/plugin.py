"""A calibrated region round each object's position."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from spatio_perception import SceneObject
from spatio_perception.detection.tabletop.instances import Instance
from spatio_robot import Camera, Pose

from spatio_research.common.conformal import conformal_threshold
from spatio_research.common.situations import cue_vector
from spatio_research.fits import Fit, Fitted
from spatio_research.methods.geometric_conformal import algorithm as geometry

NAME = "geometric_conformal"
CONTOUR_LEVEL = 0.8
_OUTLINE_POINTS = 48
_UNBOUNDED = 1.0  # metres


def ray_axes(thing: SceneObject, pose: Pose) -> np.ndarray:
    """Rows: across the view, down it, and along the line of sight, which is where errors stretch."""
    return Pose.looking_at(pose.translation, thing.position).rotation.T


def scale_features(thing: SceneObject) -> np.ndarray:
    cues = cue_vector(thing)
    doubts = (cues[3:6] + 2).clip(min=0)
    return np.array([1, *cues, *doubts, np.log(cues[6] + 0.01), min(cues[7], 0.3), thing.hollow])


def expected_error(thing: SceneObject, coefficients: np.ndarray) -> float:
    """In metres. Residuals are divided by it, so that one region's shape serves easy and hard views."""
    return float(np.exp(np.clip(scale_features(thing) @ coefficients, -9, -2)))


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
        super().__init__(NAME, fit)
        arrays = self.fit.arrays
        self.scorer = scorer(method, arrays["reference"])
        scores = self.scorer.score(arrays["calibration"])
        self.threshold = conformal_threshold(scores, alpha, self.fit.notes["tables"])
        rays, self._outline = geometry.directions(3, _OUTLINE_POINTS), None
        if self.scorer.is_bounded(self.threshold):
            centre = geometry.geometric_quantile(np.zeros((1, 3)), arrays["reference"])[0]
            white = geometry.outline(self.scorer.score, self.threshold, centre, rays)
            self._outline = white @ np.linalg.inv(arrays["whitener"])

    def describe(self, thing: SceneObject, instance: Instance, camera: Camera) -> SceneObject:
        """Without the camera's pose, positions come from raw depth, for which it was not calibrated."""
        if self._outline is None or camera.base_from_camera is None:
            offsets = _UNBOUNDED * geometry.directions(3, _OUTLINE_POINTS)
        else:
            size = expected_error(thing, self.fit.arrays["scale"])
            offsets = size * self._outline @ ray_axes(thing, camera.pose)
        return replace(thing, region=thing.position + offsets)
