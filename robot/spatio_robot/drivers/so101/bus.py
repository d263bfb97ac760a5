"""LeRobot's servo bus, made safe against replies that are lost, damaged or late."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from spatio_robot.drivers.so101.extra import import_lerobot
from spatio_robot.errors import SafetyStopError, SpatioError
from spatio_robot.model.so101 import SO101
from spatio_robot.utils.clock import Clock

T = TypeVar("T")

REPLY_TIMEOUT = 0.02
_LATEST_REPLY = 0.25  # seconds after which no reply to an old request is still on its way
_TRIES = 6
_FAILURES = (OSError, RuntimeError)
# Registers 56 to 65: position, speed, load, voltage, temperature, a flag and the status.
_FEEDBACK_ADDRESS, _FEEDBACK_LAYOUT = 56, np.dtype("<u2,<u2,<u2,u1,u1,u1,u1")
_READ_LENGTHS = 16
_OVERHEAT, _OVERCURRENT, _OVERLOAD = 4, 8, 32


class Feedback(NamedTuple):
    """The servos' state, as arrays with one value for each servo."""

    ticks: np.ndarray
    load: np.ndarray  # share of full torque. An overload alarm reads as 1.
    temperature: np.ndarray  # degrees Celsius. An overheating alarm reads as infinity.


class ServoBus:
    """The bus of LeRobot's ``so101_follower``, whose own ``connect`` would drop a held arm."""

    def __init__(self, port: str, clock: Clock) -> None:
        follower = import_lerobot("robots.so_follower")
        # Ticks are converted elsewhere, so the follower is given no calibration to find.
        config = follower.SO101FollowerConfig(
            port=port, calibration_dir=Path(os.devnull), disable_torque_on_disconnect=False
        )
        self._follower, self._clock = follower.SO101Follower(config), clock
        self._bus = self._follower.bus
        self._bus.default_timeout = 1000 * REPLY_TIMEOUT
        self._lead, self._quiet_at = 0, -np.inf
        try:
            self._bus.connect(handshake=False)
        except ConnectionError as error:
            raise SpatioError(
                f"Cannot open the arm's port {port} ({error.__cause__}). Is it plugged in, free, "
                "and yours to use (the dialout group)? lerobot-find-port finds it."
            ) from error

    @property
    def gains(self) -> dict[str, int]:
        """LeRobot's PID gains for position control, by register name."""
        return {
            f"{term}_Coefficient": getattr(
                self._follower.config, f"position_{term.lower()}_coefficient"
            )
            for term in "PID"
        }

    def read(self, register: str, joint: str) -> int:
        return int(self._patiently(joint, lambda: self._bus.read(register, joint, normalize=False)))

    def read_all(self, register: str) -> np.ndarray:
        return np.array([self.read(register, joint) for joint in SO101.joints])

    def write(self, register: str, joint: str, value: int) -> None:
        """Write one servo's register, and retry until the servo acknowledges it."""
        self._patiently(joint, lambda: self._bus.write(register, joint, value, normalize=False))

    def _patiently(self, joint: str, request: Callable[[], T]) -> T:
        for _ in range(_TRIES):
            # The SDK drains the line before each request. Wait until there is no more to come.
            self._clock.sleep_until(self._quiet_at)
            try:
                return request()
            except _FAILURES:
                self._quiet_at = self._clock.now() + _LATEST_REPLY
        raise SpatioError(
            f"{joint} (servo {SO101.joints.index(joint) + 1}) does not answer. "
            "Check the arm's power and its cables."
        )

    def broadcast(self, register: str, values: Sequence[int]) -> None:
        """Write a register of every servo, with no acknowledgement.

        Errors are ignored, because a lost port shows in the next reading.
        """
        with suppress(*_FAILURES):
            self._bus.sync_write(
                register, dict(zip(SO101.joints, values, strict=True)), normalize=False
            )

    def feedback(self) -> Feedback | None:
        """Try once to read all servos' state. Return None if a reply is missing or suspect.

        Control cannot wait for the line to go quiet. So after each failure the request asks for a
        different number of bytes, and a late reply to an earlier one is known by its length.
        """
        length = self._lead + _FEEDBACK_LAYOUT.itemsize
        try:
            replies: Any = self._bus._connected_bus.sync_read_raw_with_error(
                self._bus.ids, _FEEDBACK_ADDRESS - self._lead, length
            )
        except _FAILURES:
            replies = []
        if not replies or any(len(data) != length for data, _ in replies):
            self._lead = (self._lead + 1) % _READ_LENGTHS
            self._quiet_at = self._clock.now() + _LATEST_REPLY
            return None
        rows = np.frombuffer(
            b"".join(bytes(data[self._lead :]) for data, _ in replies), _FEEDBACK_LAYOUT
        )
        position, _, load, _, temperature, _, status = np.array(rows.tolist()).T
        alarms = status | [flags for _, flags in replies]
        return Feedback(
            np.where(position & 0x8000, -(position & 0x7FFF), position),
            np.where(alarms & (_OVERLOAD | _OVERCURRENT), 1.0, (load & 0x3FF) / 1000),
            np.where(alarms & _OVERHEAT, np.inf, temperature),
        )

    def release(self) -> None:
        """Take the torque off every motor. Raises, after trying them all, if any may still have it."""
        self.broadcast("Torque_Enable", [0] * len(SO101.joints))
        unconfirmed = []
        for joint in SO101.joints:
            try:
                self.write("Torque_Enable", joint, 0)
            except SpatioError:
                unconfirmed.append(joint)
        if unconfirmed:
            raise SafetyStopError(
                f"{', '.join(unconfirmed)} did not confirm the release. Switch the arm's power off."
            )

    def close(self) -> None:
        self._bus.disconnect(disable_torque=False)
