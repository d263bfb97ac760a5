"""Demonstrations on an SO-101 that follows a leader arm."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import numpy as np
from spatio_perception.language.text import clean_text
from spatio_robot import CONTROL_PERIOD, Arm, Camera, SafetyStopError, UnsafeCommandError
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.so101.session import Session, driving
from spatio_robot.drivers.webcam import Webcam
from spatio_robot.safety.parking import PARKING_SPEED, follow, plan_path, way_up

from spatio_policies.recording.columns import Columns
from spatio_policies.recording.dataset import open_recording
from spatio_policies.recording.episode_buffer import RecordedArm

MAX_SECONDS = 300.0
_CATCHING_UP, _CAUGHT_UP = 0.6, 0.1  # rad/s, and radians


class Teacher(Protocol):
    """The person at the leader arm."""

    pose: Callable[[], np.ndarray]  # gives joint angles for the follower

    def tell(self, request: str) -> None: ...

    def answer(self) -> str | None:
        """Return a line that the person has typed, or None. It never waits."""


class _Follower:
    def __init__(self, arm: SO101Arm, session: Session, webcam: Webcam, teacher: Teacher) -> None:
        self._arm, self._session, self._webcam, self._teacher = arm, session, webcam, teacher
        self._caught_up = False

    def unfold(self) -> None:
        """Raise the folded arm, since most straight ways to the leader's pose scrape the table."""
        kinematics, guard = self._arm.kinematics, self._session.guard
        path = plan_path(kinematics, guard.last, way_up(kinematics, guard.last), PARKING_SPEED)
        if path is not None:
            follow(self._arm, guard, path, self._session.check_signals)

    def follow(self, arm: Arm, until: Callable[[], object], seconds: float = np.inf) -> object:
        """Follow the leader until ``until`` gives a value, and return that value.

        Return None if ``seconds`` pass first.
        """
        guard, kinematics, elapsed = self._session.guard, self._arm.kinematics, 0.0
        while elapsed < seconds:
            self._session.check_signals()
            self._webcam.poll()
            guard.watch(arm.read())
            target = self._teacher.pose().clip(kinematics.lower, kinematics.upper)
            # The leader may be anywhere at first, and the arm must not leap there.
            self._caught_up |= bool(np.abs(target - guard.last).max() < _CAUGHT_UP)
            if not self._caught_up:
                step = _CATCHING_UP * CONTROL_PERIOD
                target = guard.last + (target - guard.last).clip(-step, step)
            try:
                command = guard.admit(target)
            except SafetyStopError:
                raise
            except UnsafeCommandError:
                command = guard.brake()
            arm.send(command)
            elapsed += CONTROL_PERIOD
            if (ending := until()) is not None:
                return ending
        return None


def record_on_arm(
    folder: Path,
    instruction: str,
    episodes: int,
    arm: SO101Arm,
    webcam: Webcam,
    camera: Camera,
    teacher: Teacher,
) -> tuple[int, int, str]:
    """Record ``episodes`` more teleoperated episodes.

    Return the data set's numbers of episodes and frames, and how the arm was left.
    """
    clean_text(instruction)
    camera.check_size(webcam.poll().image)
    columns = Columns.of_arm((camera.width, camera.height))
    with open_recording(folder, columns) as recording, ThreadPoolExecutor(1) as saver:
        wanted = len(recording.keys) + episodes
        with driving(arm) as session:
            follower = _Follower(arm, session, webcam, teacher)
            try:
                follower.unfold()
                while len(recording.keys) < wanted:
                    teacher.tell(
                        f"Set the table for episode {len(recording.keys) + 1}, and press Enter."
                    )
                    follower.follow(arm, teacher.answer)
                    teacher.tell(
                        "Recording. Press Enter when it is done, or x and Enter to drop it."
                    )
                    with recording.take() as take:
                        recorded = RecordedArm(arm, lambda: webcam.poll().image, take)
                        if follower.follow(recorded, teacher.answer, MAX_SECONDS) != "":
                            continue
                        key = f"arm/{time.time():.0f}"
                        saving = saver.submit(recording.keep, take, key, instruction, camera)
                        try:
                            follower.follow(arm, lambda: saving.done() or None)  # noqa: B023
                        finally:
                            saving.result()
            except KeyboardInterrupt:
                teacher.tell("Interrupted. The finished episodes are kept.")
        return len(recording.keys), recording.frames, session.ending
