"""Marking named points on a picture, so that a question can refer to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from spatio_robot import SpatioError

from spatio_perception.io.images import save_image

_COLOURS = {"A": (255, 0, 255), "B": (0, 255, 255)}  # by which the answer module tells them apart
_RADIUS = 0.017  # of a mark's rim, as a share of the picture's longer side
_FRACTION_BITS = 4
_BLACK, _WHITE, _YELLOW = (0, 0, 0), (255, 255, 255), (255, 255, 0)


def draw_points(image: np.ndarray, points: Mapping[str, tuple[float, float]]) -> np.ndarray:
    """Return a copy of (H, W, 3) uint8 RGB with a disc at each (u, v), and its letter beside it."""
    marked, (height, width) = image.copy(), image.shape[:2]
    radius = _RADIUS * max(height, width)
    for letter, (u, v) in points.items():
        # The label goes towards the middle, so that it stays in the picture.
        x, y = u + radius * (2.4 if u < width / 2 else -2.4), np.clip(v, radius, height - radius)
        corners = (np.array([[x, y]] * 2) + 1.3 * radius * np.array([[-1], [1]])).round()
        first, last = corners.astype(int).tolist()
        cv2.rectangle(marked, first, last, _BLACK, cv2.FILLED)
        origin, thickness = (round(x - 0.8 * radius), round(y + 0.9 * radius)), round(radius / 4.5)
        font = cv2.FONT_HERSHEY_SIMPLEX, radius / 11.5
        cv2.putText(marked, letter, origin, *font, _WHITE, max(1, thickness), cv2.LINE_AA)
    scale = 1 << _FRACTION_BITS
    for letter, (u, v) in points.items():
        colour = _COLOURS.get(letter, _YELLOW)
        for share, paint in ((1, _BLACK), (0.85, _WHITE), (0.65, colour)):
            centre, size = (round(u * scale), round(v * scale)), round(share * radius * scale)
            cv2.circle(marked, centre, size, paint, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
    return marked


def save_marked(path: Path, images: Sequence[np.ndarray]) -> None:
    """Write the pictures one below another into a new PNG file."""
    if path.suffix != ".png" or path.exists():
        raise SpatioError(f"{path} must be the name of a new file, and end in .png.")
    width = max(image.shape[1] for image in images)
    padded = [np.pad(one, ((0, 0), (0, width - one.shape[1]), (0, 0))) for one in images]
    save_image(path, np.vstack(padded))
