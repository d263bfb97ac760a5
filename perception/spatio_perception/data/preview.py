"""A sheet of a set's labels, to look at before training on them."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from spatio_perception.data.dataset import Dataset
from spatio_perception.data.labels import DepthLabel
from spatio_perception.io.images import save_image
from spatio_perception.io.overlay import draw_depth, font
from spatio_perception.scene.segmentation import FIRST_OBJECT, UNKNOWN

TILE = (400, 300)
_FRAMES = 4


def depth_tile(depth: DepthLabel | None) -> np.ndarray:
    if depth is None:
        return np.zeros((*TILE[::-1], 3), np.uint8)
    values = depth.values
    if depth.kind == "inverse":
        values = 1 / (values - np.nanmin(values) + 1)
    return cv2.resize(draw_depth(values), TILE)


def write_preview(dataset: Dataset, path: Path) -> None:
    """Save a sheet of sample frames, with objects ringed or tinted and the depth below each."""
    columns = []
    for index in np.unique(np.linspace(0, dataset.manifest.frames - 1, _FRAMES, dtype=int)):
        labels, picture = dataset.labels(index), Image.fromarray(dataset.image(index)).resize(TILE)
        if labels.masks:
            owners = cv2.resize(labels.masks.owners, TILE, interpolation=cv2.INTER_NEAREST_EXACT)
            tints = np.random.default_rng(0).integers(256, size=(256, 3), dtype=np.uint8)[
                owners.astype(int)
            ]
            is_object = (owners >= FIRST_OBJECT) & (owners != UNKNOWN)
            picture.paste(
                Image.fromarray(tints), mask=Image.fromarray(150 * is_object.astype(np.uint8))
            )
        draw, objects = ImageDraw.Draw(picture), labels.objects
        for row in np.flatnonzero(objects.visible).tolist() if objects else ():
            assert objects is not None
            (u, v), radius = objects.centre[row] * TILE, objects.extent[row, 0] * TILE[0] / 2
            draw.ellipse([u - radius, v - radius, u + radius, v + radius], outline="white")
            name = f"{objects.colour[row]} {objects.kind[row]}".strip()
            draw.text(
                (u, v - radius),
                name,
                "white",
                font(12),
                anchor="md",
                stroke_width=2,
                stroke_fill="black",
            )
        columns.append(np.vstack([np.array(picture), depth_tile(labels.depth)]))
    save_image(path, np.hstack(columns))
