"""Fitting a camera's intrinsics to views of the calibration board."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from spatio_robot.calibration.sheets import MIN_CORNERS, Sighting
from spatio_robot.errors import PoorFitError
from spatio_robot.geometry.camera import Camera

MAX_RESIDUAL = 1.0  # pixels per 640 of the image's width
_STRAY, _LEAST_KEPT = 2.0, 0.75  # pixels likewise, and a share of a view's corners
_MAX_FOCAL_DOUBT = 0.01
_MIN_TILT = np.radians(20)  # between the two views that differ most


def _solve(
    views: Sequence[Sighting], width: int, height: int
) -> tuple[Camera, float, Sequence[np.ndarray], float]:
    """Return the camera, RMS pixel error, views' rotation vectors and standard error of ``fx``."""
    # A webcam's lens needs two radial terms. More would fit noise where the board never was.
    residual, matrix, distortion, turns, _, doubts, _, _ = cv2.calibrateCameraExtended(
        [view.points.astype(np.float32) for view in views],
        [view.pixels.astype(np.float32) for view in views],
        (width, height),
        np.eye(3),
        np.zeros(5),
        flags=cv2.CALIB_FIX_K3 | cv2.CALIB_ZERO_TANGENT_DIST,
    )
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    camera = Camera(width, height, fx, fy, cx, cy, tuple(distortion.ravel().tolist()))
    return camera, residual, turns, float(doubts[0, 0])


def rough_lens(views: Sequence[Sighting], width: int, height: int) -> Camera:
    """Fit a camera without checking its quality, which is enough for ``without_strays``."""
    return _solve(views, width, height)[0]


def without_strays(view: Sighting, lens: Camera) -> Sighting | None:
    """Return the corners that agree on one flat board, or None if too few do.

    A finger's edge or a shadow's pulls a corner beside it out of place.
    """
    pixels, reach = lens.undistort_pixels(view.pixels), _STRAY * lens.width / 640
    kept = cv2.findHomography(view.points[:, :2], pixels, cv2.RANSAC, reach)[1].ravel() > 0
    is_whole = kept.sum() >= max(MIN_CORNERS, _LEAST_KEPT * len(kept))
    return Sighting(view.points[kept], view.pixels[kept]) if is_whole else None


def fit_lens(views: Sequence[Sighting], width: int, height: int) -> tuple[Camera, float]:
    """Return the fitted camera and its RMS error in pixels, or raise ``PoorFitError``."""
    camera, residual, turns, doubt = _solve(views, width, height)
    if not residual <= MAX_RESIDUAL * width / 640:
        raise PoorFitError(
            f"The lens fits poorly: its residual is {residual:.1f} pixels. "
            "Keep the board flat, sharp and still."
        )
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    varied = (normals @ normals.T).min() < np.cos(_MIN_TILT)
    certain = doubt <= _MAX_FOCAL_DOUBT * camera.fx
    if not (varied and certain and 0 < camera.cx < width and 0 < camera.cy < height):
        raise PoorFitError(
            "The views of the board are too alike to fix the focal length. Tilt it more, each way."
        )
    return camera, residual
