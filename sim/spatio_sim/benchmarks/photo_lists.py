"""A list of labelled photographs, as JSON Lines. Its paths are relative to the list."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel
from spatio_perception.data.footage import file_identity
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import text_lines, validate

MAX_PHOTOS, _LONGEST_LINE = 100_000, 1_000_000


class LabelledObject(BaseModel):
    phrase: str | None = None
    box: tuple[int, int, int, int]  # left, top, right and bottom, in pixels


class Photo(BaseModel):
    image: Path
    objects: list[LabelledObject] = []
    absent: list[str] = []  # phrases for things that are not there
    camera: Path | None = None
    depth: Path | None = None  # a sensor's


def read_photos(path: Path) -> list[Photo]:
    photos: list[Photo] = []
    for number, line in enumerate(text_lines(path, _LONGEST_LINE), 1):
        if not line.strip("\x1a \t\r\n"):
            continue
        try:
            photo = validate(Photo, json.loads(line))
            files = {key: path.parent / name for key, name in photo if isinstance(name, Path)}
            if missing := [file for file in files.values() if not file.is_file()]:
                raise SpatioError(f"there is no file {missing[0]}.")
            if len(photos) == MAX_PHOTOS:
                raise SpatioError(f"a list holds at most {MAX_PHOTOS:,} photographs.")
        except (ValueError, RecursionError, SpatioError) as error:
            raise SpatioError(f"{path}, line {number}: {error}") from error
        photos.append(photo.model_copy(update=files))
    if not photos:
        raise SpatioError(f"{path} lists no photographs.")
    return photos


def identity_of(photos: Sequence[Photo]) -> str:
    """Return a digest of their files and their labels, so that a corrected list is scored afresh."""
    files = [path for one in photos for path in (one.image, one.depth, one.camera) if path]
    labels = [(one.objects, one.absent) for one in photos]
    return hashlib.sha256(repr([file_identity(files), labels]).encode()).hexdigest()[:16]
