"""Engaging the SO-101, and leaving it safe however the run ends."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.errors import OverheatError, SafetyStopError
from spatio_robot.safety.guard import Guard
from spatio_robot.safety.parking import Router, hold, park

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
HOLDING = "The arm holds. Clear its way, then run spatio arm park, or support it and run spatio arm release."


@dataclass
class Session:
    """The state of one run of the arm. Afterwards, ``ending`` says how the arm was left."""

    guard: Guard
    interrupted: bool = False
    parked: bool = False
    ending: str = ""
    router: Router | None = None  # for parking, once something has seen the table

    def check_signals(self) -> None:
        """Raise ``KeyboardInterrupt`` if a signal has arrived.

        Call it once a control period. Signals take effect only here, so they never interrupt a
        packet.
        """
        if self.interrupted:
            raise KeyboardInterrupt


@contextmanager
def driving(arm: SO101Arm) -> Iterator[Session]:
    """Engage the arm, and call ``wind_down`` on any exit. Signals cannot interrupt that."""
    session = Session(Guard(arm.kinematics, arm.start))
    on_main = threading.current_thread() is threading.main_thread()
    handlers = {
        number: signal.signal(number, lambda *_: setattr(session, "interrupted", True))
        for number in (_SIGNALS if on_main else ())
    }
    stop = None
    try:
        session.guard = Guard(arm.kinematics, arm.engage())
        yield session
    except SafetyStopError as error:
        hold(arm, session.guard, error)
        stop = error
    finally:
        try:
            if arm.engaged:
                session.parked, session.ending = wind_down(arm, session.guard, None, session.router)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
    if stop:
        raise type(stop)(f"{stop} {session.ending}") from stop


def wind_down(
    arm: SO101Arm,
    guard: Guard,
    on_tick: Callable[[], None] | None = None,
    router: Router | None = None,
) -> tuple[bool, str]:
    """Park and release the arm, or keep it holding after a safety stop other than overheating.

    Return whether it was parked and released, and a sentence that says how it was left.
    """
    hot = isinstance(guard.stopped, OverheatError)
    if guard.stopped and not hot:
        return False, HOLDING
    try:
        park(arm.kinematics, arm, guard, float(arm.start[0]), on_tick, router)
    except SafetyStopError as error:
        return False, f"Parking failed. {error} {HOLDING}"
    try:
        arm.release()
    except SafetyStopError as error:
        return False, f"The arm is parked, but {error}"
    return True, "The arm is parked and released."
