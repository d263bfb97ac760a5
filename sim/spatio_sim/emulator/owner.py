"""The workshop's owner, who rearranges the table for ``spatio arm adapt``, and stand-in teachers.

The teachers start from the simulator's truth, and give no more than real ones would: inverse depth
that is blurred, warped, noisy and at an unknown scale and shift, and boxes that are a little off.
"""

from __future__ import annotations

from contextlib import closing
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from spatio_perception.data.boxes import Box
from spatio_perception.data.capture import capture_frames
from spatio_perception.data.footage import Footage, Shot
from spatio_perception.data.labelling import Estimate, Teachers
from spatio_perception.data.labels import DepthLabel
from spatio_perception.language.grammar import pick
from spatio_perception.scene.segmentation import FIRST_OBJECT, UNKNOWN
from spatio_robot import SO101

from spatio_sim.datasets.training_data import MIN_VISIBLE, stream
from spatio_sim.datasets.training_scenes import sample_loads
from spatio_sim.rendering.renderer import Renderer
from spatio_sim.world.catalogue import CONTAINERS, NEW_KIND, SHAPES, Item, sample_item
from spatio_sim.world.layout import Layout, Region, sample_clutter, sample_raised_joints, scatter
from spatio_sim.world.workshop import CAMERA
from spatio_sim.world.world import World

_KINDS = (*SHAPES, NEW_KIND, NEW_KIND)
_TABLE, _EDGE = Region(0.1, 0.3, 1.3), Region(0.3, 0.5, 2.0)
_SCENE_STREAM, _DEPTH_STREAM, _BOX_STREAM = 5, 6, 7  # none of them an episode's
_WARP, _GRAIN = 0.015, 0.004  # shares of the inverse depth: slowly varying, and by the pixel
_BOX_NOISE = 1.0  # pixels, on each side
_MISSED = 0.02


class Owner:
    def __init__(self, seed: int) -> None:
        self._seed = seed

    def _world(self, index: int) -> World:
        rng = stream(self._seed, _SCENE_STREAM, index)
        kinds = [
            *rng.permutation(CONTAINERS)[: rng.integers(3)],
            *(pick(rng, _KINDS) for _ in range(rng.integers(2, 10))),
        ]
        items = scatter(rng, [sample_item(rng, str(kind)) for kind in kinds], _TABLE, gap=0.01)
        items += sample_loads(rng, items, _KINDS)
        joints = SO101.rest if SO101.rest and rng.random() < 0.2 else sample_raised_joints(rng)
        clutter = sample_clutter(rng, int(rng.integers(4)), _EDGE, items)
        return World(
            Layout(tuple(items), joints, CAMERA, int(rng.integers(2**63)), clutter, workshop=True)
        )

    def capture(self, folder: Path, frames: int) -> None:
        @lru_cache(maxsize=1)
        def picture(index: int) -> np.ndarray:
            with closing(self._world(index)) as world:
                return world.photograph()

        capture_frames(folder, frames, picture)

    def teachers(self, _: Footage) -> Teachers:
        return Teachers(
            self._depth, self._boxes, containers=CONTAINERS, settings={"stand-in": self._seed}
        )

    def mask_teachers(self, _: Footage) -> Teachers:
        return Teachers(
            self._depth, masks=self._masks, settings={"stand-in": self._seed, "masks": True}
        )

    def _masks(self, shot: Shot, _: np.ndarray) -> np.ndarray:
        with closing(self._world(shot.number)) as world, closing(Renderer(world.model)) as renderer:
            bodies = np.append(world.model.geom_bodyid, 0)[renderer.segment(world.data, CAMERA)]
        owners = np.full(bodies.shape, UNKNOWN, np.uint8)
        for index in range(len(world.layout.items)):
            owners[bodies == world.model.body(f"item{index}").id] = FIRST_OBJECT + index
        return owners

    def _depth(self, shot: Shot, _: np.ndarray) -> Estimate:
        rng = stream(self._seed, _DEPTH_STREAM, shot.number)
        with closing(self._world(shot.number)) as world:
            inverse = 1 / world.render(CAMERA.resized(320, 240))[1]
        warp = cv2.resize(
            rng.normal(0, _WARP, (3, 4)), inverse.shape[::-1], interpolation=cv2.INTER_CUBIC
        )
        noisy = cv2.GaussianBlur(inverse, (0, 0), 1.0) * (
            1 + warp + rng.normal(0, _GRAIN, inverse.shape)
        )
        return Estimate(
            DepthLabel(
                (rng.lognormal(1, 1) * (noisy - rng.uniform(0, 0.4))).astype(np.float32), "inverse"
            )
        )

    def _boxes(self, shot: Shot, _: np.ndarray) -> list[Box]:
        rng, world, boxes = (
            stream(self._seed, _BOX_STREAM, shot.number),
            self._world(shot.number),
            [],
        )
        for index, item in enumerate(world.layout.items):
            if world.visible_share(index) >= MIN_VISIBLE and rng.random() > _MISSED:
                pixels = CAMERA.project(
                    CAMERA.pose.inverse().apply(world.pose_of(index).apply(_outline(item)))
                )
                corners = (
                    np.array([pixels.min(0), pixels.max(0)])
                    + 0.5
                    + rng.normal(0, _BOX_NOISE, (2, 2))
                )
                boxes.append(Box(item.name, (corners / [CAMERA.width, CAMERA.height]).clip(0, 1)))
        return boxes


def _outline(item: Item) -> np.ndarray:
    """(N, 3) points on an item, in its own frame, that span its silhouette from any side."""
    angles = np.pi / 4 + np.linspace(0, 2 * np.pi, 4 if item.kind == "cube" else 24, endpoint=False)
    tilts = np.linspace(-np.pi / 2, np.pi / 2, 13)
    rings = (
        zip(np.cos(tilts), np.sin(tilts), strict=True)
        if item.kind == "ball"
        else [(0.7 if item.kind in CONTAINERS else 1, -1), (1, 1)]
    )
    return np.array(
        [
            (
                share * item.radius * np.cos(angle),
                share * item.radius * np.sin(angle),
                rise * item.height / 2,
            )
            for share, rise in rings
            for angle in angles
        ]
    )
