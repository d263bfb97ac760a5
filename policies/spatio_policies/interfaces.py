"""What a policy is, and where it gets its view of the table."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol, runtime_checkable

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_robot import Camera, JointState, SpatioError

MAX_CAMERAS = 16
LATENCY = 0.5  # seconds that the model is taken to need, where time stands still while it runs


class OutcomeCode(str, Enum):
    """How an instruction ended. Each member equals its lower-case name, and prints as it."""

    DONE = "done"
    UNVERIFIED = "unverified"  # the motion ended, and its result could not be seen
    PLANNED = "planned"  # a dry run
    NOT_UNDERSTOOD = "not_understood"
    ABSENT = "absent"
    AMBIGUOUS = "ambiguous"
    UNCERTAIN = "uncertain"  # an object's position is too doubtful to act on
    RISKY = "risky"  # a risk module objected
    UNFAMILIAR = "unfamiliar"  # the picture's geometry cannot be trusted
    MISCALIBRATED = "miscalibrated"  # the arm is not seen where the calibration puts it
    OUT_OF_REACH = "out_of_reach"
    IMPOSSIBLE = "impossible"
    BLOCKED = "blocked"
    MISSED_GRASP = "missed_grasp"
    MISPLACED = "misplaced"
    UNSAFE = "unsafe"  # the guard refused a command
    STOPPED = "stopped"  # a safety stop
    CANCELLED = "cancelled"
    TIMEOUT = "timeout"
    REJECTED = "rejected"  # a request over ROS that cannot be read

    __str__ = str.__str__


@dataclass(frozen=True)
class Outcome:
    """The policy's own account of how it ended.

    ``code`` becomes an ``OutcomeCode``, unless it is a word of your own policy's.
    """

    code: str
    reason: str
    # The plan's steps that were carried out, in words.
    steps_done: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        with suppress(ValueError):
            object.__setattr__(self, "code", OutcomeCode(self.code))


STOPPED = Outcome("cancelled", "Stopped. The arm holds where it is.")


class GiveUpError(Exception):
    """Ends a motion from any depth."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class SceneSource(Protocol):
    def look(self, instruction: str, since: float) -> Scene | None:
        """A scene grounded for the instruction and taken at ``since`` or later, once there is one."""


@runtime_checkable
class WatchingSceneSource(SceneSource, Protocol):
    """With these, the skills notice an object that is moved while they reach for it."""

    def glance(self, instruction: str) -> Scene | None:
        """A scene that was not given before, if one is ready. It never waits, as the arm is moving."""


class CarriedSource(SceneSource, Protocol):
    """A camera on the arm. Its scenes are in the base frame, by the joints at each picture's time."""

    @property
    def camera(self) -> Camera:
        """Its calibration, which has a ``mount``."""


@dataclass(frozen=True)
class CameraRig:
    """Several cameras, or one on the arm. The skills fuse their scenes, and aim the first carried one.

    Left and right are as the first fixed camera sees them, or else as seen from the arm's base.
    """

    fixed: Sequence[SceneSource] = ()
    carried: Sequence[CarriedSource] = ()

    def __post_init__(self) -> None:
        if not 0 < len(self.fixed) + len(self.carried) <= MAX_CAMERAS:
            raise SpatioError(f"Give from 1 to {MAX_CAMERAS} cameras.")


Cameras = SceneSource | CameraRig


class Asker(Protocol):
    """Asks a person which of several things a phrase means."""

    def ask(self, phrase: str, things: Sequence[SceneObject], scene: Scene) -> None: ...

    def answer(self) -> Sequence[SceneObject] | None:
        """Return None while there is no answer yet, and else the one thing, or none to give up."""


class Policy(Protocol):
    """Carries out one instruction."""

    activity: str  # what it is doing, in a few words

    def step(self, state: JointState) -> np.ndarray | Outcome:
        """The next joint target, or the outcome at the end. Called once a control period."""
