"""Telling, with a depth sensor, a bowl from the pot that it sits on, where one mask has both."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spatio_perception.detection.masks import Segment
from spatio_perception.geometry.solids import FLOOR, Solid

_LEAST_STAND = 0.02  # metres from the underside to the floor
_FEWEST_POINTS = 30
_WAIST = 0.92  # times the lower part's radius, which the upper one's foot must be within
_STEM = 0.3  # times the width of the whole, below which that radius is a stem's


def unstacked(segment: Segment, solid: Solid, points: np.ndarray) -> list[Segment]:
    """Return the upper and the lower thing, or else the segment alone.

    ``points`` are (h, w, 3) over its box, in the table frame. Two things show as a floor that is
    far above the underside, with a waist there. A mug of tea has no waist, and a goblet a stem.
    """
    if not (solid.hollow and solid.round):
        return [segment]
    heights, radii = points[..., 2], np.linalg.norm(points[..., :2] - solid.centre[:2], axis=-1)
    own = segment.mask & (radii < 0.6 * solid.size[0])
    inside = heights[own & (radii < 0.2 * solid.size[0])]
    bottom = solid.centre[2] - solid.size[2] / 2
    if len(inside) < _FEWEST_POINTS / 3:
        return [segment]
    floor = np.median(inside)
    below = own & (heights < floor - FLOOR / 2)
    waist = own & (heights > floor + FLOOR) & (heights < floor + 2.5 * FLOOR)
    if floor - bottom < _LEAST_STAND or min(below.sum(), waist.sum()) < _FEWEST_POINTS:
        return [segment]
    radius = np.median(radii[below])
    if radius < _STEM * solid.size[0] or np.percentile(radii[waist], 80) > _WAIST * radius:
        return [segment]
    above = segment.mask & ~(heights < floor - FLOOR / 2)
    parts = (replace(segment, mask=mask).trimmed() for mask in (above, below))
    return list(filter(None, parts))
