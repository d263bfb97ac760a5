"""What a policy is, and where it gets its view of the table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from spatio_perception import Scene
from spatio_robot import JointState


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


class Policy(Protocol):
    """Carries out one instruction."""

    activity: str  # what it is doing, in a few words

    def step(self, state: JointState) -> np.ndarray | Outcome:
        """The next joint target, or the outcome at the end. Called once a control period."""
