"""An arm behind its own ROS node, as the control loop sees it."""

from __future__ import annotations

import math
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rclpy.node import Node
from spatio_robot import (
    CONTROL_PERIOD,
    JointState,
    Kinematics,
    SafetyStopError,
    SpatioError,
    UnsafeCommandError,
)
from spatio_robot.model.trajectory import smooth_path
from spatio_robot.ros.joint_reader import JointReader
from spatio_robot.ros.messages import (
    SEGMENT_PREFIX,
    from_json,
    header,
    to_timed_trajectory,
    to_trajectory,
)
from spatio_robot.ros.plumbing import LATCHED, RELIABLE, now, wall_timer
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from spatio_policies.executor.stepping import MotionPolicy
from spatio_policies.interfaces import GiveUpError, Outcome
from spatio_policies.motion.primitives import TRAVEL

_SILENCE = 1.0  # seconds without arm_status
_MARGIN = 0.02  # seconds before a tick at which the policy's command for it should be ready
_SEGMENT_WAIT = 30.0  # seconds for which an arm may stand still in a segment
_UNDER_WAY = 9  # control periods by which a moving arm's command may be ahead of its reading
_MOVED = 0.01  # radians
_SLOWEST_RESUME = 0.3  # rad/s
_NO_PATH = np.empty((0, 0))


class TopicArm:
    """The policy's thread reads and sends. Any thread may halt it.

    A timer publishes the latest command at the control rate, however long the policy thinks. If the
    arm's node takes whole segments, each planned motion is sent ahead, and its end is waited for.
    While ``check`` raises, or the arm cannot be read, the arm holds and ``on_hold`` is told why.
    """

    def __init__(
        self,
        node: Node,
        kinematics: Kinematics,
        names: Sequence[str],
        check: Callable[[], None],
        on_hold: Callable[[str], None],
    ) -> None:
        self._node, self._kinematics, self._check, self._on_hold = node, kinematics, check, on_hold
        self._joints = JointReader(node, names)
        self._commands = node.create_publisher(JointTrajectory, "joint_trajectory", 1)
        self._plans = node.create_publisher(JointTrajectory, "planned_trajectory", RELIABLE)
        node.create_subscription(String, "arm_status", self._on_status, LATCHED)
        wall_timer(node, CONTROL_PERIOD, self._tick)
        self.status: dict[str, Any] = {}
        self._heard_at = -math.inf
        self._turn = threading.Condition()
        self._ticks, self._is_stepped, self._returned_at = 0, False, 0.0
        # The ticks in the midst of a planned motion, and those for which the policy was too late.
        self._is_mid_motion, self.moving_ticks, self.late_ticks = False, 0, 0
        self._policy: MotionPolicy | None = None
        self._halt: Outcome | None = None
        self._refusal = ""
        self._command: np.ndarray | None = None
        self._segment = ""  # the id of the one that the command belongs to
        self._whole = self._left = _NO_PATH  # its commands, and those that are still to come
        self._is_broken_off = False

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self._heard_at > _SILENCE

    def follow(self, policy: MotionPolicy) -> None:
        self._policy = policy

    def release(self) -> None:
        """Send no more commands, and forget the last policy and why it ended."""
        with self._turn:
            self._break_off()
            self._policy, self._halt, self._refusal, self._command = None, None, "", None
            self._segment, self._left, self._is_broken_off = "", _NO_PATH, False
            self._is_mid_motion = False

    def halt(self, outcome: Outcome) -> None:
        """Stop the arm now, even if the policy is thinking. Its next call raises ``GiveUpError``."""
        with self._turn:
            self._break_off()
            self._halt, self._command = self._halt or outcome, None
            self._turn.notify_all()

    def read(self) -> JointState:
        while True:
            self._raise_if_ended()
            try:
                positions = self._joints.read().positions
                self._check()
                if self.is_silent:
                    raise SpatioError("The arm's node is silent on arm_status.")
                if self.status.get("state") == "fault":
                    raise SpatioError(str(self.status.get("reason")))
            except SpatioError as error:
                self._break_off()
                self._on_hold(str(error))
                self._pass_tick()
            else:
                return JointState(positions, now(self._node))

    def send(self, target: np.ndarray) -> None:
        policy = self._policy
        assert policy is not None
        self._is_mid_motion = policy.ahead is not None and len(policy.ahead) > 0
        # A limp arm takes its first command as the sign to power up, so a look sends none.
        if not policy.has_moved:
            self._pass_tick()
        elif "segment" not in self.status:
            self._pass_tick(target)
        else:
            self._send_in_segments(target, policy.ahead)

    def _send_in_segments(self, target: np.ndarray, ahead: np.ndarray | None) -> None:
        self._is_broken_off |= bool(self._segment) and self._segment_state == "dropped"
        is_repeat = self._command is not None and np.array_equal(target, self._command)
        if ahead is None and not is_repeat:
            with self._turn:
                self._break_off()
                self._segment, self._left, self._is_broken_off = "", _NO_PATH, False
        elif ahead is None and not len(self._left):
            pass  # The arm stands at the end of its segment.
        else:
            path = np.vstack([target, *([] if ahead is None else [ahead])])
            if self._is_broken_off or not np.array_equal(path, self._left):
                self._start(path)
            self._left = path[1:]
            while not len(self._left) and not self._reaches("done"):
                self._start(path)
        self._pass_tick(target)

    def _start(self, path: np.ndarray) -> None:
        """Send a segment, and wait until the arm is on its way."""
        while True:
            whole = np.vstack([*self._still_to_cover(), *path])
            planned = self._resumed(whole) if self._is_broken_off else whole
            times = CONTROL_PERIOD * np.arange(1, len(planned) + 1)
            plan = to_timed_trajectory(self._kinematics.description.joints, times, planned)
            with self._turn:
                self._raise_if_ended()
                self._segment, self._is_broken_off = f"{SEGMENT_PREFIX}{uuid.uuid4().hex}", False
                self._command, self._whole, self._left = path[0], whole, path
                plan.header = header(now(self._node), self._segment)
                self._plans.publish(plan)
            if self._reaches("running", "done"):
                return

    def _still_to_cover(self) -> np.ndarray:
        """Return the commands that the policy has passed and a slowed arm has not.

        Without them, the arm would leave its route for a straight line to the policy's next command.
        """
        passed = self._whole[: len(self._whole) - len(self._left)]
        if not self._segment or self._segment_state == "done" or not len(passed):
            return _NO_PATH
        nearest = int(np.abs(passed - self.read().positions)[:, :-1].max(axis=1).argmin())
        return passed[nearest + (1 if self._is_broken_off else _UNDER_WAY) :]

    def _resumed(self, path: np.ndarray) -> np.ndarray:
        """Return the rest of a motion, timed afresh for an arm that has stopped on the way."""
        kinematics, here = self._kinematics, self.read().positions
        start = np.append(here[:-1], path[0, -1]).clip(kinematics.lower, kinematics.upper)
        fastest = np.abs(np.diff(path, axis=0)).max(initial=0) / CONTROL_PERIOD
        speeds = np.minimum(max(fastest, _SLOWEST_RESUME), TRAVEL * kinematics.speeds)
        return smooth_path(np.vstack([start, path]), speeds, 0.3, kinematics.accelerations / 2)

    @property
    def _segment_state(self) -> str:
        status = self.status
        return str(status.get("segment_state")) if status.get("segment") == self._segment else ""

    def _reaches(self, *states: str) -> bool:
        """Wait for the segment to get to one of these states. Return False if it is broken off."""
        stood, since = None, time.monotonic()
        while time.monotonic() - since < _SEGMENT_WAIT:
            if self._segment_state in states:
                return True
            self._is_broken_off |= self._segment_state == "dropped"
            self._pass_tick()
            here = self.read().positions
            if self._is_broken_off:
                return False
            if stood is None or np.abs(here - stood).max() > _MOVED:
                stood, since = here, time.monotonic()
        raise SafetyStopError("The arm's node did not get through a planned motion.")

    def _break_off(self) -> None:
        """Stop a segment that is under way. Streamed commands stop by themselves."""
        with self._turn:
            if self._segment and self._segment_state != "done" and not self._is_broken_off:
                self._is_broken_off = True
                self._plans.publish(JointTrajectory(header=header(now(self._node), self._segment)))

    def _raise_if_ended(self) -> None:
        if self._halt:
            raise GiveUpError(self._halt)
        if self.status.get("state") == "estop":
            raise GiveUpError(Outcome("stopped", str(self.status.get("reason"))))
        if self._refusal:
            raise UnsafeCommandError(self._refusal)
        if self.is_silent and self._policy is not None and self._policy.has_moved:
            raise SafetyStopError("The arm's node went silent during the motion.")

    def _pass_tick(self, command: np.ndarray | None = None) -> None:
        """Hand the timer a command, or leave it the last, and return in time for the next one."""
        thinking = time.monotonic() - self._returned_at
        with self._turn:
            self._raise_if_ended()
            self._command = self._command if command is None else command
            ticks, self._is_stepped = self._ticks, True
            self._turn.wait_for(lambda: self._ticks > ticks or self._halt)
        # The later the policy reads the arm, the more of this command's effect it sees.
        time.sleep(max(CONTROL_PERIOD - _MARGIN - thinking, 0))
        self._returned_at = time.monotonic()

    def _tick(self) -> None:
        with self._turn:
            if self._is_mid_motion:
                self.moving_ticks += 1
                self.late_ticks += not self._is_stepped
            self._ticks, self._is_stepped = self._ticks + 1, False
            self._turn.notify_all()
            if self._command is not None:
                joints = self._kinematics.description.joints
                message = to_trajectory(joints, self._command, now(self._node), CONTROL_PERIOD)
                message.header.frame_id = self._segment
                self._commands.publish(message)

    def _on_status(self, message: String) -> None:
        try:
            status = from_json(message)
        except SpatioError as error:
            self._node.get_logger().warning(
                f"arm_status was ignored. {error}", throttle_duration_sec=10
            )
            return
        before, self.status, self._heard_at = self.status.get("state"), status, time.monotonic()
        is_newly_refused = status.get("state") == "refused" and before in ("moving", "holding")
        if self._command is not None and (is_newly_refused or self._segment_state == "refused"):
            self._refusal = str(status.get("reason"))
