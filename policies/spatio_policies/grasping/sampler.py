"""Antipodal grasps: pairs of opposite, nearly parallel sides that two fingers can close on."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from spatio_perception import SceneObject

from spatio_policies.motion.shape import WALL, neck_of, shape_of

_HEADINGS = 12
_STEP, _MOST_STEPS = 0.012, 8  # metres between grasps along a thing, and their most each way
_PAD = 0.008  # half of a finger's width
_FINGER_GAP = 0.012  # a narrower gap in a thing takes no finger
_STEEPEST = 0.7  # the tangent of the friction cone
_LEVER = 0.025  # metres from the centre of mass that cost as much as the steepest sides
_RIM_DEPTH = 0.02


class Grasp(NamedTuple):
    """A pair of opposite contacts on an object, in metres and radians.

    A lower ``cost`` is more stable, and a cost of 1 is doubtful.
    """

    cost: float
    point: np.ndarray  # (2,) x and y, midway between the fingers
    heading: float  # of the line between them
    width: float
    top: float  # the z of the object's top between them
    on_rim: bool
    on_neck: bool = False


@lru_cache(maxsize=64)
def sample_grasps(thing: SceneObject) -> list[Grasp]:
    """Return candidate grasps of any width, the most stable first.

    They lie across the object, and on its rim, handle or neck.
    """
    shape = shape_of(thing)
    centre, points = shape.centre_of_mass, shape.surface
    if thing.hollow:
        points = points[points[:, 2] > thing.top - min(_RIM_DEPTH, thing.height / 3)]
    offsets, scale = points[:, :2] - centre, min(1.0, thing.length / 0.04)
    steps = 0 if thing.round and not thing.hollow else int(thing.length / 2 / _STEP)
    step = _STEP * max(1.0, steps / _MOST_STEPS)
    shifts = step * np.arange(-min(steps, _MOST_STEPS), min(steps, _MOST_STEPS) + 1)
    grasps = []
    for heading in thing.yaw + np.arange(_HEADINGS) * np.pi / _HEADINGS:
        closing = np.array([np.cos(heading), np.sin(heading)])
        sideways = np.array([-closing[1], closing[0]])
        order = np.argsort(offsets @ closing)
        across, along = offsets[order] @ closing, offsets[order] @ sideways
        for shift in shifts:
            strip = np.abs(along - shift) < 1.8 * _PAD * scale
            sections = _sections(across[strip], (along[strip] - shift) / scale, scale)
            for low, high, slope in sections:
                between = strip & (across >= low) & (across <= high)
                point = shift * sideways + (low + high) / 2 * closing
                lever = np.hypot(shift, 0.5 * (low + high) / 2)
                on_rim = thing.hollow and high - low < 3 * WALL
                # A grasp across a cup works even if it turns out to have a lid.
                cost = slope / _STEEPEST + lever / _LEVER + 4 * (high - low) + on_rim
                top = points[order[between], 2].max()
                grasps.append(Grasp(cost, centre + point, heading, high - low, top, on_rim))
    if neck := neck_of(thing):
        # It hangs straight under its neck, whatever the sides there are like.
        grasps += [one._replace(cost=0.0, on_neck=True) for one in sample_grasps(neck)]
    return sorted(grasps, key=lambda grasp: grasp.cost)


def _sections(
    across: np.ndarray, along: np.ndarray, scale: float
) -> Iterator[tuple[float, float, float]]:
    """Yield (low, high, slope) for each section of a strip of points that fingers can close on.

    ``across`` is the points' sorted coordinate along the closing line, and ``low`` and ``high`` are
    the section's ends on it. ``along`` is their offset from the strip's middle, divided by
    ``scale``. ``slope`` says how far the section's sides are from square to the closing line.
    """
    under_pads = across[np.abs(along) < _PAD]
    if not len(under_pads):
        return
    breaks = np.flatnonzero(np.diff(under_pads) > _FINGER_GAP)
    lows, highs = under_pads[np.append(0, breaks + 1)], under_pads[np.append(breaks, -1)]
    spans = {*zip(lows, highs, strict=True), (lows[0], highs[-1])}
    for low, high in sorted(spans):
        near = (across > low - _FINGER_GAP) & (across < high + _FINGER_GAP)
        bands = [
            across[near & band] for band in (along < -_PAD, np.abs(along) < _PAD / 2, along > _PAD)
        ]
        if all(map(len, bands)):
            edges = np.array([band[[0, -1]] for band in bands])
            slope = np.abs(np.diff(edges, axis=0)).max() / (1.2 * _PAD * scale)
            if slope <= _STEEPEST:
                yield float(low), float(high), float(slope)


def least_width(thing: SceneObject) -> float:
    """Return the least opening, in metres, with which the object can be grasped."""
    return min([thing.width, *(grasp.width for grasp in sample_grasps(thing))])
