"""Time, as drivers see it. An emulator passes its own clock in place of the real one."""

from __future__ import annotations

import time


class Clock:
    """A monotonic clock, in seconds."""

    def now(self) -> float:
        return time.monotonic()

    def sleep_until(self, moment: float) -> None:
        time.sleep(max(0.0, moment - self.now()))
