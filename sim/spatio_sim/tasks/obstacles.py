"""The obstacle task's table: something tall stands between the object and the container."""

from __future__ import annotations

import numpy as np
from spatio_perception.language.grammar import pick
from spatio_robot import SO101

from spatio_sim.world.catalogue import CONTAINERS, SHAPES, sample_item
from spatio_sim.world.layout import PAN_AXIS, Clutter, Layout, sample_camera

HEIGHTS = (0.11, 0.14)  # metres. A carried object passes at about 0.08.


def sample_obstacle_layout(rng: np.random.Generator, image_size: tuple[int, int] | None) -> Layout:
    """Return a layout of an object and a container, with a bottle or a carton between them."""

    def spot(bearing: float, near: float, far: float) -> np.ndarray:
        return PAN_AXIS + rng.uniform(near, far) * np.array([np.cos(bearing), np.sin(bearing)])

    side, middle = rng.choice([-1, 1]), rng.uniform(-0.15, 0.15)
    thing = sample_item(rng, pick(rng, SHAPES))
    thing = thing.at(*spot(middle + side * rng.uniform(0.65, 0.95), 0.18, 0.24))
    container = sample_item(rng, pick(rng, CONTAINERS))
    container = container.at(*spot(middle - side * rng.uniform(0.7, 0.95), 0.19, 0.24))
    (x, y), half, radius = (
        spot(middle, 0.2, 0.24),
        rng.uniform(*HEIGHTS) / 2,
        rng.uniform(0.022, 0.032),
    )
    shape, size = pick(
        rng, [("cylinder", (radius, half, 0.0)), ("box", (radius, radius * 0.7, half))]
    )
    red, green, blue = rng.uniform(0.05, 0.95, 3)
    turn = (0.0, 0.0, rng.uniform(0, np.pi))
    obstacle = Clutter(shape, size, (x, y, half), turn, (red, green, blue), radius)
    joints = (rng.uniform(-0.9, 0.9), *SO101.home[1:])
    camera = sample_camera(rng, (thing, container), image_size)
    return Layout((thing, container), joints, camera, int(rng.integers(2**63)), (obstacle,))
