"""Close-up views of objects, as an upright camera that is aimed at each would take them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from spatio_robot import Camera

from spatio_perception.geometry.plane import Plane

_MARGIN, _MARGIN_PIXELS = 1.3, 8


@cache
def _grid(side: int) -> np.ndarray:
    steps = np.arange(side, dtype=np.float32)
    return np.dstack(np.meshgrid(steps, steps))


@dataclass(frozen=True, eq=False)
class Window:
    """A square close-up view of one object.

    Its coordinates run from -0.5 to 0.5, rightwards and downwards.
    """

    box: np.ndarray  # (4,) left, top, right and bottom edges, in the camera's pixels
    axes: np.ndarray  # (3, 3) its right, down and forward directions as columns, optical frame
    span: float  # its side, per unit of distance
    camera: Camera

    @classmethod
    def around(cls, box: np.ndarray, camera: Camera, plane: Plane) -> Window:
        corners = camera.rays(box[[[0, 1], [2, 1], [2, 3], [0, 3]]] - 0.5)
        forward = corners.mean(0) / np.linalg.norm(corners.mean(0))
        right = np.cross(forward, plane.up) + np.array([1e-6, 0, 0])
        right /= np.linalg.norm(right)
        axes = np.column_stack([right, np.cross(forward, right), forward])
        seen = corners @ axes
        reach = np.abs(seen[:, :2] / seen[:, 2:]).max()
        return cls(box, axes, 2 * _MARGIN * reach + _MARGIN_PIXELS / camera.fx, camera)

    def homography(self, side: int) -> np.ndarray:
        """Return the (3, 3) map from the pixels of a crop of this side to the camera's."""
        step, start = self.span / side, self.span * (0.5 / side - 0.5)
        return self.camera.matrix @ self.axes @ [[step, 0, start], [0, step, start], [0, 0, 1]]

    def pixels(self, side: int) -> np.ndarray:
        """Return the (side, side, 2) camera pixel that each pixel of a crop comes from."""
        return cv2.perspectiveTransform(_grid(side), self.homography(side))

    def locate(self, point: np.ndarray) -> np.ndarray:
        """Return the window's (2,) coordinates of a point in the optical frame."""
        seen = point @ self.axes
        return seen[:2] / seen[2] / self.span

    def ray(self, coordinates: np.ndarray) -> np.ndarray:
        """Return the optical-frame ray through (2,) window coordinates.

        It is scaled to one unit along the window's axis.
        """
        return self.axes @ np.append(coordinates * self.span, 1)

    def cut(self, values: np.ndarray, side: int) -> np.ndarray:
        """Crop a map of the camera's size, without mixing neighbouring values."""
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(values, self.homography(side), (side, side), flags=flags)

    def paste(self, crop: np.ndarray, region: Sequence[int], scale: float = 1.0) -> np.ndarray:
        """Warp a crop back into the picture, and return the part inside ``region``.

        ``region`` is left, top, right and bottom, in the pixels of the picture resized by
        ``scale``.
        """
        left, top, right, bottom = region
        shift = (scale - 1) / 2
        to_region = np.array([[scale, 0, shift - left], [0, scale, shift - top], [0, 0, 1]])
        matrix = to_region @ self.homography(len(crop))
        size = right - left, bottom - top
        return cv2.warpPerspective(crop, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def cut_crops(image: np.ndarray, windows: Sequence[Window], side: int) -> np.ndarray:
    """Return the windows' crops as (N, side, side, 4) float32.

    The channels are zero-centred RGB, and whether the pixel is inside its window's box.
    """
    crops, pyramid = np.empty((len(windows), side, side, 4), np.float32), [image]
    for crop, window in zip(crops, windows, strict=True):
        # A large thing is taken from a smaller copy of the picture, so that it does not alias.
        level = max(0, int(np.log2(1.3 * window.span * window.camera.fx / side)))
        while len(pyramid) <= level:
            pyramid.append(cv2.pyrDown(pyramid[-1]))
        pixels = window.pixels(side)
        colours = cv2.remap(pyramid[level], pixels / 2**level, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
        crop[..., :3] = colours * np.float32(1 / 64) - 2
        crop[..., 3] = cv2.inRange(pixels, window.box[:2] - 0.5, window.box[2:] - 0.5) > 0
    return crops
