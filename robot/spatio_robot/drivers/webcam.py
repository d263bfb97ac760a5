"""A camera through LeRobot, watched for freezing."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spatio_robot.drivers.so101.extra import import_lerobot
from spatio_robot.errors import SafetyStopError, SpatioError
from spatio_robot.utils.clock import Clock

FROZEN = 0.4  # seconds of one and the same picture. A live sensor's noise never repeats.
_LATENCY = 0.15  # from the exposure to the frame's arrival, at most
_POLL = 0.02


class Picture(NamedTuple):
    image: np.ndarray  # (H, W, 3) uint8 RGB
    stamp: float  # it was taken no earlier than this


def device_of(name: str) -> Path:
    """Return the device behind a camera's path or index, so that two names for one compare equal."""
    return Path(f"/dev/video{int(name)}" if name.isdecimal() else name).resolve()


class Webcam:
    """A camera that raises ``SafetyStopError`` if its picture freezes.

    ``device`` is any connected LeRobot camera, and ``name`` is what errors call it.
    """

    def __init__(self, device: Any, clock: Clock | None = None, name: str = "") -> None:
        self._title = f"The camera {name}".strip()
        self._device, self._clock = device, clock or Clock()
        self._picture = Picture(self._latest(), -np.inf)
        self._changed_at = self._polled_at = self._clock.now()

    @classmethod
    def open(cls, name: str, size: tuple[int, int] | None = None) -> Webcam:
        """Open a webcam by its path or index. ``size`` is the width and height to capture at."""
        opencv = import_lerobot("cameras.opencv")

        def connect(**settings: int) -> Any:
            source = int(name) if name.isdecimal() else Path(name)
            device = opencv.OpenCVCamera(opencv.OpenCVCameraConfig(source, **settings))
            try:
                device.connect()
            except (OSError, RuntimeError) as error:
                raise SpatioError(f"The camera {name} cannot be used. {error}") from error
            return device

        device = connect()
        if size and size != (device.width, device.height):
            device.disconnect()
            device = connect(width=size[0], height=size[1])
        return cls(device, name=name)

    def _latest(self) -> np.ndarray:
        try:
            return self._device.read_latest(max_age_ms=round(1000 * FROZEN))
        except (OSError, RuntimeError) as error:
            raise SafetyStopError(
                f"{self._title} is frozen: it has stopped sending pictures."
            ) from error

    def poll(self) -> Picture:
        """Return the newest picture without waiting, or raise if the camera has frozen.

        Call it every control period.
        """
        image, now = self._latest(), self._clock.now()
        if image is not self._picture.image and not np.array_equal(image, self._picture.image):
            self._picture, self._changed_at = Picture(image, self._polled_at - _LATENCY), now
        elif now - self._changed_at > FROZEN:
            raise SafetyStopError(f"{self._title} is frozen: it keeps sending the same picture.")
        self._polled_at = now
        return self._picture

    def capture(self) -> Picture:
        """Wait for a picture taken from now on."""
        asked = self._clock.now()
        while (picture := self.poll()).stamp < asked:
            self._clock.sleep_until(self._clock.now() + _POLL)
        return picture

    def close(self) -> None:
        self._device.disconnect()
