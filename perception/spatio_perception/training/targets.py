"""From a frame's labels to what the heads should output. What is not known is NaN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

import cv2
import numpy as np
import torch
from spatio_robot import Pose
from torch import Tensor

from spatio_perception.data.labels import DepthKind, FrameLabels, ObjectLabels
from spatio_perception.detection.tabletop.instances import SLOTS, TYPICAL_EXTENT
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.heads.dpt import lens_of

_REACH = np.array([0.9, 1.5])  # cells from a centre that count as on it, per slot
_MARGIN = 0.35  # cells beyond that which count as neither on nor off
IGNORED, EMPTY = -2, -1
NO_CLASS = -100  # as cross_entropy ignores it
PER_OBJECT = ("centre", "log_extent", "log_lift", "heading", "kind", "colour")
DEPTH_KINDS = get_args(DepthKind)
_NO_OBJECTS = ObjectLabels(
    [], [], *(np.empty((0, *shape)) for shape in ([2], [2], [], [2])), *np.empty((2, 0), bool)
)


def object_targets(objects: ObjectLabels, config: ModelConfig) -> dict[str, np.ndarray]:
    """A row per object, with ``centre`` from 0 to 1 and ``log_extent`` in image widths."""

    def indices(names: Sequence[str], known: tuple[str, ...]) -> np.ndarray:
        return np.array([known.index(name) if name in known else NO_CLASS for name in names], int)

    return {
        "centre": objects.centre,
        "log_extent": np.log(objects.extent),
        "log_lift": np.log1p(objects.lift),
        "heading": objects.heading,
        "kind": indices(objects.kind, config.kinds),
        "colour": indices(objects.colour, config.colours),
        "slot": objects.large.astype(int),
        "visible": objects.visible,
    }


def frame_targets(
    labels: FrameLabels, config: ModelConfig, cells: int, first: FrameLabels | None = None
) -> dict[str, np.ndarray]:
    """``first`` is the sample's first frame, if this is a later one.

    ``owner`` is (SLOTS, cells, cells): an object's row in the other arrays, EMPTY or IGNORED.
    """
    objects = object_targets(labels.objects or _NO_OBJECTS, config)
    slot, visible = objects.pop("slot"), objects.pop("visible")
    objects["centre"] = objects["centre"] * cells
    objects["log_extent"] -= np.log(TYPICAL_EXTENT)[slot, None]
    owner = _owners(objects["centre"], slot, visible, cells)
    aspect, focal = lens_of(labels.camera) if labels.camera else (labels.aspect, np.nan)
    depth, size = labels.depth, (2 * cells, 2 * cells)
    trust = (
        None
        if depth is None or depth.confidence is None
        else np.log(depth.confidence.clip(min=1.001))
    )
    return {
        "depth": _shrink(depth.values, size) if depth else np.full(size, np.nan, np.float32),
        "depth_kind": np.array(DEPTH_KINDS.index(depth.kind) if depth else 0),
        "trust": np.ones(size, np.float32)
        if trust is None
        else np.nan_to_num(_shrink(trust, size)),
        "rays": _rays(labels, first, cells),
        "aspect": np.array(aspect),
        "focal": np.array(focal),
        "owner": owner if labels.objects else np.full_like(owner, IGNORED),
        **objects,
    }


def _shrink(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The mean of what is known in each cell, where most of it is."""
    known = np.isfinite(values)
    sums, share = (
        cv2.resize(layer.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        for layer in (np.where(known, values, 0), known)
    )
    return np.where(share > 0.5, sums / share.clip(min=0.5), np.nan)


def _rays(labels: FrameLabels, first: FrameLabels | None, cells: int) -> np.ndarray:
    """(6, cells, cells) directions and origins, in the first frame's axes."""
    rays = np.full((cells, cells, 6), np.nan, np.float32)
    pose = Pose(np.eye(3), np.zeros(3)) if first is None else _relative_pose(first, labels)
    if labels.camera and pose:
        rays[..., :3] = labels.camera.resized(cells, cells).ray_grid() @ pose.rotation.T
        if not pose.translation.any() or (labels.depth and labels.depth.kind == "metric"):
            rays[..., 3:] = pose.translation
    return rays.transpose(2, 0, 1)


def _relative_pose(first: FrameLabels, later: FrameLabels) -> Pose | None:
    start, end = (
        labels.world_from_camera or (labels.camera.base_from_camera if labels.camera else None)
        for labels in (first, later)
    )
    return start.inverse() @ end if start and end else None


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
