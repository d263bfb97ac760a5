"""From named boxes in a picture to the labels of upright objects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from spatio_robot import Camera, SpatioError

from spatio_perception.data.labels import LARGE_WIDTH, DepthLabel, ObjectLabels
from spatio_perception.geometry.cloud import heights_above_table
from spatio_perception.language.text import clean_text

_COLOUR_WORDS = (
    "red",
    "green",
    "blue",
    "yellow",
    "purple",
    "orange",
    "white",
    "black",
    "grey",
    "gray",
    "brown",
    "pink",
)
_LARGE_SHARE = 0.11  # of the image's width, where there is no calibration to measure by
_SLACK = 0.88  # a small thing that is turned, or seen from aside, does not fill its box
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Box:
    name: str
    corners: np.ndarray  # (2, 2) the top left and the bottom right, from 0 to 1 across the image
    visible: bool = True  # if not, nothing is learnt about this place


def split_name(name: str) -> tuple[str, str]:
    """Split a name such as "red mug" into its kind and colour.

    The colour is empty unless the name begins with a basic one.
    """
    if not name.strip("_ \t"):
        raise SpatioError("An object's name is empty.")
    words = clean_text(name.replace("_", " ")).removeprefix("the ").removeprefix("a ")
    first, _, rest = words.partition(" ")
    if len(words) > _LONGEST_NAME or words in ("any", "unknown") or rest in ("any", "unknown"):
        raise SpatioError(
            f'"{words[:_LONGEST_NAME]}" cannot name an object. Use a noun of up to {_LONGEST_NAME} characters.'
        )
    return (rest, first) if rest and first in _COLOUR_WORDS else (words, "")


def undistort_box(box: Box, camera: Camera) -> Box:
    size, ((left, top), (right, bottom)) = np.array([camera.width, camera.height]), box.corners
    x, y = box.corners.mean(0)
    sides = np.array([[left, y], [x, top], [right, y], [x, bottom]]) * size - 0.5
    ideal = (camera.undistort_pixels(sides) + 0.5) / size
    return replace(box, corners=ideal[range(4), [0, 1, 0, 1]].reshape(2, 2))


def label_boxes(
    boxes: Sequence[Box], aspect: float, camera: Camera | None, depth: DepthLabel | None
) -> ObjectLabels:
    """Turn named 2D boxes into object labels.

    Heights are measured if there is metric depth and a calibrated table, and otherwise estimated
    from the boxes.
    """
    corners = np.array([box.corners for box in boxes]).reshape(-1, 2, 2)
    centre, extent = corners.mean(1), np.diff(corners, axis=1)[:, 0] / [1, aspect]
    lift, large = np.full(len(boxes), np.nan), extent[:, 0] > _LARGE_SHARE
    if camera and camera.base_from_camera:
        heights = None
        if depth and depth.kind == "metric":
            heights = heights_above_table(depth.values, camera)
        for row, box in enumerate(corners):
            if solid := _solid(
                centre[row],
                extent[row],
                np.nan if heights is None else _relief(heights, box),
                camera,
            ):
                extent[row], lift[row], large[row] = solid
    names = [split_name(box.name) for box in boxes]
    return ObjectLabels(
        [kind for kind, _ in names],
        [colour for _, colour in names],
        centre,
        extent,
        lift,
        np.full((len(boxes), 2), np.nan),
        large,
        np.array([box.visible for box in boxes], bool),
    )


def _relief(heights: np.ndarray, corners: np.ndarray) -> float:
    """Return the metres by which an object's top stands above the area around its 2D box.

    Taking this difference cancels a teacher's smooth depth errors.
    """

    def within(scale: float) -> np.ndarray:
        scaled = (corners.mean(0) + scale * (corners - corners.mean(0))).clip(0, 1)
        (left, top), (right, bottom) = (scaled * heights.shape[::-1]).round().astype(int)
        patch = heights[top:bottom, left:right]
        return patch[np.isfinite(patch)]

    inside, around = within(1), within(1.7)
    return (
        float(np.percentile(inside, 92) - np.percentile(around, 25)) if len(inside) > 3 else np.nan
    )


def _solid(
    centre: np.ndarray, box: np.ndarray, relief: float, camera: Camera
) -> tuple[np.ndarray, float, bool] | None:
    """Return an object's extent, lift and whether it is large, as in ``ObjectLabels``.

    Return None if the ray through its centre does not meet the table.
    """
    direction = camera.pose.rotation @ camera.rays(centre * [camera.width, camera.height] - 0.5)
    above = (
        camera.pose.translation[2] - camera.table_height - np.nan_to_num(relief).clip(0, 0.1) / 2
    )
    if direction[2] > -0.1 or above <= 0:
        return None
    metres = above / -direction[2] * camera.width / camera.fx  # in an image width, at its distance
    large = bool(_SLACK * box[0] * metres > LARGE_WIDTH)
    width, span = box * metres * (1 if large else _SLACK)
    sine = -direction[2] / np.linalg.norm(direction)
    as_cylinder = (span - width * sine) / max(np.sqrt(1 - sine**2), 0.3)
    tallest = max(as_cylinder, width * (0.4 if large else 1.1))
    height = float(np.clip(relief, 0.08 * width, tallest)) if np.isfinite(relief) else tallest
    stands_on_something = not large and relief > 1.5 * height
    return (
        np.array([width, height]) / metres,
        relief / height - 1 if stands_on_something else 0.0,
        large,
    )
