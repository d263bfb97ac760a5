"""The motions that policies are made of.

A routine is a generator that yields one joint target per control period. So it reads from top to
bottom, and yet never blocks the control loop while it waits for perception.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

import numpy as np
from spatio_robot import CONTROL_PERIOD, JointState, Kinematics, SafetyStopError
from spatio_robot.model.trajectory import smooth_path
from spatio_robot.safety.parking import ARRIVED, way_up

from spatio_policies.executor.interfaces import Outcome
from spatio_policies.grasping.planning import ApproachPath

T = TypeVar("T")
Motion = Generator[np.ndarray, None, T]

TRAVEL, CAREFUL = 0.7, 0.35  # shares of the arm's top speed
_RELEASE = 0.4  # the share of its travel that the jaw opens to let go
_BRAKING = 6  # control periods in which a move that is broken off slows to a stop
_LOW = 0.08  # a tool below this height could sweep objects aside


class GiveUpError(Exception):
    """Ends the motion from any depth."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class MotionPrimitives(ABC):
    def __init__(self, kinematics: Kinematics, after: MotionPrimitives | None) -> None:
        self._kinematics, self._arm = kinematics, kinematics.description
        self._motion: Motion[Outcome] | None = None
        self._outcome: Outcome | None = None
        self._jaw: float | None = after._jaw if after else None
        self._grasp: ApproachPath | None = (
            after._grasp if after else None
        )  # of what is in the gripper
        self._way_up: np.ndarray | None = after._way_up if after else None  # while among objects
        self.activity = "starting"
        self.has_moved = False

    @property
    def state(self) -> JointState:
        """As it was at the last step."""
        return self._state

    @abstractmethod
    def _carry_out(self) -> Motion[Outcome]:
        """The whole of the work."""

    def step(self, state: JointState) -> np.ndarray | Outcome:
        self._state = state
        if self._motion is None:
            self._command = state.positions.clip(self._kinematics.lower, self._kinematics.upper)
            if self._jaw is not None:
                # A grip is a command past where the jaw stalls. Its reading would let go.
                self._command[-1] = self._jaw
            self._motion = self._carry_out()
        if self._outcome is None:
            try:
                self._command = next(self._motion)
                self._jaw = float(self._command[-1])
            except StopIteration as stop:
                self._outcome = stop.value
            except GiveUpError as error:
                self._outcome = error.outcome
        return self._outcome or self._command

    def clear_up(self) -> None:
        """After an outcome, make the next steps put back whatever is still in the gripper."""

        def motion() -> Motion[Outcome]:
            if self._grasp:
                yield from self._finish_earlier_work()
            return Outcome("done", "The gripper is empty.")

        self._motion, self._outcome = motion(), None

    def _finish_earlier_work(self) -> Motion[None]:
        """Rise from among the objects, and put back whatever is still in the gripper."""
        self.activity = "clearing up"
        if self._way_up is not None:
            yield from self._move([self._way_up], CAREFUL)
        if self._grasp and self._holding():
            yield from self._move([self._grasp.descent[0]], TRAVEL)
            yield from self._set_down(self._grasp)
        yield from self._go_home()

    def _reach(
        self, grasp: ApproachPath, label: str, unless: Callable[[], bool] = lambda: False
    ) -> Motion[bool]:
        """Bring the open gripper round it. False if ``unless`` broke that off, and it rose again."""
        gripper = self._arm.gripper
        opening = gripper.open - (1 - grasp.opening) * (gripper.open - gripper.closed)
        self.activity = f"reaching for the {label}"
        above = grasp.descent[0]
        if not (
            yield from self._move([*self._detour(above), above], TRAVEL, opening, unless=unless)
        ):
            return False
        self._way_up = above
        if (yield from self._move(grasp.descent[1:], CAREFUL, unless=unless)):
            self.activity = f"grasping the {label}"
            if (yield from self._move([grasp.across], CAREFUL, at_least=0.25, unless=unless)):
                return True
        heights = self._kinematics.tool_poses(np.array([self._command, *grasp.descent]))[0][:, 2]
        passed = [
            pose for pose, z in zip(grasp.descent, heights[1:], strict=True) if z > heights[0]
        ]
        yield from self._move(passed[::-1] or [above], CAREFUL)
        self._way_up = None
        return False

    def _grip(self, grasp: ApproachPath, label: str) -> Motion[None]:
        gripper = self._arm.gripper
        yield from self._move([grasp.across], CAREFUL, jaw=gripper.closed, at_least=0.9)
        self._grasp = grasp
        self.activity = f"lifting the {label}"
        yield from self._move(grasp.descent[-2::-1], CAREFUL)
        self._way_up = None

    def _set_down(self, release: ApproachPath) -> Motion[None]:
        self.activity = "setting it down"
        self._way_up = release.descent[0]
        yield from self._move(release.descent[1:], CAREFUL, at_least=0.9)
        # The jaw is stalled short of its command. Opening from the command would fling it open.
        stalled, self._grasp = self._state.positions[-1], None
        yield from self._move([self._command], TRAVEL, jaw=stalled, at_least=0.2)
        opened = stalled + _RELEASE * (self._arm.gripper.open - self._arm.gripper.closed)
        yield from self._move([release.across], CAREFUL, jaw=opened, at_least=0.5)
        if abs(self._state.positions[-1] - self._command[-1]) > abs(opened - stalled) / 2:
            raise SafetyStopError("The gripper did not open. Is it jammed?")
        clear = release.across - release.descent[-1]
        yield from self._move(
            [release.descent[-2] + clear, release.descent[-3] + clear, release.descent[0]], CAREFUL
        )
        self._way_up = None

    def _detour(self, target: np.ndarray) -> list[np.ndarray]:
        """Waypoints on the way there, with an empty gripper."""
        return []

    def _holding(self) -> bool:
        gripper = self._arm.gripper
        return bool(
            abs(self._state.positions[-1] - gripper.closed)
            > abs(gripper.empty_below - gripper.closed)
        )

    def _unfold(self) -> Motion[None]:
        height = self._kinematics.tool_pose(self._command).translation[2]
        if height < self._arm.workspace.table_height + _LOW:
            self.activity = "unfolding"
            for waypoint in way_up(self._kinematics, self._command):
                yield from self._move([waypoint], TRAVEL)

    def _go_home(self) -> Motion[None]:
        self.activity = "moving clear"
        self._grasp = self._way_up = None
        home = np.array(self._arm.home)
        yield from self._move([*self._detour(home), home], TRAVEL, jaw=self._arm.gripper.open)

    def _move(
        self,
        waypoints: Sequence[np.ndarray],
        speed: float,
        jaw: float | None = None,
        at_least: float = 0.3,
        unless: Callable[[], bool] = lambda: False,
    ) -> Motion[bool]:
        """Follow the waypoints, with the jaw going to ``jaw`` or left as it is, and settle.

        Once ``unless`` holds it brakes along its way, and returns False.
        """
        points = np.array([self._command, *waypoints])
        points[1:, -1] = self._command[-1] if jaw is None else jaw
        points = points.clip(self._kinematics.lower, self._kinematics.upper)
        self.has_moved = True
        path, whole = smooth_path(list(points), speed * self._arm.max_speed, at_least), True
        for tick, command in enumerate(path):
            yield command
            if unless():
                slowing = tick + np.linspace(1, 0, _BRAKING + 1)[1:].cumsum()
                ticks = np.arange(len(path))
                yield from np.transpose([np.interp(slowing, ticks, joint) for joint in path.T])
                whole = False
                break
        for _ in range(round(1 / CONTROL_PERIOD)):
            if np.abs(self._state.positions - self._command)[:-1].max() < ARRIVED:
                return whole
            yield self._command
        raise GiveUpError(Outcome("unsafe", "The arm did not get to where it was sent."))
