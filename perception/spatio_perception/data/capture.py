"""Taking pictures of a table while someone rearranges it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from spatio_robot.utils.progress import track

from spatio_perception.io.images import load_image, save_image

_THUMBNAIL = (96, 72)
_DIFFERENT = 16  # grey levels, in a thumbnail where a sensor's noise has been averaged away
_STILL, _REARRANGED = 2, 12  # thumbnail pixels. A 3 cm object that is moved changes about 40.


def _changed(first: np.ndarray, second: np.ndarray) -> int:
    a, b = (
        cv2.resize(image, _THUMBNAIL, interpolation=cv2.INTER_AREA) for image in (first, second)
    )
    return int((cv2.absdiff(a, b).max(axis=2) > _DIFFERENT).sum())


def _path(folder: Path, index: int) -> Path:
    return folder / f"{index:04d}.png"


def is_captured(folder: Path, count: int) -> bool:
    return all(_path(folder, index).exists() for index in range(count))


def capture_frames(
    folder: Path,
    count: int,
    picture: Callable[[int], np.ndarray],
    on_kept: Callable[[int], None] | None = None,
) -> None:
    """Keep a frame each time the scene has changed and come to rest. Run again, it resumes.

    ``picture`` is told the number of the frame that is wanted, and should wait a moment first.
    """
    kept = None
    for index in range(count) if on_kept else track(range(count), "Capturing"):
        path = _path(folder, index)
        if path.exists():
            kept = load_image(path)
            continue
        before, image = picture(index), picture(index)
        while _changed(before, image) > _STILL or (
            kept is not None and _changed(kept, image) < _REARRANGED
        ):
            before, image = image, picture(index)
        save_image(path, kept := image)
        if on_kept:
            on_kept(index + 1)
