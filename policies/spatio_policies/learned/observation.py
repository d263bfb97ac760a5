"""What an action head gets of one picture and the instruction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from spatio_perception import Scene
from spatio_perception.scene.features import CELL_FEATURES
from spatio_perception.scene.world import BASE_FRAME
from torch import Tensor

# The columns of a row of ``things``. YAW is the cosine and sine of 4 times the yaw.
NAMED, FOUND, POSITION, SIZE, HOLLOW, YAW = 0, 1, slice(2, 5), slice(5, 7), 7, slice(8, 10)
# Only an open-vocabulary head gets these. AXIS is of twice the yaw, and is 0 for a square thing.
LENGTH, AXIS = 10, slice(11, 13)
WITH_THINGS = ("spatiolm", "positions")  # the variants that are given the named things


def thing_width(open_vocabulary: bool) -> int:
    return AXIS.stop if open_vocabulary else YAW.stop


class Observation(NamedTuple):
    """Each has a leading batch axis."""

    cells: Tensor  # (cells, channels)
    places: Tensor  # (cells, 3)
    things: Tensor  # (2, columns) the instruction's object and its destination
    words: Tensor  # (channels,)


def scene_arrays(scene: Scene) -> dict[str, Tensor]:
    """The scene's features, and its ``things``."""
    things = np.zeros((2, AXIS.stop), np.float32)
    phrases = (scene.intent.object, scene.intent.destination) if scene.intent else (None, None)
    for row, phrase in zip(things, phrases, strict=True):
        thing = scene.best(phrase) if phrase else None
        row[NAMED] = phrase is not None
        if thing:
            row[FOUND], row[POSITION], row[HOLLOW] = 1, thing.position, thing.hollow
            row[SIZE], row[LENGTH] = (thing.width, thing.height), thing.length
            if not thing.round and scene.frame == BASE_FRAME:
                row[YAW] = np.cos(4 * thing.yaw), np.sin(4 * thing.yaw)
                elongation = np.tanh(2 * (thing.length / thing.width - 1))
                row[AXIS] = elongation * np.cos(2 * thing.yaw), elongation * np.sin(2 * thing.yaw)
    arrays = {**scene.features, "things": things}
    return {name: torch.tensor(array) for name, array in arrays.items()}


def stack_glimpses(
    frames: Sequence[Mapping[str, Tensor]], features: str, open_vocabulary: bool = False
) -> Observation:
    """Stack what a variant may see of some ``scene_arrays``. "vlm" and "none" get no grounded things."""

    def stacked(name: str) -> Tensor:
        # Widened as it is copied, since a second pass over it would be much of a training step.
        rows = frames[0][name].new_empty(len(frames), *frames[0][name].shape, dtype=torch.float32)
        for row, frame in zip(rows, frames, strict=True):
            row.copy_(frame[name])
        return rows

    columns = thing_width(open_vocabulary)
    things = torch.stack([frame["things"][:, :columns].float() for frame in frames])
    words, things = stacked("words"), things * (features in WITH_THINGS)
    if features not in CELL_FEATURES:
        return Observation(words[:, :0, None], words[:, :0, None], things, words)
    return Observation(stacked(features), stacked("places"), things, words)
