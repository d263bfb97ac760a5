"""Opening whatever a user has as footage: images, a video, a LeRobot data set or a ROS 2 bag."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from spatio_robot import Camera, SpatioError
from spatio_robot.utils.progress import warn

from spatio_perception.data.conversations import open_conversations
from spatio_perception.data.footage import Choice, Footage, Shot, file_identity
from spatio_perception.io.images import load_image
from spatio_perception.io.video import Video

_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".heic", ".heif"}
_OTHER_PICTURES = {
    ".avif",
    ".gif",
    ".jxl",
    ".dng",
    ".arw",
    ".cr2",
    ".cr3",
    ".nef",
    ".orf",
    ".raf",
    ".rw2",
}
_DECODED_AT_ONCE = 8


def open_footage(path: Path, choice: Choice, camera: Camera | None = None) -> Footage:
    """Open any supported source as footage. ``camera`` replaces any calibration in the source."""
    footage = _open(path, choice, camera)
    if not footage.total:
        raise SpatioError(f"{path} holds no pictures.")
    identity = f"{footage.identity} {choice}"
    return replace(footage, identity=identity, camera=camera or footage.camera)


def _open(path: Path, choice: Choice, camera: Camera | None) -> Footage:
    suffix = path.suffix.lower()
    if not path.exists():
        raise SpatioError(f"There is nothing at {path}.")
    if (path / "metadata.yaml").is_file() or suffix in (".mcap", ".db3"):
        from spatio_perception.data.bag import open_bag

        return open_bag(path, choice, camera)
    if (path / "meta" / "info.json").is_file():
        from spatio_perception.data.lerobot_set import open_lerobot

        return open_lerobot(path, choice)
    if choice.stream or choice.depth_stream:
        raise SpatioError(
            f"{path} has only one stream. --stream is for bags and LeRobot data sets."
        )
    if path.is_dir():
        return _open_images(path, choice)
    if suffix == ".npz":
        from spatio_perception.data.depth_teachers import DepthExport

        export = DepthExport(path)
        return choice.of(
            file_identity([path]), export.frames, lambda number: Shot(partial(export.image, number))
        )
    return (
        open_conversations(path)
        if suffix in (".jsonl", ".json", ".ndjson")
        else _open_video(path, choice)
    )


def _open_images(folder: Path, choice: Choice) -> Footage:
    """Open a folder of pictures in natural order, so that 2 comes before 10.

    Hidden files, such as macOS leaves, are skipped.
    """

    def order(name: str) -> list[str]:
        return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    found = (path.relative_to(folder) for path in folder.rglob("*"))
    shown = [path for path in found if not any(part.startswith(".") for part in path.parts)]
    names = sorted(
        (path.as_posix() for path in shown if path.suffix.lower() in _IMAGE_SUFFIXES), key=order
    )
    if unread := sorted(path for path in shown if path.suffix.lower() in _OTHER_PICTURES):
        warn(
            f"{len(unread)} pictures, such as {unread[0]}, are left out. Convert them to JPEG or PNG."
        )
    footage = choice.of(
        file_identity((folder / name for name in names), whole=False),
        len(names),
        lambda number: Shot(partial(load_image, folder / names[number]), names[number]),
    )
    return replace(footage, names=names)


def _open_video(path: Path, choice: Choice) -> Footage:
    video = Video(path)
    numbers = choice.numbers(len(video))

    @lru_cache(maxsize=1)
    def decoded(start: int) -> list[np.ndarray]:
        return list(video.read(numbers[start : start + _DECODED_AT_ONCE]).images)

    def image(place: int) -> np.ndarray:
        return decoded(place - place % _DECODED_AT_ONCE)[place % _DECODED_AT_ONCE]

    def shots() -> Iterator[Shot]:
        return (Shot(partial(image, place), number=number) for place, number in enumerate(numbers))

    return Footage(file_identity([path], whole=False), shots, len(numbers), len(video))
