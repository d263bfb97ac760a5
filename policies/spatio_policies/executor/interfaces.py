"""What a policy is, and where it gets its view of the table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from spatio_perception import Scene
from spatio_robot import JointState

LATENCY = 0.5  # seconds that the model is taken to need, where time stands still while it runs


@dataclass(frozen=True)
class Outcome:
    """The policy's own account of how it ended.

    ``code`` is "done", "unverified", "not_understood", "absent", "out_of_reach", "impossible",
    "blocked", "uncertain", "ambiguous", "risky", "missed_grasp", "misplaced",
    "unfamiliar", "unsafe", "stopped", "cancelled", "timeout",
    "rejected" (a request over ROS that cannot be read) or "planned" (a dry run).
    """

    code: str
    reason: str


class Eyes(Protocol):
    def look(self, instruction: str, since: float) -> Scene | None:
        """A scene grounded for the instruction and taken at ``since`` or later, once there is one."""


@runtime_checkable
class WatchingEyes(Eyes, Protocol):
    """With these, the skills notice an object that is moved while they reach for it."""

    def glance(self, instruction: str) -> Scene | None:
        """A scene that was not given before, if one is ready. It never waits, as the arm is moving."""


class Policy(Protocol):
    """Carries out one instruction."""

    activity: str  # what it is doing, in a few words

    def step(self, state: JointState) -> np.ndarray | Outcome:
        """The next joint target, or the outcome at the end. Called once a control period."""
