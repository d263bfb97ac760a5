"""The serial line: a pseudo-terminal with the servos at its far end, and the faults of a cable."""

from __future__ import annotations

import os
import select
import threading
import tty
from collections.abc import Callable

import numpy as np
from spatio_robot.drivers.so101.bus import REPLY_TIMEOUT

from spatio_sim.emulator.protocol import Request, answer, take_requests
from spatio_sim.emulator.servos import Servos

MAX_DELAY = 0.2


class Line:
    """An emulated serial line, with the servos at its far end.

    ``port`` is the path to open. Hold ``lock`` to touch the servos or their world.

    A ``noise`` share of the replies is dropped, corrupted or late, a third each. ``lost_seconds``
    adds up how long the host must have waited for those that did not come.
    """

    def __init__(self, servos: Servos, now: Callable[[], float], seed: int = 0) -> None:
        self._servos, self._now, self._rng = servos, now, np.random.default_rng(seed)
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port, self.lock = os.ttyname(self._slave), threading.RLock()
        self.noise, self.lost_seconds, self.plugged = 0.0, 0.0, True
        self.mute: set[int] = set()  # ids of servos that obey and never reply
        self.on_request: Callable[[Request], None] = lambda _: None
        self._received = bytearray()
        self._late: list[tuple[float, bytes]] = []
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while self.plugged:
            select.select([self._master], [], [], 0.05)
            self.pump()

    def pump(self) -> None:
        """Deal with all that the host has sent so far."""
        with self.lock:
            while self.plugged and select.select([self._master], [], [], 0)[0]:
                self._received += os.read(self._master, 4096)
                for request in take_requests(self._received):
                    replies = answer(self._servos, request)
                    self.on_request(request)
                    self._send([reply for reply in replies if reply[2] not in self.mute], replies)

    def _send(self, replies: list[bytes], expected: list[bytes]) -> None:
        # A late reply arrives at the worst moment: just after the host has drained and asked anew.
        now, sent = self._now() + self.lost_seconds, []
        overdue = [reply for due, reply in self._late if now - REPLY_TIMEOUT < due <= now]
        self._late = [(due, reply) for due, reply in self._late if due > now]
        for reply in replies:
            fault = self._rng.integers(3) if self._rng.random() < self.noise else None
            if fault == 1:
                damaged = bytearray(reply)
                damaged[self._rng.integers(len(reply))] ^= 1 << self._rng.integers(8)
                sent.append(bytes(damaged))
            elif fault == 2:
                self._late.append((now + self._rng.uniform(REPLY_TIMEOUT, MAX_DELAY), reply))
            elif fault is None:
                sent.append(reply)
        if len(sent) < len(expected):
            self.lost_seconds += REPLY_TIMEOUT
        if select.select([], [self._master], [], 0)[1]:
            os.write(self._master, b"".join(overdue + sent))

    def unplug(self) -> None:
        """Make the host's port fail, as pulling a USB cable would. The servos keep their power."""
        if self.plugged:
            self.plugged = False
            self._thread.join()
            os.close(self._master)
            os.close(self._slave)
