"""Frames to label, whatever they come from."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from spatio_robot import Camera, SpatioError

from spatio_perception.data.dataset import Exchange

_BLOCK = 1 << 16


@dataclass(frozen=True)
class Shot:
    """One frame of footage.

    Nothing is decoded until it is asked for, so a resumed job passes over finished frames.
    """

    image: Callable[[], np.ndarray]  # (H, W, 3) uint8 RGB, as taken
    name: str = ""  # its file's, within its folder
    number: int = 0  # its place in the source, before any frames were left out
    sensor: Callable[[], np.ndarray] | None = None  # metres, registered to the image


@dataclass(frozen=True)
class Footage:
    identity: str  # tells it from other footage, wherever it is moved to
    shots: Callable[[], Iterator[Shot]]
    count: int  # of its shots
    total: int  # of the source's frames
    camera: Camera | None = None  # if the source holds a calibration
    exchanges: Callable[[], Iterable[Exchange]] | None = None
    names: Sequence[str] = ()  # of all of a folder's pictures, whether they are taken or not


@dataclass(frozen=True)
class Choice:
    """Which of a source's frames to take."""

    frames: int  # at most so many, evenly spaced
    stream: str | None = None  # a topic or a feature, where there are several
    depth_stream: str | None = None

    def numbers(self, total: int) -> list[int]:
        return np.linspace(0, total - 1, min(total, self.frames)).round().astype(int).tolist()

    def of(self, identity: str, total: int, shot: Callable[[int], Shot]) -> Footage:
        """Return the chosen frames as footage, from a source that ``shot`` reads in any order."""
        numbers = self.numbers(total)
        return Footage(
            identity,
            lambda: (replace(shot(number), number=number) for number in numbers),
            len(numbers),
            total,
        )


def choose_stream(asked: str | None, streams: Sequence[str], flag: str) -> str:
    if asked in streams or (asked is None and len(streams) == 1):
        return asked or streams[0]
    raise SpatioError(
        f"Choose a {flag} from: {', '.join(streams)}."
        if streams
        else f"The source has nothing to serve as {flag}."
    )


def file_identity(paths: Iterable[Path], whole: bool = True) -> str:
    """Return a hash of the files, or without ``whole`` of only their sizes and first blocks."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(str(path.stat().st_size).encode())
        with path.open("rb") as file:
            while block := file.read(_BLOCK):
                digest.update(block)
                if not whole:
                    break
    return digest.hexdigest()[:16]
