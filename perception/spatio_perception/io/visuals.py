"""What a question is about: stills, or the frames of a video."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from spatio_robot import SpatioError

from spatio_perception.io.images import check_rgb

MAX_FRAMES = 256


@dataclass(frozen=True, eq=False)
class Visuals:
    """(H, W, 3) uint8 RGB images. They are a video's frames if they have ``times``, in seconds."""

    images: Sequence[np.ndarray]
    times: Sequence[float] | None = None
    duration: float = 0.0

    def __post_init__(self) -> None:
        check_count(len(self.images))
        for image in self.images:
            check_rgb(image)

    @classmethod
    def as_video(cls, images: Sequence[np.ndarray]) -> Visuals:
        """Stills, taken as frames a second apart."""
        return cls(images, range(len(images)), len(images))


def check_count(frames: int) -> None:
    if not 1 <= frames <= MAX_FRAMES:
        raise SpatioError(f"A question takes 1 to {MAX_FRAMES} images or frames, not {frames}.")
