"""Boxes that the user marks once, in the first frame of a scene where the objects stay put."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from spatio_robot import SpatioError

from spatio_perception.data.boxes import Box, split_name
from spatio_perception.data.footage import Shot

_SIDE = 640
_FEWEST_MATCHES = 12
_SAME_LOOK = 0.5  # the least correlation at which a thing counts as still in view


def parse_mark(text: str, width: int, height: int) -> Box:
    """Parse ``NAME=LEFT,TOP,RIGHT,BOTTOM``, given in the pixels of a picture of this size."""
    name, _, numbers = text.rpartition("=")
    try:
        corners = np.array([float(number) for number in numbers.split(",")]).reshape(2, 2) / [
            width,
            height,
        ]
    except ValueError:
        corners = np.full((2, 2), np.nan)
    if not (
        name and (corners >= 0).all() and (corners <= 1).all() and (corners[1] > corners[0]).all()
    ):
        raise SpatioError(
            f"The mark {text!r} is not NAME=LEFT,TOP,RIGHT,BOTTOM within the {width}x{height} picture."
        )
    split_name(name)
    return Box(name, corners)


class MarkedBoxes:
    """Carries the boxes that were marked in the first frame over to later frames.

    If the camera moves, the marks follow the table. An object that gets covered counts as out of
    view.
    """

    def __init__(self, first: np.ndarray, marks: Sequence[Box]) -> None:
        scale = min(1.0, _SIDE / max(first.shape))
        self._size = round(first.shape[1] * scale), round(first.shape[0] * scale)
        self._marks, self._sift = marks, cv2.SIFT.create(contrastThreshold=0.02)
        self._first = cv2.resize(first, self._size, interpolation=cv2.INTER_AREA)
        self._points, self._descriptors = self._features(self._first)

    def _features(self, image: np.ndarray) -> tuple[Sequence[cv2.KeyPoint], np.ndarray | None]:
        return self._sift.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None)

    def __call__(self, shot: Shot, image: np.ndarray) -> list[Box] | None:
        small = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        motion = self._motion(small)
        back = cv2.warpPerspective(
            small, motion, self._size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        boxes = []
        for mark in self._marks:
            (left, top), (right, bottom) = mark.corners * self._size
            window = np.s_[int(top) : int(bottom) + 1, int(left) : int(right) + 1]
            likeness = cv2.matchTemplate(back[window], self._first[window], cv2.TM_CCOEFF_NORMED)
            x, y = (left + right) / 2, (top + bottom) / 2
            sides = (
                cv2.perspectiveTransform(
                    np.array([[[left, y], [x, top], [right, y], [x, bottom]]]), motion
                )[0]
                / self._size
            )
            corners = np.array([sides.min(0), sides.max(0)]).clip(0, 1)
            if (corners[1] > corners[0]).all():
                boxes.append(Box(mark.name, corners, bool(likeness.item() > _SAME_LOOK)))
        return boxes if any(box.visible for box in boxes) else None

    def _motion(self, image: np.ndarray) -> np.ndarray:
        """Return the homography from the first frame, or the identity if too few features match."""
        points, descriptors = self._features(image)
        if descriptors is None or self._descriptors is None or len(points) < 2:
            return np.eye(3)
        pairs = cv2.BFMatcher().knnMatch(self._descriptors, descriptors, k=2)
        matches = [best for best, second in pairs if best.distance < 0.75 * second.distance]
        if len(matches) < _FEWEST_MATCHES:
            return np.eye(3)
        before = np.array([self._points[match.queryIdx].pt for match in matches])
        after = np.array([points[match.trainIdx].pt for match in matches])
        motion = cv2.findHomography(before, after, cv2.RANSAC, 3.0)[0]
        return np.eye(3) if motion is None else motion
