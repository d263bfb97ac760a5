"""The study's tables as pictures again, for the methods that change how the model runs."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

import numpy as np
from spatio_perception.geometry.boxes import box_of
from spatio_sim.rendering.renderer import Renderer
from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World

from spatio_research.study.everyday_tables import everyday_episode
from spatio_research.study.small_tables import small_layout
from spatio_research.study.study import Study

FIRST_TEST_FRAME = 10_000


class Frame(NamedTuple):
    image: np.ndarray
    depth: np.ndarray  # the truth, in metres
    boxes: np.ndarray  # (N, 4) the truth, in pixels, round each item that is in sight
    layout: Layout


def frames(study: Study, first: int, count: int) -> list[Frame]:
    """Render tables of built-in everyday objects, or of small solids for a closed-vocabulary model."""
    return [
        _render(everyday_episode(None, number).layout if study.is_open else small_layout(number))
        for number in range(first, first + count)
    ]


def _render(layout: Layout) -> Frame:
    with closing(World(layout)) as world, closing(Renderer(world.model)) as renderer:
        rgb, depth = renderer.render(world.data, layout.camera)
        geoms, model = renderer.segment(world.data, layout.camera), world.model
        # The last entry is for pixels that show nothing.
        bodies = np.append(model.body_rootid[model.geom_bodyid], -1)[geoms]
        masks = (bodies == model.body(f"item{index}").id for index in range(len(layout.items)))
        boxes = np.reshape([box_of(mask) for mask in masks if mask.any()], (-1, 4))
        return Frame(world.expose(rgb), depth, boxes, layout)
