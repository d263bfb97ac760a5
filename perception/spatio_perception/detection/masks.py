"""From boxes to one mask for each object, none of which share a pixel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import expit

from spatio_perception.geometry.boxes import box_of
from spatio_perception.geometry.windows import Window

_FEWEST_PIXELS = 20
_MOSTLY_TAKEN = 0.4  # the share of a mask that better ones may cover
_REACH = 0.12  # of its box's sides, by which a mask may pass that box


@dataclass(frozen=True, eq=False)
class Segment:
    """One object in the picture that its window's camera took."""

    window: Window
    said: Mapping[str, np.ndarray]  # its row of the refiner's output, by field
    score: float  # from 0 to 1
    box: np.ndarray  # (4,) whole pixels round its mask
    mask: np.ndarray  # (h, w) booleans over that box

    @property
    def region(self) -> tuple[slice, slice]:
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)

    def chance(self, name: str) -> np.ndarray:
        return expit(self.said[name])

    def trimmed(self) -> Segment | None:
        """Return it with its box drawn tight, or None if too little of it is left."""
        if self.mask.sum() < _FEWEST_PIXELS:
            return None
        left, top, right, bottom = inner = box_of(self.mask)
        return replace(
            self, box=inner + np.tile(self.box[:2], 2), mask=self.mask[top:bottom, left:right]
        )


def segment_of(
    window: Window, said: Mapping[str, np.ndarray], score: float, logits: np.ndarray | None = None
) -> Segment | None:
    """``logits``, stretched over the whole picture, take the place of the refiner's mask."""
    size = window.camera.width, window.camera.height
    reach = 2 + _REACH * np.tile(window.box[2:] - window.box[:2], 2)
    box = (window.box + reach * [-1, -1, 1, 1]).round().clip(0, 2 * size).astype(int)
    left, top, right, bottom = box
    if right <= left or bottom <= top:
        return None
    if logits is None:
        pasted = window.paste(said["mask"], box.tolist())
    else:
        pasted = cv2.resize(logits, size)[top:bottom, left:right]
    return Segment(window, said, score, box, pasted > 0).trimmed()


def resolve(segments: Sequence[Segment], shape: tuple[int, ...], most: int) -> list[Segment]:
    """Give each pixel to the first mask that has it, and drop masks that repeat earlier ones."""
    taken, kept = np.zeros(shape[:2], bool), []
    for segment in segments:
        covered = taken[segment.region]
        if covered[segment.mask].mean() < _MOSTLY_TAKEN and (
            own := replace(segment, mask=segment.mask & ~covered).trimmed()
        ):
            covered |= segment.mask
            kept.append(own)
    return kept[:most]
