"""A table of distinct objects of many sizes, and a camera's flight round it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from spatio_robot import Camera, Pose

from spatio_sim.world.catalogue import SHAPE_COLOURS, SHAPES, Item, sample_item
from spatio_sim.world.layout import Layout, Region, sample_raised_joints, scatter
from spatio_sim.world.world import World

FRAMES, FPS = 48, 6
_SIZE = (512, 384)
_TABLE = Region(0.14, 0.46, 1.25)
_MOST = 5  # of a kind
_MIDDLE = np.array([0.27, 0.0, 0.02])


def sample_table(rng: np.random.Generator, number: int) -> Layout:
    """Return the layout of the ``number``-th table.

    Over five tables in a row, from a multiple of five, each kind has each count from 1 to 5 once.
    """
    items: list[Item] = []
    for order, kind in enumerate(SHAPES):
        count = 1 + (number + order * (1 + number // _MOST % 2)) % _MOST
        for colour in rng.permutation(SHAPE_COLOURS)[:count]:
            item = sample_item(rng, kind, str(colour))
            width = float(np.exp(rng.uniform(np.log(0.02), np.log(0.09))))
            items.append(replace(item, width=width, height=item.height * width / item.width))
    placed = tuple(scatter(rng, items, _TABLE, gap=0.015))
    return Layout(placed, sample_raised_joints(rng), flight(rng)[0], int(rng.integers(2**63)))


def flight(rng: np.random.Generator) -> list[Camera]:
    """Return a camera for each frame of a flight around the table.

    It passes close along the table, so that objects appear in turn, then pulls back and circles.
    """
    side, lean = rng.choice([-1, 1]), rng.uniform(-0.3, 0.3)
    progress, knots = np.linspace(0, 1, FRAMES), [0, 0.5, 0.7, 1]
    along, distance, azimuth, elevation = (
        np.interp(progress, knots, values)
        for values in (
            side * np.array([-0.62, 0.3, 0, 0]),
            [0.45, 0.5, 0.95, 0.9],
            lean + side * np.array([-0.3, 0.3, 1.0, -1.0]),
            [1.0, 1.0, 0.9, 0.7],
        )
    )
    level = np.cos(elevation)
    outward = np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])
    targets = _MIDDLE + along[:, None] * [0, 1, 0]
    eyes = targets + distance[:, None] * outward
    return [
        Camera.from_field_of_view(*_SIZE, 1.05, Pose.looking_at(eye, target))
        for eye, target in zip(eyes, targets, strict=True)
    ]


def visibility(world: World, cameras: list[Camera]) -> np.ndarray:
    """Return the (objects, frames) share of each object that each camera sees."""
    objects = range(len(world.layout.items))
    return np.array(
        [[world.visible_share(index, camera) for camera in cameras] for index in objects]
    )
