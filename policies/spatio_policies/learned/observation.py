"""What an action head gets of one picture and the instruction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from spatio_perception import Scene
from spatio_perception.scene.world import BASE_FRAME
from torch import Tensor

# The columns of a row of ``things``. The last two are the cosine and sine of 4 times the yaw.
NAMED, FOUND, POSITION, SIZE, HOLLOW, YAW = 0, 1, slice(2, 5), slice(5, 7), 7, slice(8, 10)
THING_WIDTH = 10


class Observation(NamedTuple):
    """Each has a leading batch axis."""

    cells: Tensor  # (cells, channels)
    places: Tensor  # (cells, 3)
    things: Tensor  # (2, THING_WIDTH) the instruction's object and its destination
    words: Tensor  # (channels,)


def scene_arrays(scene: Scene) -> dict[str, Tensor]:
    """The scene's features, and its ``things``."""
    things = np.zeros((2, THING_WIDTH), np.float32)
    phrases = (scene.intent.object, scene.intent.destination) if scene.intent else (None, None)
    for row, phrase in zip(things, phrases, strict=True):
        thing = scene.best(phrase) if phrase else None
        row[NAMED] = phrase is not None
        if thing:
            row[FOUND], row[POSITION], row[HOLLOW] = 1, thing.position, thing.hollow
            row[SIZE] = thing.width, thing.height
            if thing.kind == "cube" and scene.frame == BASE_FRAME:
                row[YAW] = np.cos(4 * thing.yaw), np.sin(4 * thing.yaw)
    arrays = {**scene.features, "things": things}
    return {name: torch.tensor(array) for name, array in arrays.items()}


def stack_glimpses(frames: Sequence[Mapping[str, Tensor]], features: str) -> Observation:
    """Of ``scene_arrays``, only what a variant may see: grounded things are SpatioLM's alone."""

    def stacked(name: str) -> Tensor:
        # Widened as it is copied, since a second pass over it would be much of a training step.
        rows = frames[0][name].new_empty(len(frames), *frames[0][name].shape, dtype=torch.float32)
        for row, frame in zip(rows, frames, strict=True):
            row.copy_(frame[name])
        return rows

    words, things = stacked("words"), stacked("things") * (features == "spatiolm")
    if features == "none":
        return Observation(words[:, :0, None], words[:, :0, None], things, words)
    return Observation(stacked(features), stacked("places"), things, words)
