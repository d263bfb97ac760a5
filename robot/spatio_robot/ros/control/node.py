"""The arm node for a ros2_control arm."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from spatio_robot.errors import SpatioError
from spatio_robot.model.arm import JointState
from spatio_robot.ros.arm_node import GuardedArmNode
from spatio_robot.ros.arm_parameters import read_arm
from spatio_robot.ros.control.controllers import Controllers
from spatio_robot.ros.joint_reader import JointReader
from spatio_robot.ros.messages import SEGMENT_PREFIX, in_order, to_seconds
from spatio_robot.ros.optional import say_what_is_missing
from spatio_robot.ros.plumbing import RELIABLE, now
from spatio_robot.safety.segments import MAX_POINTS, Segment
from spatio_robot.safety.supervisor import SETTLING, Supervisor

_THERE = 0.02  # radians
_FLUSH = 0.2  # seconds for a last message to leave


@dataclass
class _Order:
    """A segment that was asked for. ``state`` is waiting, sent, running, done, dropped or refused."""

    id: str
    stamp: float
    path: np.ndarray  # (T, joints)
    state: str = "waiting"

    @property
    def is_under_way(self) -> bool:
        return self.state in ("sent", "running")


class ArmNode(GuardedArmNode):
    """The node that checks each planned segment whole, and hands it to the controllers.

    A segment runs only while points that carry its id keep coming on ``joint_trajectory``. Any
    other point is streamed, if the controller can follow a stream.
    """

    def __init__(self) -> None:
        super().__init__("arm")
        self._arm, names = read_arm(self)
        self._joints = JointReader(self, names)
        self._controllers = Controllers(self, names, self._arm.gripper)
        self._order = _Order("", 0.0, np.empty(0), "dropped")
        self._streamed: np.ndarray | None = None
        self._stopped_at = -np.inf
        self._is_live = False  # whether a segment was being kept alive at the last tick
        self._is_closing = False
        self._is_simulated = self.get_parameter("use_sim_time").value
        self.create_subscription(JointTrajectory, "planned_trajectory", self._on_plan, RELIABLE)
        self.serve(self._arm)
        say_what_is_missing(self, control_msgs="the controllers' actions")

    def time(self) -> float:
        # A simulated controller runs its trajectories in simulated time.
        return now(self) if self._is_simulated else super().time()

    def measure(self) -> JointState:
        if self._is_closing:
            raise SpatioError("The arm's node is shutting down.")
        self._controllers.check()
        problems = self._controllers.problems()
        try:
            state = self._joints.read()
        except SpatioError as error:
            raise SpatioError(" ".join([str(error), *problems])) from error
        if problems:
            raise SpatioError(" ".join(problems))
        return state

    def details(self) -> Mapping[str, object]:
        return {
            "segment": self._order.id,
            "segment_state": self._order.state,
            "cannot_stream": self._controllers.streaming_problem(),
            "interface": self._controllers.interface,
        }

    def _on_plan(self, message: JointTrajectory) -> None:
        """Check and start a planned segment. A plan with no points stops the running one."""
        supervisor = self.supervisor
        order = _Order(message.header.frame_id, to_seconds(message.header.stamp), np.empty(0))
        if supervisor is None or not self.is_sound or not message.points:
            order.state = "dropped"
        else:
            try:
                order.path = self._read_plan(message)
            except SpatioError as error:
                order.state = "refused"
                supervisor.refuse(f"A plan was refused. {error}")
        if supervisor and order.state == "waiting":
            supervisor.keep_alive(self.time())
            self._start(order, supervisor)
        if supervisor and not order.is_under_way:
            self._stop(supervisor)
        self._order = order
        self.announce()

    def _read_plan(self, message: JointTrajectory) -> np.ndarray:
        self.check_stamp(message)
        if len(message.points) > MAX_POINTS:
            raise SpatioError(f"It has over {MAX_POINTS} points.")
        joints, names = self._arm.joints, message.joint_names
        return np.array([in_order(joints, names, point.positions) for point in message.points])

    def _start(self, order: _Order, supervisor: Supervisor) -> None:
        # Just after a stop, late readings do not yet show where the arm has come to rest.
        if self.measured is None or self.time() - self._stopped_at < SETTLING:
            return
        if supervisor.guard.stopped or not supervisor.is_alive(self.time()):
            order.state = "dropped"
        elif (segment := supervisor.plan(order.path, self.measured.positions)) is None:
            order.state = "refused"
        else:
            self._controllers.follow(segment)
            supervisor.follow(segment, self.time())
            order.state, self._streamed = "sent", None

    def _stop(self, supervisor: Supervisor) -> None:
        if self._order.is_under_way:
            supervisor.drop_segment()
            self._is_live = False
            self._brake(supervisor)
            self._order.state, self._stopped_at = "dropped", self.time()

    def _brake(self, supervisor: Supervisor) -> None:
        assert self.measured is not None
        self._controllers.stop(Segment.stopping(supervisor.guard, self.measured.positions))

    def on_point(self, message: JointTrajectory, supervisor: Supervisor) -> None:
        order = self._order
        if message.header.frame_id.startswith(SEGMENT_PREFIX):
            supervisor.keep_alive(self.time())
        elif 0 < to_seconds(message.header.stamp) <= order.stamp:
            return  # It was overtaken by the plan, which comes on another topic.
        elif problem := self._controllers.streaming_problem():
            raise SpatioError(problem)
        elif order.is_under_way:
            self._stop(supervisor)
        elif self.time() - self._stopped_at >= SETTLING:
            super().on_point(message, supervisor)

    def drive(self, target: np.ndarray, following: bool) -> None:
        supervisor, order = self.supervisor, self._order
        assert supervisor is not None
        was_live, self._is_live = self._is_live, supervisor.segment is not None
        if order.state == "waiting" and self.is_sound:
            self._start(order, supervisor)
        elif supervisor.segment is not None:
            self._track(order, supervisor, supervisor.segment)
        elif order.is_under_way:
            self._stop(supervisor)
        elif was_live and supervisor.guard.stopped:
            # The controller would go on pressing towards the end of the segment that has just run.
            self._brake(supervisor)
        else:
            self._stream(target, following)

    def _track(self, order: _Order, supervisor: Supervisor, segment: Segment) -> None:
        """Update the order's state from the controller's progress, which a slider may slow."""
        controllers, moment = self._controllers, self.time()
        supervisor.keep_pace(controllers.delay, controllers.progress, moment)
        if not order.is_under_way or self.measured is None:
            return
        elapsed = supervisor.elapsed(moment) - controllers.delay
        # A controller may never give its result, if noise keeps it from seeing the arm at rest.
        is_there = np.abs(self.measured.positions - segment.positions[-1])[:-1].max() < _THERE
        has_ended = (
            is_there or not controllers.arm_is_moving
        ) and not controllers.gripper_is_moving
        if elapsed >= segment.duration and has_ended:
            order.state = "done"
        elif elapsed >= segment.lead:
            order.state = "running"

    def _stream(self, target: np.ndarray, following: bool) -> None:
        # The controller keeps its last point, so a hold is sent once, and nothing at start-up.
        if following or (self._streamed is not None and not np.array_equal(target, self._streamed)):
            self._streamed = target
            self._controllers.stream(target)

    def wind_down(self) -> None:
        self._is_closing = True

    def destroy_node(self) -> None:
        # After a crash nothing has wound down, and the controller would run on unwatched.
        if self.supervisor and self._order.is_under_way:
            self._stop(self.supervisor)
            time.sleep(_FLUSH)
        super().destroy_node()
