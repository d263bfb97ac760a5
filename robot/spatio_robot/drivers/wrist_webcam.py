"""Pictures from a webcam on the arm, each with the joints at which it was taken."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.webcam import Picture, Webcam
from spatio_robot.errors import SafetyStopError
from spatio_robot.model.arm import JointState

STILL = 0.005  # radians, or three of a servo's ticks, that a joint at rest may wander
SETTLING = 0.2  # seconds more before a picture counts, since mounts shake and webcams buffer
RESTLESS = 5.0  # seconds of waiting for that, after which the arm is stopped
_UNWATCHED = 1.0  # seconds between two readings, past which the arm may have been anywhere


class WristWebcam:
    """A webcam on the arm, which gives pictures only while the arm is at rest.

    A webcam's frames have no exact time, so only those of an arm at rest have exact joints.
    """

    def __init__(self, webcam: Webcam, arm: SO101Arm) -> None:
        self._webcam, self._arm = webcam, arm
        self._resting: JointState | None = None  # the first reading of the present rest
        self._read_at = self._waiting_since = -np.inf

    def poll(self, since: float) -> tuple[Picture, np.ndarray] | None:
        """Return a picture taken at ``since`` or later, and its joints, if there is one yet.

        Call it every control period until there is. It raises if the arm does not come to rest.
        """
        picture, arrived = self._webcam.poll(), self._arm.clock.now()
        state = self._arm.read()
        if state.stamp < arrived:
            return None  # An old reading cannot show that the arm stayed where it was.
        if state.stamp - self._read_at > _UNWATCHED:
            self._resting, self._waiting_since = None, state.stamp
        self._read_at = state.stamp
        if not self._resting or np.abs(state.positions - self._resting.positions).max() > STILL:
            self._resting = state
            if state.stamp - self._waiting_since > RESTLESS:
                raise SafetyStopError(
                    f"The arm did not come to rest within {RESTLESS:.0f} s, so its camera cannot "
                    "be placed. Is a joint shaking?"
                )
        if picture.stamp < max(since, self._resting.stamp) + SETTLING:
            return None
        self._read_at = -np.inf
        return picture, state.positions

    def capture(self, wait: Callable[[], None]) -> tuple[Picture, np.ndarray]:
        """Return a picture taken from now on, and its joints. ``wait`` lets a moment pass."""
        asked = self._arm.clock.now()
        while (taken := self.poll(asked)) is None:
            wait()
        return taken
