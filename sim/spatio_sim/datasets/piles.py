"""Laying shapes out in one tight pile, in which they hide, carry and lean on one another."""

from __future__ import annotations

import cv2
import numpy as np
from spatio_robot import Camera

from spatio_sim.datasets.arrangement import TARGET, Placed, slide_free
from spatio_sim.datasets.shapes import Shape, sample_shape, turn

_STACKED, _LEANING = 0.35, 0.15  # shares of the things
_HIGHEST = 0.25  # metres at which a thing may still be put on another


def pile_up(rng: np.random.Generator, camera: Camera, keep_clear: float) -> list[Placed]:
    """Place 2 to 14 shapes. None stands within ``keep_clear`` metres of the origin."""
    view = np.linalg.norm(camera.pose.translation - TARGET) * camera.width / camera.fx
    typical, centre = view * rng.uniform(0.12, 0.3), TARGET + rng.normal(0, 0.06 * view, 3)
    placed: list[Placed] = []
    for _ in range(int(rng.triangular(2, 5, 15))):
        size = float(np.clip(typical * rng.lognormal(0, 0.3), 0.03, 0.3))
        shape = sample_shape(rng, size)
        # Things with flat sides are what people stack, so they get two more chances.
        for _ in range(2):
            shape = shape if shape.flat_top else sample_shape(rng, size)
        yaw, luck = rng.uniform(-np.pi, np.pi), rng.random()
        if luck < _STACKED and (stacked := stack_on(rng, shape, yaw, placed)):
            placed.append(stacked)
            continue
        if placed and luck > 1 - _LEANING and shape.floor is None:
            shape = shape.moved(0, turn("y", rng.uniform(0.15, 1.0)))
            shape = shape.moved(np.array([0, 0, -shape.vertices[:, 2].min()]))
        direction = turn("z", rng.uniform(-np.pi, np.pi))[:, 0]
        if free := slide_free(shape, yaw, centre, size / 12 * direction, placed, keep_clear):
            placed.append(free)
    return placed


def stack_on(
    rng: np.random.Generator, shape: Shape, yaw: float, placed: list[Placed]
) -> Placed | None:
    """Return the shape stacked on a random placed one, or None if it would not stay.

    It rests on the highest thing under it, which must be flat and support its middle.
    """
    if not placed:
        return None
    below = placed[rng.integers(len(placed))]
    room = min(cv2.minAreaRect(below.footprint)[1])
    spot = np.append(below.footprint.mean((0, 1)) + rng.normal(0, 0.15 * room, 2), 0)
    turned = Placed(shape.moved(spot, turn("z", yaw)), yaw, False)
    under = [
        one for one in placed if cv2.intersectConvexConvex(turned.footprint, one.footprint)[0] > 0
    ]
    host = max(under, key=lambda one: one.shape.vertices[:, 2].max(), default=below)
    level = host.shape.vertices[:, 2].max()
    is_held = cv2.pointPolygonTest(host.footprint, tuple(spot[:2]), False) > 0
    if not (host.shape.flat_top and is_held and level < _HIGHEST):
        return None
    return Placed(turned.shape.moved(np.array([0, 0, level])), yaw, False)
