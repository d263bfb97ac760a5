"""The study's tables as pictures again, for the methods that change how the model runs."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

import numpy as np
from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World

FIRST_TEST_FRAME = 10_000


class Frame(NamedTuple):
    image: np.ndarray
    depth: np.ndarray  # the truth, in metres
    layout: Layout


def frames(first: int, count: int) -> list[Frame]:
    rendered = []
    for layout in map(small_layout, range(first, first + count)):
        with closing(World(layout)) as world:
            rgb, depth = world.render()
            rendered.append(Frame(world.expose(rgb), depth, layout))
    return rendered
