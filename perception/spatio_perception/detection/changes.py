"""What has changed in a fixed camera's picture. A thing that was just set down shows up there.

The heads often take a thing on a plate or a box for a part of it. Its pixels tell the two apart.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from spatio_perception.detection.detectors import Detections
from spatio_perception.detection.masks import Segment
from spatio_perception.geometry.boxes import overlaps

_LEVELS = 16  # by which a colour must differ
_DARKEST_SHADOW = 0.45  # the share of the light that is left in it
_STALE, _LEFT, _NEW_VIEW = 0.15, 0.6, 0.4  # changed shares of a box, a mask and the whole picture
_NEW = 0.55  # the share of a newcomer's mask that must have changed
_SWALLOWED = 1.8  # times a newcomer's pixels, that a mask must have to have swallowed it
_SAME_BOX = 0.6
_FEWEST_PIXELS, _MOST_BOXES = 60, 8


def changed_pixels(then: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Return (H, W) booleans, where two RGB pictures differ by more than a shadow would make them."""
    first, second = (cv2.blur(one, (3, 3)).astype(np.float32) + 1 for one in (then, now))
    gain = np.einsum("ijk,ijk->ij", first, second) / np.einsum("ijk,ijk->ij", first, first)
    misfit = second - first * gain.clip(_DARKEST_SHADOW, 1 / _DARKEST_SHADOW)[..., None]
    scale = gain.clip(min=1)
    return np.einsum("ijk,ijk->ij", misfit, misfit) > (_LEVELS * scale) ** 2


def clear_of(found: Detections, pixels: np.ndarray) -> Detections:
    """Return the detections whose boxes have few of these (H, W) pixels in them."""
    boxes = found.boxes.clip(min=0).astype(int)
    parts = (pixels[top : bottom + 1, left : right + 1] for left, top, right, bottom in boxes)
    kept = np.array([part.sum() < _STALE * part.size for part in parts], bool)
    return Detections(found.boxes[kept], found.scores[kept])


def confirmed(found: Detections, segments: Sequence[Segment]) -> Detections:
    """Return the detections whose boxes came to be objects. Only those are worth looking into again."""
    boxes = np.reshape([one.box for one in segments], (-1, 4))
    kept = overlaps(found.boxes, boxes).max(1, initial=0) > _SAME_BOX
    return Detections(found.boxes[kept], found.scores[kept])


@dataclass(frozen=True, eq=False)
class Background:
    """An earlier picture, with (H, W) booleans where it showed the arm, and its objects."""

    image: np.ndarray
    arm: np.ndarray
    segments: Sequence[Segment]

    def arrivals(self, image: np.ndarray) -> np.ndarray | None:
        """Return (H, W) booleans where something has come, or None if this is another view."""
        if image.shape != self.image.shape:
            return None
        changed = changed_pixels(self.image, image)
        if changed.mean() > _NEW_VIEW:
            return None
        vacated = self.arm.astype(np.uint8)
        for segment in self.segments:
            if changed[segment.region][segment.mask].mean() > _LEFT:
                vacated[segment.region] |= segment.mask
        return changed & (cv2.dilate(vacated, np.ones((7, 7), np.uint8)) == 0)


def boxes_of(arrivals: np.ndarray, arm: np.ndarray) -> np.ndarray:
    """Return (N, 4) boxes round the largest patches that have come, and are not the arm."""
    kernel = np.ones((7, 7), np.uint8)
    patches = (arrivals & (cv2.dilate(arm.astype(np.uint8), kernel) == 0)).astype(np.uint8)
    stats = cv2.connectedComponentsWithStats(cv2.morphologyEx(patches, cv2.MORPH_CLOSE, kernel))[2]
    large = sorted(stats[1:][stats[1:, 4] >= _FEWEST_PIXELS], key=lambda row: -row[4])
    return np.reshape([(x, y, x + w, y + h) for x, y, w, h, _ in large[:_MOST_BOXES]], (-1, 4))


def _newness(segment: Segment, arrivals: np.ndarray) -> float:
    return float(arrivals[segment.region][segment.mask].mean())


def has_come(segment: Segment, arrivals: np.ndarray) -> bool:
    return _newness(segment, arrivals) > _NEW


def with_newcomers(
    kept: Sequence[Segment], candidates: Sequence[Segment], arrivals: np.ndarray
) -> list[Segment]:
    """Add the candidates that have come, and that an older object's mask has swallowed."""
    segments = list(kept)
    new = [one for one in candidates if has_come(one, arrivals)]
    for one in sorted(new, key=lambda one: -one.score * _newness(one, arrivals)):
        own = np.zeros_like(arrivals)
        own[one.region] = one.mask
        pixels = one.mask.sum()
        hosts = [other for other in segments if own[other.region][other.mask].sum() > 0.2 * pixels]
        if hosts and all(
            not has_come(host, arrivals) and host.mask.sum() > _SWALLOWED * pixels for host in hosts
        ):
            left = (replace(old, mask=old.mask & ~own[old.region]).trimmed() for old in segments)
            segments = [*filter(None, left), one]
    return segments
