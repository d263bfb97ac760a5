"""What a question is about: stills, or the frames of a video."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from spatio_robot import Camera, SpatioError

from spatio_perception.io.images import check_rgb
from spatio_perception.io.points import draw_points

MAX_FRAMES = 256


class Point(NamedTuple):
    u: float  # pixels from the left of the upright picture, as it was taken
    v: float  # pixels from its top
    image: int = 0  # which of the pictures it is in


@dataclass(frozen=True, eq=False)
class Visuals:
    """(H, W, 3) uint8 RGB images. They are a video's frames if they have ``times``, in seconds.

    For measuring, each image may have a calibration, and a depth sensor's (h, w) metres.
    """

    images: Sequence[np.ndarray]
    times: Sequence[float] | None = None
    duration: float = 0.0
    cameras: Sequence[Camera] = ()
    depths: Sequence[np.ndarray] = ()
    # ``with_points`` sets these two.
    points: Mapping[str, Point] = field(default_factory=dict)
    unmarked: Sequence[np.ndarray] = ()

    def __post_init__(self) -> None:
        check_count(len(self.images))
        for image in self.images:
            check_rgb(image)
        for name, given in (("calibrations", self.cameras), ("depth images", self.depths)):
            if len(given) not in (0, len(self.images)):
                raise SpatioError(
                    f"The number of {name} is {len(given)}, and of pictures {len(self.images)}. "
                    "Give one for each picture, in the same order."
                )
        for camera, image in zip(self.cameras, self.images, strict=False):
            camera.check_size(image)

    @classmethod
    def as_video(cls, images: Sequence[np.ndarray]) -> Visuals:
        """Stills, taken as frames a second apart."""
        return cls(images, range(len(images)), len(images))

    @property
    def originals(self) -> Sequence[np.ndarray]:
        """The images without any marks."""
        return self.unmarked or self.images

    def with_points(self, points: Mapping[str, Sequence[float]]) -> Visuals:
        """Return it with these points marked, and no others. Each is a ``Point`` under a capital letter."""
        placed = {letter: Point(*point) for letter, point in points.items()}  # type: ignore[arg-type]
        for letter, point in placed.items():
            self._check_point(letter, point)
        images = [
            draw_points(image, own)
            if (own := {name: one[:2] for name, one in placed.items() if one.image == row})
            else image
            for row, image in enumerate(self.originals)
        ]
        return replace(self, images=images, points=placed, unmarked=self.originals)

    def _check_point(self, letter: str, point: Point) -> None:
        if not re.fullmatch("[A-Z]", letter):
            raise SpatioError(f"A point is named by one letter from A to Z, and not {letter!r}.")
        if point.image not in range(len(self.images)):
            raise SpatioError(
                f"Point {letter} is in picture {point.image + 1}, and the last is {len(self.images)}."
            )
        height, width = self.images[point.image].shape[:2]
        if not (0 <= point.u < width and 0 <= point.v < height):
            raise SpatioError(
                f"Point {letter}, at {point.u:g},{point.v:g}, lies outside the {width}x{height} picture."
            )


def check_count(frames: int) -> None:
    if not 1 <= frames <= MAX_FRAMES:
        raise SpatioError(f"A question takes 1 to {MAX_FRAMES} images or frames, not {frames}.")
