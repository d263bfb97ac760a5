"""Where the fingers close on an object."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from spatio_perception import SceneObject

_HIDDEN = 1.15  # a thing's width over that of the side which one camera sees


class Grip(NamedTuple):
    point: np.ndarray  # (2,) x and y, midway between the fingers
    width: float  # metres between them


def grip_of(thing: SceneObject) -> Grip:
    """Return the grip across its middle. A bent thing is thinner than its box, and to one side of it."""
    whole = Grip(thing.position[:2], thing.width)
    if thing.points is None or thing.flat_top or thing.length < 2 * thing.width:
        return whole
    cosine, sine = np.cos(thing.yaw), np.sin(thing.yaw)
    along, across = np.array([[cosine, sine], [-sine, cosine]])
    offsets = thing.points[:, :2] - whole.point
    waist = offsets[np.abs(offsets @ along) < thing.length / 8] @ across
    if len(waist) < 5:
        return whole
    low, high = np.percentile(waist, [3, 97])
    width = min(thing.width, max(_HIDDEN * (high - low), thing.height))
    room = (thing.width - width) / 2
    return Grip(whole.point + across * np.clip((low + high) / 2, -room, room), float(width))
