"""An arm's trajectory controller and its gripper's controller, driven as one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from rclpy.node import Node

from spatio_robot.errors import SpatioError
from spatio_robot.model.description import Gripper
from spatio_robot.ros.control.gripper import GripperActionLink, GripperLink, find_gripper
from spatio_robot.ros.control.trajectory import TrajectoryLink
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import wall_timer
from spatio_robot.safety.segments import Segment

_SEARCH_PERIOD = 0.5
_SAME = 1e-6


class Controllers:
    """The connections to the controllers of an arm and its gripper.

    ``joints`` are the controllers' names for the arm's joints, with the gripper's last.
    """

    def __init__(self, node: Node, joints: Sequence[str], gripper: Gripper) -> None:
        self._node, self._joints, self._description = node, joints, gripper
        topic = parameter(
            node, "controller", "controller/joint_trajectory", "The arm controller's command topic."
        )
        self._gripper_name = parameter(
            node,
            "gripper",
            "",
            "The gripper's action or trajectory topic. Empty means that the arm's controller has it.",
        )
        self._may_stream = parameter(
            node, "allow_streaming", False, "Stream even to a controller that is not set up for it."
        )
        self._arm = TrajectoryLink(node, topic, joints, slice(-1 if self._gripper_name else None))
        self._gripper: GripperLink | None = None
        self._gripper_is_due = False  # whether it was stopped short of its last command
        self._moves_gripper = False  # whether the latest segment moves it
        self._no_gripper = ""
        if self._gripper_name:
            self._look_for_gripper()
            wall_timer(node, _SEARCH_PERIOD, self._look_for_gripper)

    def _look_for_gripper(self) -> None:
        try:
            self._gripper = self._gripper or find_gripper(
                self._node, self._gripper_name, self._joints, self._description
            )
            self._no_gripper = ""
        except SpatioError as error:
            self._no_gripper = str(error)

    @property
    def _links(self) -> list[GripperLink]:
        return [self._arm, *filter(None, [self._gripper])]

    @property
    def interface(self) -> str:
        """How segments reach the arm's controller."""
        return "action" if self._arm.uses_action else "topic"

    @property
    def arm_is_moving(self) -> bool:
        return self._arm.is_moving

    @property
    def gripper_is_moving(self) -> bool:
        """Whether a gripper that is driven by an action, at its own speed, is still moving."""
        return isinstance(self._gripper, GripperActionLink) and self._gripper.is_moving

    @property
    def progress(self) -> float | None:
        return self._arm.progress

    @property
    def delay(self) -> float:
        """The most seconds by which the arm's controller may have started the latest segment late."""
        return self._arm.delay

    def problems(self) -> list[str]:
        return list(filter(None, [*(link.problem() for link in self._links), self._no_gripper]))

    def streaming_problem(self) -> str:
        problems = (link.streaming_problem() for link in self._links)
        return "" if self._may_stream else next(filter(None, problems), "")

    def check(self) -> None:
        """Raise ``SafetyStopError`` if a controller has refused or given up on its latest goal."""
        for link in self._links:
            link.check()

    def follow(self, segment: Segment) -> None:
        self._arm.follow(segment)
        # A gripper that is sent anything starts from where it is read, and so eases its grip.
        self._moves_gripper = self._gripper_is_due or np.ptp(segment.positions[:, -1]) > _SAME
        if self._gripper and self._moves_gripper:
            self._gripper.follow(segment)
        self._gripper_is_due = False

    def stream(self, target: np.ndarray) -> None:
        for link in self._links:
            link.stream(target)

    def stop(self, braking: Segment) -> None:
        # A cancelled controller holds the measured pose. If it has the gripper too, that lets go.
        self._arm.stop(braking, by_cancelling=bool(self._gripper_name))
        if self._gripper and self._moves_gripper:
            self._gripper.stop(braking)
            self._gripper_is_due = True
