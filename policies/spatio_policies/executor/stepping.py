"""A policy that is written as one long motion."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
from spatio_robot import JointState

from spatio_policies.interfaces import STOPPED, GiveUpError, Outcome
from spatio_policies.motion.approach import ApproachPath
from spatio_policies.motion.primitives import Motion, MotionPrimitives


class MotionPolicy(ABC):
    """``after`` is the policy that last drove the arm, whose grip this one keeps."""

    def __init__(self, arm: MotionPrimitives, after: MotionPolicy | None = None) -> None:
        self._arm = arm
        self._motion: Motion[Outcome] | None = None
        self._outcome: Outcome | None = None
        self._jaw: float | None = after._jaw if after else None

    @property
    def state(self) -> JointState:
        """The reading at the last step."""
        return self._arm.state

    @property
    def activity(self) -> str:
        return self._arm.activity

    @activity.setter
    def activity(self, words: str) -> None:
        self._arm.activity = words

    @property
    def has_moved(self) -> bool:
        return self._arm.has_moved

    @has_moved.setter
    def has_moved(self, moved: bool) -> None:
        self._arm.has_moved = moved

    @property
    def ahead(self) -> np.ndarray | None:
        """The (T, joints) commands that are to follow the last, if that was part of a planned motion."""
        return self._arm.ahead

    @abstractmethod
    def _carry_out(self) -> Motion[Outcome]:
        """Do the whole of the work."""

    def step(self, state: JointState) -> np.ndarray | Outcome:
        arm = self._arm
        arm.state, arm.ahead = state, None
        if self._motion is None:
            arm.command = state.positions.clip(arm.kinematics.lower, arm.kinematics.upper)
            if self._jaw is not None:
                # A grip is a command past where the jaw stalls. Its reading would let go.
                arm.command[-1] = self._jaw
            self._motion = self._carry_out()
        if self._outcome is None:
            try:
                arm.command = next(self._motion)
                self._jaw = float(arm.command[-1])
            except StopIteration as stop:
                self._outcome = stop.value
            except GiveUpError as error:
                self._outcome = self._ended(error.outcome)
        return self._outcome or arm.command

    def stop(self, outcome: Outcome = STOPPED) -> Outcome:
        """End at the next step, wherever the arm is. It keeps its grip."""
        self._outcome = self._outcome or self._ended(outcome)
        return self._outcome

    def _ended(self, outcome: Outcome) -> Outcome:
        """Return the outcome that is reported, when the work is cut short by this one."""
        return outcome

    @property
    def held(self) -> ApproachPath | None:
        """How the thing in the gripper was picked up, if there is one."""
        return self._arm.held

    def clear_up(self) -> None:
        """After an outcome, make the next steps put back whatever is still in the gripper."""

        def motion() -> Motion[Outcome]:
            if self._arm.has_work_left:
                yield from self._arm.finish_earlier_work()
            return Outcome("done", "The gripper is empty.")

        self._motion, self._outcome = motion(), None
