"""Boxes from a COCO annotation file."""

from __future__ import annotations

import json
from pathlib import Path, PurePosixPath

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import decode_text, validate

from spatio_perception.data.boxes import Box, split_name
from spatio_perception.data.footage import Shot

MAX_BYTES = 1 << 30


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


class CocoBoxes:
    """A picture that the file does not list has unknown objects, which is not the same as none."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise SpatioError(f"{path} is over {MAX_BYTES >> 30} GB. Split it.")
        try:
            content = validate(_File, json.loads(decode_text(path.read_bytes()).strip("\x1a")))
            self._boxes = _boxes_by_file(content)
        except (ValueError, OverflowError, RecursionError, SpatioError) as error:
            raise SpatioError(f"{path} is not a usable COCO file: {error}") from error
        self._entries: dict[str, list[str]] = {}
        for entry in self._boxes:
            self._entries.setdefault(PurePosixPath(entry).name, []).append(entry)

    def lists(self, name: str) -> str | None:
        """Its entry for a picture: by the path, or else by the file's name if that is unique."""
        if name in self._boxes:
            return name
        alike = self._entries.get(PurePosixPath(name).name, [])
        return alike[0] if len(alike) == 1 else None

    def __call__(self, shot: Shot, image: np.ndarray) -> list[Box] | None:
        entry = self.lists(shot.name)
        return None if entry is None else self._boxes[entry]


def _boxes_by_file(content: _File) -> dict[str, list[Box]]:
    images = {image.id: image for image in content.images}
    names = {category.id: category.name for category in content.categories}
    boxes: dict[str, list[Box]] = {image.file_name: [] for image in content.images}
    for number, annotation in enumerate(content.annotations):
        if annotation.image_id not in images or annotation.category_id not in names:
            raise SpatioError(
                f"annotation {number} names an image or a category that is not listed."
            )
        image, (x, y, width, height) = images[annotation.image_id], annotation.bbox
        corners = (np.array([[x, y], [x + width, y + height]]) / [image.width, image.height]).clip(
            0, 1
        )
        split_name(names[annotation.category_id])
        if (corners[1] > corners[0]).all():
            boxes[image.file_name].append(
                Box(names[annotation.category_id], corners, not annotation.iscrowd)
            )
    return {name.replace("\\", "/"): rows for name, rows in boxes.items()}
