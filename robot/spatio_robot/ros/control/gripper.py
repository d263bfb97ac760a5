"""The connection to a gripper that has a controller of its own."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np
from rclpy.action import get_action_names_and_types
from rclpy.node import Node

from spatio_robot.errors import SafetyStopError, SpatioError
from spatio_robot.model.description import Gripper
from spatio_robot.ros.control.goals import GoalSender
from spatio_robot.ros.control.trajectory import TrajectoryLink
from spatio_robot.ros.optional import control_actions
from spatio_robot.safety.segments import Segment

_ACTIONS = ("GripperCommand", "ParallelGripperCommand")
_LONGEST_MOVE = 5.0  # seconds after which a gripper that gives no result counts as stalled
_STREAM_STEP = 0.05  # the share of its travel by which a stream must move it, for a new goal


class GripperActionLink:
    """A ``GripperCommand`` or ``ParallelGripperCommand`` action, which moves at its own speed."""

    def __init__(self, node: Node, action: str, kind: str, joint: str, gripper: Gripper) -> None:
        self._kind, self._joint, self._gripper = getattr(control_actions, kind), joint, gripper
        self._is_parallel = kind == "ParallelGripperCommand"
        self._goals = GoalSender(node, self._kind, action)
        self._sent: float | None = None
        self._streamed: float | None = None
        self._sent_at, self._is_opening = 0.0, False

    @property
    def is_moving(self) -> bool:
        return self._goals.is_running and time.monotonic() - self._sent_at < _LONGEST_MOVE

    def problem(self) -> str:
        return "" if self._goals.is_ready else f"The action {self._goals.name} has gone."

    def streaming_problem(self) -> str:
        return ""

    def check(self) -> None:
        """Raise ``SafetyStopError`` if the gripper has failed to open.

        A failed closing is no fault, since controllers abort when the fingers close on something.
        """
        result = self._goals.take_failure()
        if result is not None and self._is_opening and not result.stalled:
            raise SafetyStopError(
                f"{self._goals.name} did not open to {self._sent:.4f}. Is gripper.open in its range?"
            )

    def follow(self, segment: Segment) -> None:
        self._send(float(segment.positions[-1, -1]), float(segment.positions[0, -1]))

    def stream(self, target: np.ndarray) -> None:
        value, travel = float(target[-1]), abs(self._gripper.open - self._gripper.closed)
        before, self._streamed = self._streamed, value
        last = value if self._sent is None else self._sent
        has_settled = value == before != last
        if self._sent is None or has_settled or abs(value - last) > _STREAM_STEP * travel:
            self._send(value, last)

    def stop(self, braking: Segment) -> None:
        """Cancel a motion in progress. Fingers that have stalled on something keep pressing."""
        if self.is_moving:
            self._goals.cancel()

    def _send(self, value: float, start: float) -> None:
        goal, gripper = self._kind.Goal(), self._gripper
        if self._is_parallel:
            goal.command.name, goal.command.position = [self._joint], [value]
            goal.command.effort = [float(gripper.force)]
        else:
            goal.command.position, goal.command.max_effort = value, float(gripper.force)
        self._is_opening = (value - start) * (gripper.open - gripper.closed) > 0
        self._sent, self._sent_at = value, time.monotonic()
        self._goals.send(goal)


GripperLink = GripperActionLink | TrajectoryLink


def find_gripper(node: Node, name: str, joints: Sequence[str], gripper: Gripper) -> GripperLink:
    """Connect to the action or topic of this name, by the type that it has in the ROS graph.

    Raises ``SpatioError`` if it is not there, or is of no type that drives a gripper.
    """
    name = node.resolve_topic_name(name)
    graph = (*node.get_topic_names_and_types(), *get_action_names_and_types(node))
    types = {kind for found, own in graph if found == name for kind in own}
    kinds = {kind.removeprefix("control_msgs/action/") for kind in types}
    if "trajectory_msgs/msg/JointTrajectory" in types:
        return TrajectoryLink(node, name, joints, slice(-1, None))
    if "FollowJointTrajectory" in kinds:
        topic = f"{name.rpartition('/')[0]}/joint_trajectory"
        return TrajectoryLink(node, topic, joints, slice(-1, None))
    for kind in kinds.intersection(_ACTIONS):
        if not hasattr(control_actions, kind):
            raise SpatioError(f"{name} is a {kind} action, which needs the package control_msgs.")
        return GripperActionLink(node, name, kind, joints[-1], gripper)
    raise SpatioError(
        f"There is no gripper at {name}. It must be a {' or '.join(_ACTIONS)} action, or a "
        "trajectory controller's topic."
    )
