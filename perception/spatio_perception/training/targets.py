"""From a frame's labels to what the heads should output."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from spatio_perception.model.dpt import lens_of
from spatio_perception.model.instances import LARGE_WIDTH, SLOTS, TYPICAL_EXTENT
from spatio_perception.training.dataset import FrameLabels

_MIN_VISIBLE = 0.25
_REACH = np.array([0.9, 1.5])  # cells from a centre that count as on it, per slot
_MARGIN = 0.35  # cells beyond that which count as neither on nor off
IGNORED, EMPTY = -2, -1
PER_OBJECT = ("centre", "log_extent", "log_lift", "heading", "kind", "colour")


def object_targets(labels: FrameLabels) -> dict[str, np.ndarray]:
    """A row per object, with ``centre`` from 0 to 1 and ``log_extent`` in image widths."""
    camera, objects = labels.camera, labels.objects
    optical = camera.pose.inverse().apply(objects.position)
    sight = objects.position - camera.pose.translation
    heading = 4 * (objects.yaw - np.arctan2(sight[:, 1], sight[:, 0]))
    return {
        "centre": (camera.project(optical) + 0.5) / [camera.width, camera.height],
        "log_extent": np.log(objects.size * lens_of(camera)[1] / optical[:, 2:].clip(min=0.01)),
        "log_lift": np.log1p((objects.position[:, 2] / objects.size[:, 1] - 0.5).clip(min=0)),
        "heading": np.nan_to_num(np.stack([np.cos(heading), np.sin(heading)], axis=1)),
        "kind": objects.kind,
        "colour": objects.colour,
        "slot": (objects.size[:, 0] > LARGE_WIDTH).astype(int),
        "visible": objects.visible >= _MIN_VISIBLE,
    }


def frame_targets(labels: FrameLabels, cells: int) -> dict[str, np.ndarray]:
    """``owner`` is (SLOTS, cells, cells): an object's row in the other arrays, EMPTY or IGNORED."""
    objects = object_targets(labels)
    slot, visible = objects.pop("slot"), objects.pop("visible")
    objects["centre"] *= cells
    objects["log_extent"] -= np.log(TYPICAL_EXTENT)[slot, None]
    aspect, focal = lens_of(labels.camera)
    return {
        "depth": cv2.resize(labels.depth, (2 * cells, 2 * cells), interpolation=cv2.INTER_AREA),
        "aspect": np.array(aspect),
        "focal": np.array(focal),
        "owner": _owners(objects["centre"], slot, visible, cells),
        **objects,
    }


def _owners(centre: np.ndarray, slot: np.ndarray, visible: np.ndarray, cells: int) -> np.ndarray:
    grid = np.stack(np.meshgrid(np.arange(cells), np.arange(cells)), axis=-1) + 0.5
    distance = np.linalg.norm(grid - centre[:, None, None], axis=-1)
    owner = np.full((SLOTS, cells, cells), EMPTY, np.int16)
    for layer, reach in enumerate(_REACH):
        owner[layer][(distance[slot == layer] < reach + _MARGIN).any(axis=0)] = IGNORED
        rows = np.flatnonzero((slot == layer) & visible)
        if len(rows):
            near = distance[rows].min(axis=0) < reach
            owner[layer][near] = rows[distance[rows].argmin(axis=0)][near]
    return owner


def collate(frames: Sequence[dict[str, np.ndarray]], device: torch.device) -> dict[str, Tensor]:
    """Stack the frames' maps, and join their objects into one list that ``owner`` indexes."""
    batch = {
        name: (np.concatenate if name in PER_OBJECT else np.stack)(
            [frame[name] for frame in frames]
        )
        for name in frames[0]
    }
    first_row = np.cumsum([0] + [len(frame["kind"]) for frame in frames[:-1]])
    batch["owner"] = batch["owner"] + (batch["owner"] >= 0) * first_row[:, None, None, None]
    return to_tensors(batch, device)


def to_tensors(arrays: dict[str, np.ndarray], device: torch.device) -> dict[str, Tensor]:
    return {
        name: torch.as_tensor(
            array, dtype=torch.float32 if array.dtype.kind == "f" else torch.long, device=device
        )
        for name, array in arrays.items()
    }
