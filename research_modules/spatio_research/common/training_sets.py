"""A training set as a data tool reads it: what the model makes of each frame."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from spatio_perception import Perceiver
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.labels import FrameLabels
from spatio_perception.detection.tabletop.placement import FOUND
from spatio_perception.geometry.boxes import areas
from spatio_perception.geometry.cloud import heights_above_table
from spatio_perception.geometry.plane import Plane
from spatio_perception.model.open import OpenModel
from spatio_perception.model.streaming.memory import own_modes
from spatio_perception.scene.segmentation import FIRST_OBJECT
from spatio_perception.training.sampling import FrameWeights, set_identity
from spatio_robot import Camera
from spatio_robot.utils.progress import track
from torch import Tensor

from spatio_research.common.dense_pass import dense_pass, found_boxes

DATA = Path("runs/data")
_FEWEST_PIXELS = 100  # of an object's mask, for it to be measured
_LOWEST = 0.002  # metres


class Glance(NamedTuple):
    """``grids`` has "vlm", and "geometry" for an open-vocabulary model or else "spatiolm"."""

    grids: dict[str, np.ndarray]  # each (h, w, C) features over the whole picture
    boxes: np.ndarray  # (N, 4) of what the model finds, from 0 to 1 across the picture


class Shapes(NamedTuple):
    """A row for each of a frame's labelled objects that is in sight."""

    boxes: np.ndarray  # (N, 4) from 0 to 1 across the picture
    widths: np.ndarray  # (N,) metres of table that a square as large as its box would span
    heights: np.ndarray  # (N,) metres from the table to its top
    forms: list[str]


@own_modes()
def glance(model: Any, image: np.ndarray, camera: Camera | None) -> Glance:
    """Run a model of either kind on an undistorted (H, W, 3) uint8 picture."""

    def grid(cells: Tensor, rows: int) -> np.ndarray:
        return cells.unflatten(0, (rows, -1)).float().cpu().numpy()

    if not isinstance(model, OpenModel):
        sight = model.look(image, camera)
        centres = [found.centre for found in sight.instances if found.presence >= FOUND]
        grids = {name: grid(own, math.isqrt(len(own))) for name, own in sight.cells.items()}
        return Glance(grids, np.tile(np.reshape(centres, (-1, 2)), 2))
    seen, (shown, shown_to_dino) = dense_pass(model, image, camera), model.input_shapes(image)
    patches, geometry = seen.states.encoders
    geometry = (geometry - model.geometry_mean) / model.geometry_scale
    grids = {
        "vlm": grid(model.standardise(patches)[-1], shown[0] // model.backbone.patch_size),
        "geometry": grid(geometry[-1], shown_to_dino[0] // model.geometry_encoder.patch_size),
    }
    return Glance(grids, found_boxes(seen.head()) / (2 * image.shape[1::-1]))


def glances(perceiver: Perceiver, dataset: Dataset) -> Iterator[tuple[Glance, FrameLabels]]:
    for frame in track(range(dataset.manifest.frames), "Looking at the frames"):
        labels = dataset.labels(frame)
        yield glance(perceiver.model, dataset.image(frame), labels.camera), labels


def features_under(grid: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return the (N, C) means of an (h, w, C) grid's cells under (N, 4) boxes, from 0 to 1 across it."""
    sides = np.tile(grid.shape[1::-1], 2)
    means = [
        grid[top : bottom + 1, left : right + 1].mean((0, 1))
        for left, top, right, bottom in (boxes * sides).clip(0, sides - 1).astype(int)
    ]
    return np.reshape(means, (-1, grid.shape[2]))


def shapes_of(labels: FrameLabels) -> Shapes:
    """Measure a frame's objects. There are none without masks, metric depth and the table's plane."""
    masks, depth, camera = labels.masks, labels.depth, labels.camera
    plane = camera and Plane.of(camera)
    if not (masks and camera and plane and depth and depth.kind == "metric"):
        return Shapes(np.empty((0, 4)), np.empty(0), np.empty(0), [])
    size = masks.owners.shape[::-1]
    camera = camera.resized(*size)
    relief = heights_above_table(
        cv2.resize(depth.values, size, interpolation=cv2.INTER_NEAREST_EXACT), camera
    )
    owners = np.where(np.isfinite(relief), masks.owners, 0)
    pixels = [relief[owners == FIRST_OBJECT + row] for row in range(len(masks.boxes))]
    rows = [row for row, own in enumerate(pixels) if len(own) >= _FEWEST_PIXELS]
    boxes = masks.visible_boxes()[rows]
    distances = plane.depth_along(camera.rays((boxes[:, :2] + boxes[:, 2:]) / 2))
    return Shapes(
        boxes / (2 * size),
        np.sqrt(areas(boxes)) * distances / camera.fx,
        np.array([np.quantile(pixels[row], 0.9) for row in rows]).clip(min=_LOWEST),
        [masks.forms[row] for row in rows],
    )


def frame_means(owners: np.ndarray, weights: np.ndarray, frames: int = 0) -> np.ndarray:
    """Return each frame's weight: the mean of the samples that it owns, or 1 if it has none."""
    counts, sums = (
        np.bincount(owners, minlength=frames),
        np.bincount(owners, weights / weights.mean(), frames),
    )
    return np.where(counts > 0, sums / counts.clip(min=1), 1)


def weigh_frames(
    dataset: Dataset, owners: np.ndarray, weights: np.ndarray, **notes: object
) -> FrameWeights:
    """Return the file's content, from each sample's (N,) frame and (N,) weight."""
    means = frame_means(owners, weights, dataset.manifest.frames)
    return FrameWeights(data=set_identity(dataset), weights=means.round(5).tolist(), notes=notes)
