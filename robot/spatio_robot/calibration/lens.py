"""The intrinsics, from views of the board."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from spatio_robot.calibration.sheets import Sighting
from spatio_robot.errors import PoorFitError
from spatio_robot.geometry.camera import Camera

MAX_RESIDUAL = 1.0  # pixels per 640 of the image's width
_MAX_FOCAL_DOUBT = 0.01
_MIN_TILT = np.radians(20)  # between the two views that differ most


def fit_lens(views: Sequence[Sighting], width: int, height: int) -> tuple[Camera, float]:
    """The camera, and the root-mean-square residual in pixels."""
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
    if not residual <= MAX_RESIDUAL * width / 640:
        raise PoorFitError(
            f"The lens fits poorly: its residual is {residual:.1f} pixels. "
            "Keep the board flat, sharp and still."
        )
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    varied = (normals @ normals.T).min() < np.cos(_MIN_TILT)
    certain = doubts[0, 0] <= _MAX_FOCAL_DOUBT * fx
    if not (varied and certain and 0 < cx < width and 0 < cy < height):
        raise PoorFitError(
            "The views of the board are too alike to fix the focal length. Tilt it more, each way."
        )
    return Camera(width, height, fx, fy, cx, cy, tuple(distortion.ravel().tolist())), residual
