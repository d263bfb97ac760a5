"""From boxes to one mask for each object, none of which share a pixel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.special import expit, softmax

from spatio_perception.geometry.boxes import areas, box_of, overlaps
from spatio_perception.geometry.windows import Window

_FEWEST_PIXELS = 20
_MOSTLY_TAKEN = 0.4  # the share of a mask that better ones may cover
_SAME = 0.75  # the overlap from which two boxes are of one thing
# The shares of the best score that a box needs to join parts, and to stand for a missed object.
_SURE, _VERY_SURE = 0.15, 0.3
_WHOLE = 0.9  # masks that all score more are objects in their own right
_PLAIN = 0.9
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

    @property
    def is_plain_solid(self) -> bool:
        """Whether the refiner is sure that it is a cube, a bowl or the like, and so no part of another thing."""
        return bool(softmax(self.said["form"])[:-1].max(initial=0) > _PLAIN)

    def trimmed(self) -> Segment | None:
        """Return it with its box drawn tight, or None if too little of it is left."""
        if self.mask.sum() < _FEWEST_PIXELS:
            return None
        left, top, right, bottom = inner = box_of(self.mask)
        return replace(
            self, box=inner + np.tile(self.box[:2], 2), mask=self.mask[top:bottom, left:right]
        )


def segment_of(
    window: Window, said: Mapping[str, np.ndarray], logits: np.ndarray | None = None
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
    return Segment(window, said, float(expit(said["quality"][0])), box, pasted > 0).trimmed()


def resolve(segments: Sequence[Segment], shape: tuple[int, ...]) -> list[Segment]:
    """Give each pixel to the first mask that has it, and drop masks that repeat earlier ones."""
    taken, kept = np.zeros(shape[:2], bool), []
    for segment in segments:
        covered = taken[segment.region]
        if covered[segment.mask].mean() < _MOSTLY_TAKEN and (
            own := replace(segment, mask=segment.mask & ~covered).trimmed()
        ):
            covered |= segment.mask
            kept.append(own)
    return kept


def join_parts(
    segments: Sequence[Segment], wholes: Sequence[tuple[Segment, float]]
) -> list[Segment]:
    """Join the masks that another detector takes for one object, such as a drill's body and grip.

    An object of which it is sure is added, if no mask has most of it.

    ``wholes`` are the refiner's segments in that detector's boxes, each with the detector's score.
    """
    joined = list(segments)
    boxes = np.reshape([whole.window.box for whole, _ in wholes], (-1, 4))
    scores = np.array([score for _, score in wholes])
    for (whole, score), box in zip(wholes, boxes, strict=True):
        own = np.reshape([one.box for one in joined], (-1, 4))
        fits, inner = overlaps(own, boxes), overlaps(own, box[None])[:, 0]
        if score < _SURE * scores.max() or inner.max(initial=0) > _SAME:
            continue
        is_inside = inner * areas(box) > 0.7 * areas(own)
        stands_alone = ((fits > 0.6) & (scores > 0.5 * score) & (scores != score)).any(1)
        stands_alone |= np.array([one.is_plain_solid for one in joined], bool)
        parts = [joined[row] for row in np.flatnonzero(is_inside & ~stands_alone)]
        is_missed = bool(score > _VERY_SURE * scores.max() and inner.max(initial=0) < 0.5)
        if (
            not (len(parts) > 1 or is_missed)
            or min([part.score for part in parts], default=0) > _WHOLE
        ):
            continue
        others = [one for one in joined if one not in parts]
        corners = np.array([part.box for part in parts] + [box.astype(int), whole.box] * is_missed)
        outer = np.append(corners[:, :2].min(0), corners[:, 2:].max(0))
        mask = np.zeros((whole.window.camera.height, whole.window.camera.width), bool)
        for part in parts + [whole] * is_missed:
            mask[part.region] |= part.mask
        pixels = mask.sum()
        for other in others:
            mask[other.region] &= ~other.mask
        if (
            overlaps(outer[None], box[None]).item() > 0.65
            and mask.sum() > (1 - _MOSTLY_TAKEN) * pixels
        ):
            one = replace(whole, score=max(part.score for part in [whole, *parts]), box=outer)
            joined = [*others, replace(one, mask=mask[one.region])]
    return sorted(joined, key=lambda one: -one.score)
