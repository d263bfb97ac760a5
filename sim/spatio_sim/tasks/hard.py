"""``--hard``: clutter, occlusion, dim light and odd views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from spatio_perception.language.grammar import pick
from spatio_robot import Camera

from spatio_sim.world.catalogue import SHAPE_COLOURS, SHAPES, Item, sample_item
from spatio_sim.world.layout import Clutter, Layout, Views, is_free, sample_camera

HARDSHIPS = ("clutter", "occlusion", "dim light", "odd view")
_SHARES = (0.65, 0.5, 0.5, 0.4)  # of the episodes that each befalls
_GAP = (0.001, 0.012)  # metres between the target and its neighbours
_LIGHT = (0.35, 0.7)
_SCREEN_RADIUS, _TALLEST_SCREEN = 0.02, 0.056
_ODD_VIEWS = Views(distance=(0.45, 0.85), elevation=(20, 35), roll=25)


def harden(layout: Layout, rng: np.random.Generator, target: int, by_place: bool = False) -> Layout:
    """Return the layout with a random choice of ``HARDSHIPS`` for the item ``target``.

    With ``by_place`` the camera and the items stay as they are, since words that name an object by
    its place depend on both.
    """
    drawn = rng.random(len(HARDSHIPS)) < _SHARES
    drawn[rng.integers(len(drawn))] |= not drawn.any()
    clutter, occlusion, dim, odd = drawn
    if odd and not by_place:
        size = layout.camera.width, layout.camera.height
        layout = replace(layout, camera=sample_camera(rng, layout.items, size, _ODD_VIEWS))
    if occlusion:
        screen = _screen(rng, layout.items[target], layout.items, layout.camera)
        layout = replace(layout, clutter=layout.clutter + screen)
    for _ in range(rng.integers(2, 4) if clutter and not by_place else 0):
        layout = replace(layout, items=layout.items + _neighbour(rng, layout, target))
    return replace(
        layout,
        light=rng.uniform(*_LIGHT) if dim else 1.0,
        hardships=tuple(name for name, befalls in zip(HARDSHIPS, drawn, strict=True) if befalls),
    )


def _neighbour(rng: np.random.Generator, layout: Layout, target: int) -> tuple[Item, ...]:
    thing, taken = layout.items[target], {(item.colour, item.kind) for item in layout.items}
    names = [(c, kind) for c in SHAPE_COLOURS for kind in SHAPES if (c, kind) not in taken]
    colour, kind = pick(rng, names)
    item = sample_item(rng, kind, colour)
    for angle in rng.uniform(0, 2 * np.pi, 10):
        away = thing.radius + item.radius + rng.uniform(*_GAP)
        spot = thing.position[:2] + away * np.array([np.cos(angle), np.sin(angle)])
        if is_free(spot, item.radius + 0.001, [*layout.items, *layout.clutter]):
            return (item.at(*spot),)
    return ()


def _screen(
    rng: np.random.Generator, thing: Item, items: Sequence[Item], camera: Camera
) -> tuple[Clutter, ...]:
    """Return a low box on the line of sight, or nothing if there is no room for one.

    It hides up to two fifths of the object's height.
    """
    towards = camera.pose.translation - thing.position
    towards /= np.linalg.norm(towards[:2])
    sideways = np.array([-towards[1], towards[0], 0])
    for _ in range(10):
        top = thing.position + rng.uniform(0.035, 0.055) * towards
        x, y, z = top + rng.uniform(-0.015, 0.015) * sideways
        half = min(z - rng.uniform(0.1, 0.5) * thing.height, _TALLEST_SCREEN) / 2
        if is_free(np.array([x, y]), _SCREEN_RADIUS, items) and np.hypot(x, y) > 0.1:
            red, green, blue = rng.uniform(0.05, 0.95, 3)
            turn = (0.0, 0.0, float(np.arctan2(towards[1], towards[0])))
            size = (0.004, _SCREEN_RADIUS, max(half, 0.004))
            return (Clutter("box", size, (x, y, size[2]), turn, (red, green, blue), size[1]),)
    return ()
