"""The connection to one joint trajectory controller."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from spatio_robot.errors import SafetyStopError
from spatio_robot.model.arm import CONTROL_PERIOD
from spatio_robot.ros.control.goals import GoalSender
from spatio_robot.ros.control.settings import ControllerSettings
from spatio_robot.ros.messages import to_seconds, to_timed_trajectory, to_trajectory
from spatio_robot.ros.optional import control_actions
from spatio_robot.safety.segments import Segment


class TrajectoryLink:
    """Sends segments and streamed targets to one joint trajectory controller.

    The controller drives some ``columns`` of the arm's joint vector, and ``names`` names that whole
    vector. Segments go to the ``follow_joint_trajectory`` action beside the topic, if it is
    offered.
    """

    def __init__(self, node: Node, topic: str, names: Sequence[str], columns: slice) -> None:
        self.names, self._columns = list(names[columns]), columns
        self._has_given_up = self._reports_progress = False
        self._publisher = node.create_publisher(JointTrajectory, topic, 1)
        self.topic: str = self._publisher.topic_name
        self.controller = self.topic.rpartition("/")[0]
        self.settings = ControllerSettings(node, self.controller)
        self._goals = control_actions and GoalSender(
            node,
            control_actions.FollowJointTrajectory,
            f"{self.controller}/follow_joint_trajectory",
        )

    @property
    def uses_action(self) -> bool:
        return bool(self._goals and self._goals.is_ready)

    @property
    def delay(self) -> float:
        return float(self._goals.delay) if self._goals else 0.0

    @property
    def is_moving(self) -> bool:
        return bool(self._goals and self._goals.is_running)

    @property
    def progress(self) -> float | None:
        """The seconds of the latest segment that the controller says it has run. Humble's never says."""
        feedback = self._goals.feedback if self._goals else None
        seconds = to_seconds(feedback.desired.time_from_start) if feedback else None
        self._reports_progress |= bool(seconds)
        return seconds if self._reports_progress else None

    def problem(self) -> str:
        """Return why the controller cannot be driven, or nothing."""
        if not (self.uses_action or self._publisher.get_subscription_count()):
            return f"Nobody listens on {self.topic}. Is that the controller, and is it loaded?"
        owned = self.settings.joints
        if owned is not None and set(owned) != set(self.names):
            return (
                f"{self.controller} has the joints {', '.join(owned)}, and would drop commands for "
                f"{', '.join(self.names)}. Check the parameters gripper and rename_joints."
            )
        return ""

    def streaming_problem(self) -> str:
        if self.settings.starts_from_desired is not False:
            return ""
        return (
            f"{self.controller} restarts from the measured pose at each message, so it cannot follow "
            "a stream. Set its interpolate_from_desired_state (on Humble, open_loop_control) to true."
        )

    def check(self) -> None:
        """Raise ``SafetyStopError`` if the controller has given up on the latest segment."""
        if self._goals and (result := self._goals.take_failure()) is not None:
            self._has_given_up = True
            cause = result.error_string or "Something else may have taken it over."
            raise SafetyStopError(f"{self.controller} broke off the motion. {cause}")

    def follow(self, segment: Segment) -> None:
        self._has_given_up = False
        if self.uses_action:
            goal = control_actions.FollowJointTrajectory.Goal(trajectory=self._message(segment))
            self._goals.send(goal)
        else:
            self._publisher.publish(self._message(segment))

    def stream(self, target: np.ndarray) -> None:
        self._has_given_up = False
        message = to_trajectory(self.names, target[self._columns], 0.0, 2 * CONTROL_PERIOD)
        self._publisher.publish(message)

    def stop(self, braking: Segment, by_cancelling: bool = True) -> None:
        """Cancel the running goal. If there is none, or not ``by_cancelling``, send ``braking``."""
        if self._has_given_up:
            return  # It holds where it is, or follows whoever took it over.
        if by_cancelling and self._goals and self._goals.is_running:
            self._goals.cancel()
            return
        if self._goals:
            self._goals.forget()
        self._publisher.publish(self._message(braking))

    def _message(self, segment: Segment) -> JointTrajectory:
        own = self._columns
        return to_timed_trajectory(
            self.names, segment.times, segment.positions[:, own], segment.velocities[:, own]
        )
