"""Nodes that own an arm. Whatever sends them commands, they apply the guard themselves."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from spatio_robot.errors import SafetyStopError, SpatioError
from spatio_robot.model.arm import CONTROL_PERIOD, JointState
from spatio_robot.model.description import ArmDescription
from spatio_robot.model.kinematics import Kinematics
from spatio_robot.ros.messages import in_order, to_json, to_seconds
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import ERROR, LATCHED, NEWEST, Diagnostics, Problem, now, wall_timer
from spatio_robot.safety.supervisor import Supervisor

_TICK = CONTROL_PERIOD / 2
_STATUS_PERIOD = 0.25


class GuardedArmNode(Node, ABC):
    """The base class of the arm nodes, which pass every command through the guard.

    A subclass calls ``serve`` once it can be measured and driven.
    """

    @abstractmethod
    def measure(self) -> JointState:
        """Return the joints' present state. Raises ``SpatioError`` if it is not known."""

    @abstractmethod
    def drive(self, target: np.ndarray, following: bool) -> None:
        """Send a joint target to the arm.

        This is called 60 times a second. While ``following`` is false, no command is being followed
        and the target holds the arm.
        """

    @property
    def busy(self) -> bool:
        """Whether the subclass is moving the arm by itself, and must be left alone meanwhile."""
        return False

    @property
    def is_sound(self) -> bool:
        """Whether the latest reading could be used."""
        return self.measured is not None and not self._fault

    def time(self) -> float:
        """Return the seconds by which commands are timed."""
        return time.monotonic()

    def details(self) -> Mapping[str, object]:
        """Return further entries for ``arm_status`` and the diagnostics."""
        return {}

    def serve(self, arm: ArmDescription) -> None:
        self._kinematics = Kinematics(arm)
        self._timeout = parameter(
            self, "command_timeout", 0.3, "Seconds without a command after which the arm holds."
        )
        self.supervisor: Supervisor | None = None
        self.measured: JointState | None = None
        self.stop_cause: SafetyStopError | None = None
        self._fault = "Starting."
        self._announced: dict[str, object] = {}
        self._announced_at = 0.0
        self._status = self.create_publisher(String, "arm_status", LATCHED)
        self.create_subscription(JointTrajectory, "joint_trajectory", self._on_command, NEWEST)
        self.create_service(Trigger, "estop", self._on_estop)
        self.create_service(Trigger, "reset", self._on_reset)
        wall_timer(self, _TICK, self._tick)
        Diagnostics(self, self._assess)

    def start_afresh(self) -> None:
        """Forget the last command, as when the arm is replaced. An emergency stop stays on."""
        self.supervisor = self.measured = None

    def _on_command(self, message: JointTrajectory) -> None:
        if self.supervisor is None or not self.is_sound:
            return
        try:
            if len(message.points) != 1:
                raise SpatioError(
                    f"It has {len(message.points)} points. Stream one point a message."
                )
            self.check_stamp(message)
            self.on_point(message, self.supervisor)
        except SpatioError as error:
            self.supervisor.refuse(f"A command was refused. {error}")

    def check_stamp(self, message: JointTrajectory) -> None:
        stamp = to_seconds(message.header.stamp)
        if stamp and abs(now(self) - stamp) > self._timeout:
            raise SpatioError("Its stamp is not recent. Check the clocks and use_sim_time.")

    def on_point(self, message: JointTrajectory, supervisor: Supervisor) -> None:
        """Make a streamed point the target. Raises ``SpatioError`` to refuse it."""
        assert self.measured is not None
        joints = self._kinematics.description.joints
        target = in_order(joints, message.joint_names, message.points[0].positions)
        supervisor.command(target, self.measured.positions, self.time())

    def _on_estop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.stop_cause = SafetyStopError("Emergency stop.")
        self._tick()
        response.success, response.message = True, self._state()[1]
        return response

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self.busy:
            response.success, response.message = False, "The arm is parking. Try again afterwards."
            return response
        self.stop_cause = None
        if self.supervisor:
            self.supervisor.reset()
        response.success, response.message = True, "Released. The arm holds until it is commanded."
        return response

    def _tick(self) -> None:
        if not self.busy:
            self._supervise()
        self.announce()

    def _supervise(self) -> None:
        before = self.measured.stamp if self.measured else -np.inf
        try:
            self.measured, self._fault = self.measure(), ""
        except SpatioError as error:
            self._fault = str(error)
            if isinstance(error, SafetyStopError):
                self.stop_cause = self.stop_cause or error
            if self.supervisor:
                self.supervisor.pause("A fault broke off the last command.")
        if self.measured:
            self.supervisor = self.supervisor or Supervisor(
                self._kinematics, self.measured.positions, self._timeout
            )
            if self.stop_cause and self.stop_cause is not self.supervisor.guard.stopped:
                # A reading that is stale must not pull the arm back.
                stale = self._fault or self.measured.stamp <= before
                here = self.supervisor.guard.last if stale else self.measured.positions
                self.supervisor.stop(self.stop_cause, here)
            target = self.supervisor.tick(self.measured, self.time())
            self.drive(target, self.supervisor.state == "moving")
            self.stop_cause = self.supervisor.guard.stopped

    def announce(self) -> None:
        """Publish ``arm_status`` if it has changed, or is due."""
        state, reason = self._state()
        status = {"state": state, "reason": reason, **self.details()}
        if status != self._announced or time.monotonic() - self._announced_at > _STATUS_PERIOD:
            self._announced, self._announced_at = status, time.monotonic()
            self._status.publish(to_json(now(self), status))

    def _state(self) -> tuple[str, str]:
        if self.stop_cause:
            return "estop", f"{self.stop_cause} Call reset to go on."
        if self._fault or self.supervisor is None:
            return "fault", self._fault
        return self.supervisor.state, self.supervisor.reason

    def _assess(self) -> tuple[list[Problem], Mapping[str, object]]:
        state, reason = self._state()
        problems = [] if state in ("holding", "moving") else [(ERROR, reason)]
        return problems, {"state": state, **self.details()}
