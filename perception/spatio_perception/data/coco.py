"""Boxes from a COCO annotation file."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat
from spatio_robot import SpatioError
from spatio_robot.utils.progress import warn
from spatio_robot.utils.settings_file import decode_text, validate

from spatio_perception.data.boxes import Box, split_name
from spatio_perception.data.footage import Shot

MAX_BYTES = 1 << 30
_SAME_SHAPE = 0.02  # A copy that was scaled keeps its boxes.


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int = Field(gt=0)
    height: int = Field(gt=0)


class _Category(BaseModel):
    id: int | str
    name: str


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


class _Entry(NamedTuple):
    image: _Image
    boxes: list[Box]


class CocoBoxes:
    """Gives each picture's boxes from a COCO file.

    A picture that the file does not list has unknown objects, which is not the same as none.
    ``pictures`` are the paths of all of a folder's pictures, relative to that folder.
    """

    def __init__(self, path: Path, pictures: Sequence[str] = ()) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise SpatioError(f"{path} is over {MAX_BYTES >> 30} GB. Split it.")
        try:
            content = validate(_File, json.loads(decode_text(path.read_bytes()).strip("\x1a")))
            entries = _entries_by_file(content)
        except (ValueError, OverflowError, RecursionError, SpatioError) as error:
            raise SpatioError(f"{path} is not a usable COCO file: {error}") from error
        self._path = path
        self._entries = {name: entries[own] for name, own in _pairs(pictures, entries).items()}

    def lists(self, name: str) -> bool:
        return name in self._entries

    def __call__(self, shot: Shot, image: np.ndarray) -> list[Box] | None:
        if (entry := self._entries.get(shot.name)) is None:
            return None
        (height, width), listed = image.shape[:2], entry.image
        if abs(listed.width * height / (listed.height * width) - 1) > _SAME_SHAPE:
            raise SpatioError(
                f"{self._path} says that {shot.name} is {listed.width}x{listed.height}, and upright "
                f"it is {width}x{height}. Draw the boxes on the picture as a viewer shows it."
            )
        return entry.boxes


def _pairs(pictures: Sequence[str], entries: Collection[str]) -> dict[str, str]:
    """Map each picture's path to its file name in the COCO file.

    They match if they are equal, or if one ends in the other and neither has a second match.
    """

    def endings(name: str) -> list[str]:
        parts = name.split("/")
        return ["/".join(parts[start:]) for start in range(len(parts))]

    own = set(pictures)
    pairs = {(name, end) for name in own for end in endings(name) if end in entries}
    pairs |= {(end, name) for name in entries for end in endings(name) if end in own}
    exact = own.intersection(entries)
    loose = [pair for pair in pairs if exact.isdisjoint(pair)]
    uses = Counter(part for pair in loose for part in enumerate(pair))
    sure = {name: entry for name, entry in loose if uses[0, name] == uses[1, entry] == 1}
    return sure | {name: name for name in exact}


def _entries_by_file(content: _File) -> dict[str, _Entry]:
    entries = {image.id: _Entry(image, []) for image in content.images}
    names, empty = {category.id: category.name for category in content.categories}, []
    if 0 < max((max(one.bbox) for one in content.annotations), default=0) <= 1:
        raise SpatioError(
            "every bbox runs from 0 to 1. Give left, top, width and height in pixels."
        )
    for number, annotation in enumerate(content.annotations):
        if annotation.image_id not in entries or annotation.category_id not in names:
            raise SpatioError(
                f"annotation {number} names an image or a category that is not listed."
            )
        (image, boxes), (x, y, width, height) = entries[annotation.image_id], annotation.bbox
        corners = np.array([[x, y], [x + width, y + height]]) / [image.width, image.height]
        corners, name = corners.clip(0, 1), names[annotation.category_id]
        split_name(name)
        if (corners[1] > corners[0]).all():
            boxes.append(Box(name, corners, not annotation.iscrowd))
        else:
            empty.append(number)
    if empty:
        warn(
            f"{len(empty)} COCO boxes cover no pixel, and are left out. The first is annotation {empty[0]}."
        )
    by_file: dict[str, _Entry] = {}
    for entry in entries.values():
        name = entry.image.file_name.replace("\\", "/").removeprefix("./")
        if by_file.setdefault(name, entry) is not entry:
            by_file[name].boxes.extend(entry.boxes)
    return by_file
