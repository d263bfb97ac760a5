"""Showing a container without what lies in it, and a support without what stands on it."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from spatio_perception.scene.relations import rests_on
from spatio_perception.scene.world import SceneObject

_GROWTH = 0.06  # of a thing's side, by which its mask is grown to cover its blurred edge
_FLAT = 0.015  # metres


def contents_of(container: SceneObject, objects: Sequence[SceneObject]) -> list[SceneObject]:
    others = (one for one in objects if one is not container and one.length < container.length)
    # What lies flat on a thing may be a part of it, such as a label or a burner.
    return [
        one
        for one in others
        if rests_on(one, container) and (container.hollow or one.height > _FLAT)
    ]


def emptied(image: np.ndarray, things: Sequence[SceneObject]) -> np.ndarray:
    """Return the picture with these painted over, in the colours round them."""
    mask, side = np.zeros(image.shape[:2], np.uint8), 0
    for thing in things:
        assert thing.box is not None and thing.mask is not None
        left, top, right, bottom = thing.box
        part = mask[top:bottom, left:right]
        if part.size:
            part[cv2.resize(thing.mask.astype(np.uint8), part.shape[::-1]) > 0] = 1
        side = max(side, *part.shape)
    grown = 2 * (2 + round(_GROWTH * side)) + 1
    return cv2.inpaint(
        image, cv2.dilate(mask, np.ones((grown, grown), np.uint8)), 3, cv2.INPAINT_TELEA
    )
