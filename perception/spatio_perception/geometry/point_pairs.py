"""Choosing points of a depth map to ask about."""

from __future__ import annotations

import cv2
import numpy as np
from spatio_robot import Camera

MARGIN = 1.05  # times one point's range, from which another's counts as farther
_FARTHEST = 4.0  # metres
_PATCH = 0.015  # of the picture's longer side, within which the surface must be smooth
_STEP = 1.1  # times the nearest depth in a patch, from which it holds an edge
_APART = 0.08  # of the picture's longer side, so that two marks do not hide each other
_TRIES = 4000


def clear_points(
    depth: np.ndarray, camera: Camera, rng: np.random.Generator, count: int
) -> np.ndarray:
    """Return up to ``count`` random points away from the edges in an (H, W) depth map in metres.

    Each row is u and v in the camera's pixels, and then x, y and z in the optical frame.
    """
    known = np.nan_to_num(depth, posinf=0).astype(np.float32)
    patch = np.ones([2 * round(_PATCH * max(depth.shape) / 2) + 1] * 2, np.uint8)
    low, high = cv2.erode(known, patch), cv2.dilate(known, patch)
    rows, columns = np.nonzero((low > 0) & (high < _STEP * low) & (high < _FARTHEST))
    chosen = rng.permutation(len(rows))[:count]
    scale = np.array([camera.width, camera.height]) / depth.shape[::-1]
    pixels = (np.column_stack([columns[chosen], rows[chosen]]) + 0.5) * scale - 0.5
    return np.hstack([pixels, camera.rays(pixels) * known[rows[chosen], columns[chosen], None]])


def ranges_of(points: np.ndarray) -> np.ndarray:
    """Return the metres from the camera to each of (..., 5) points."""
    return np.linalg.norm(points[..., 2:], axis=-1)


def choose_pair(
    points: np.ndarray, side: int, rng: np.random.Generator, lower_is_nearer: bool | None = None
) -> np.ndarray | None:
    """Pick two well-separated ``clear_points``, or return None if no pair suits.

    ``side`` is the picture's longer side in pixels. If ``lower_is_nearer`` is given, one point is
    clearly nearer, and the flag says whether that is the lower one in the picture.
    """
    if not len(points):
        return None
    pairs = points[rng.integers(len(points), size=(_TRIES, 2))]
    offsets = pairs[:, 0, :2] - pairs[:, 1, :2]
    suits = np.linalg.norm(offsets, axis=1) > _APART * side
    if lower_is_nearer is not None:
        deeper = np.diff(np.log(ranges_of(pairs)))[:, 0]
        agrees = deeper * offsets[:, 1] * (1 if lower_is_nearer else -1) > 0
        suits &= agrees & (np.abs(deeper) > np.log(MARGIN))
    return pairs[suits.argmax()] if suits.any() else None
