"""The topics, actions and parameters of emulated ros2_control controllers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future
from spatio_robot import SpatioError
from spatio_robot.ros.messages import to_duration, to_seconds
from spatio_robot.ros.optional import control_actions
from trajectory_msgs.msg import JointTrajectory

from spatio_sim.emulator.trajectory_controller import TrajectoryController

_FEEDBACK_PERIOD = 0.05
_STALL = 0.3  # seconds for which a gripper stands still before it gives up
_STILL, _THERE = 0.02, 0.01  # shares of a gripper's top speed, and of what it covers in a second

# The seconds now, and the positions and velocities of a controller's joints.
Measure = Callable[[], tuple[float, np.ndarray, np.ndarray]]


class _OneGoal:
    """An action server whose new goal aborts the last. ``start`` raises ``SpatioError`` to reject one."""

    def __init__(
        self,
        node: Node,
        kind: Any,
        name: str,
        start: Callable[[Any], None],
        on_cancel: Callable[[], None],
    ) -> None:
        self._node, self._kind, self._start, self._stop = node, kind, start, on_cancel
        self.goal: Any = None  # the one that is running
        ActionServer(
            node,
            kind,
            name,
            self._execute,
            goal_callback=self._on_goal,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
        )

    def end(self, succeeded: bool, **result: object) -> None:
        goal, self.goal = self.goal, None
        if goal is not None:
            goal.ending.set_result((succeeded, self._kind.Result(**result)))

    def _on_goal(self, request: Any) -> GoalResponse:
        try:
            self._start(request)
        except SpatioError as error:
            self._node.get_logger().error(str(error))
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _on_accepted(self, goal: Any) -> None:
        self.end(False)
        goal.ending, self.goal = Future(executor=self._node.executor), goal
        goal.execute()

    def _on_cancel(self, goal: Any) -> CancelResponse:
        if goal is self.goal:
            self._stop()
            self.end(False)
        return CancelResponse.ACCEPT

    async def _execute(self, goal: Any) -> Any:
        succeeded, result = await goal.ending
        if succeeded:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return result


class EmulatedTrajectoryController:
    """An emulated trajectory controller's topic, parameters and action.

    It offers ``follow_joint_trajectory`` beside its topic if control_msgs is installed.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        controller: TrajectoryController,
        measure: Measure,
        path_tolerance: float,
    ) -> None:
        """Serve ``controller``.

        A goal is aborted once a joint is ``path_tolerance`` off its path.
        """
        self._node, self._measure, self._controller = node, measure, controller
        self._tolerance, self._reported_at = path_tolerance, 0.0
        reader = node.create_subscription(JointTrajectory, topic, self._on_message, 10)
        name = reader.topic_name.rpartition("/")[0]
        node.create_service(GetParameters, f"{name}/get_parameters", self._on_get_parameters)
        self._goals = control_actions and _OneGoal(
            node,
            control_actions.FollowJointTrajectory,
            f"{name}/follow_joint_trajectory",
            lambda goal: self._start(goal.trajectory),
            self.hold,
        )

    def hold(self) -> None:
        self._controller.hold(self._measure()[1])

    def command(self, then: float) -> np.ndarray:
        """Return where its joints are to be at that time."""
        if self._goals and self._goals.goal:
            self._watch_goal()
        return self._controller.sample(then)

    def _watch_goal(self) -> None:
        (now, positions, _), controller = self._measure(), self._controller
        if np.abs(controller.sample(now) - positions).max() > self._tolerance:
            self.hold()
            self._goals.end(False, error_code=-4, error_string="The path tolerance was violated.")
        elif now >= controller.ends_at:
            self._goals.end(True)
        elif now - self._reported_at >= _FEEDBACK_PERIOD:
            self._reported_at, feedback = now, control_actions.FollowJointTrajectory.Feedback()
            feedback.desired.time_from_start = to_duration(controller.progress(now))
            self._goals.goal.publish_feedback(feedback)

    def _on_message(self, message: JointTrajectory) -> None:
        try:
            self._start(message)
        except SpatioError as error:
            self._node.get_logger().error(str(error), throttle_duration_sec=5)

    def _start(self, message: JointTrajectory) -> None:
        now, positions, velocities = self._measure()
        points = [
            (to_seconds(point.time_from_start), point.positions, point.velocities)
            for point in message.points
        ]
        self._controller.start(message.joint_names, points, (positions, velocities), now)

    def _on_get_parameters(self, request: Any, response: Any) -> Any:
        values = {
            "joints": self._controller.joints,
            "interpolate_from_desired_state": self._controller.from_desired,
        }
        # As in rclcpp, one unknown name empties the answer.
        if set(request.names) <= set(values):
            response.values = [
                Parameter(name, value=values[name]).get_parameter_value() for name in request.names
            ]
        return response


class EmulatedGripperController:
    """A ``GripperCommand`` or ``ParallelGripperCommand`` action. It aborts on a stall, and presses on."""

    def __init__(self, node: Node, action: str, kind: str, speed: float, measure: Measure) -> None:
        self._speed, self._measure = speed, measure
        self._goals = _OneGoal(node, getattr(control_actions, kind), action, self._start, self.hold)
        self._commanded_at = self._moved_at = measure()[0]
        self.hold()

    def hold(self) -> None:
        self._goal = self._command = self._measure()[1]

    def command(self, then: float) -> np.ndarray:
        now, position, velocity = self._measure()
        step, self._commanded_at = self._speed * max(then - self._commanded_at, 0), then
        self._command = self._command + (self._goal - self._command).clip(-step, step)
        if abs(velocity[0]) > _STILL * self._speed:
            self._moved_at = now
        if abs(position[0] - self._goal[0]) < _THERE * self._speed:
            self._goals.end(True, reached_goal=True)
        elif now - self._moved_at > _STALL:
            self._goals.end(False, stalled=True)
        return self._command

    def _start(self, request: Any) -> None:
        goal = np.atleast_1d(request.command.position)
        if len(goal) != 1:
            raise SpatioError("A gripper's goal has one position.")
        self._moved_at, self._command, _ = self._measure()
        self._goal = goal
