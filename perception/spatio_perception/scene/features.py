"""The arrays that a learned policy can ask a Scene to carry.

=========  ==================  ==============================================================
spatiolm   (cells, channels)   per patch: the heads' skip, the grounding features and log depth
vlm        (cells, channels)   per patch: the frozen encoder's own states, from a middle layer
places     (cells, 3)          where each patch is; it comes with either of those
words      (channels,)         the frozen language model's mean states over the instruction
open       (1,)                1 if the model takes any name. Asking keeps the default weights.
=========  ==================  ==============================================================
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
from spatio_robot import Camera, SpatioError

CELL_FEATURES = ("spatiolm", "vlm")
OPEN = "open"
FEATURES = (*CELL_FEATURES, "words", OPEN)
_GRASP_HEIGHT = 0.015
_FARTHEST = 1.2
_PICTURE_WIDTH = 0.6


def check_features(names: Collection[str]) -> None:
    for name in names:
        if name not in FEATURES:
            raise SpatioError(f"Unknown features {name!r}. Choose from {', '.join(FEATURES)}.")


def cells_at(cells: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The rows of a square grid's (cells, channels) under (N, 2) points, from 0 to 1 across it."""
    side = round(len(cells) ** 0.5)
    return cells[np.clip(points * side, 0, side - 1).astype(int) @ [1, side]]


def cell_places(cells: int, camera: Camera) -> np.ndarray:
    """Metres in the base frame, just above the table. With no pose, on a 0.6 m picture."""
    side = round(cells**0.5)
    across = (np.arange(side) + 0.5) / side
    grid = np.stack(np.meshgrid(across, across), axis=-1).reshape(-1, 2)
    if (pose := camera.base_from_camera) is None:
        return np.column_stack([(grid - 0.5) * _PICTURE_WIDTH, np.zeros(cells)]).astype(np.float32)
    rays = camera.rays(grid * [camera.width, camera.height] - 0.5) @ pose.rotation.T
    drop = pose.translation[2] - camera.table_height - _GRASP_HEIGHT
    depth = drop / np.maximum(-rays[:, 2:], abs(drop) / _FARTHEST + 1e-6)
    return (pose.translation + depth * rays).astype(np.float32)
