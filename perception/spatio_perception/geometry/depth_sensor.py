"""Using a depth camera's image, where there is one, beside the model's."""

from __future__ import annotations

import cv2
import numpy as np
from spatio_robot import Camera, SpatioError

_RANGE = (0.05, 20.0)
_MIN_VALID_SHARE = 0.05
_FUSED_WIDTH = 320


def check_registered(depth: np.ndarray, width: int, height: int) -> np.ndarray:
    """Return the depth image, or raise if its aspect ratio differs from the colour image's."""
    if depth.ndim != 2 or abs(depth.shape[1] * height / (depth.shape[0] * width) - 1) > 0.02:
        raise SpatioError(
            f"The depth image has shape {depth.shape}, which does not fit the {width}x{height} "
            "colour image. Use the camera's depth that is aligned to colour."
        )
    return depth


def register_sensor(depth: np.ndarray, camera: Camera) -> np.ndarray | None:
    """Return a sensor's depth as undistorted float32 metres, with NaN where out of range.

    Return None if nearly all of it is out of range.
    """
    check_registered(depth, camera.width, camera.height)
    valid = (depth > _RANGE[0]) & (depth < _RANGE[1])
    if valid.mean() < _MIN_VALID_SHARE:
        return None
    metres = np.where(valid, depth, np.nan).astype(np.float32)
    return camera.resized(depth.shape[1], depth.shape[0]).undistort(metres)


def fuse_sensor(predicted: np.ndarray, sensor: np.ndarray) -> np.ndarray:
    """Return the sensor's depth, with its holes filled by the prediction, scaled to match."""
    width = min(_FUSED_WIDTH, sensor.shape[1])
    size = (width, max(1, round(width * sensor.shape[0] / sensor.shape[1])))
    measured, filler = (
        cv2.resize(sensor, size, interpolation=cv2.INTER_NEAREST_EXACT),
        cv2.resize(predicted, size),
    )
    known = np.isfinite(measured)
    if not known.any():
        return predicted
    return np.where(known, measured, filler * np.median((measured / filler)[known]))
