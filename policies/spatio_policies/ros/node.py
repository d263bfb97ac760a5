"""The policy node: instructions in, joint targets out at the control rate, whatever perception does."""

from __future__ import annotations

import itertools
import math
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from spatio_perception.language.stopping import calls_for_stop, is_stop
from spatio_perception.language.text import clean_instruction
from spatio_perception.parsing.parser import STOP_AND_MORE
from spatio_robot import (
    CONTROL_PERIOD,
    JointState,
    Kinematics,
    Plugins,
    SafetyStopError,
    SpatioError,
    load_arm,
)
from spatio_robot.ros.joint_reader import JointReader
from spatio_robot.ros.messages import from_json, read_request, to_json, to_trajectory
from spatio_robot.ros.plumbing import (
    LATCHED,
    RELIABLE,
    WARN,
    Diagnostics,
    Problem,
    module_parameters,
    now,
    parameter,
    wall_timer,
)
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from spatio_policies.executor.executor import HALTED, SkillsPolicy
from spatio_policies.interfaces import STOPPED, Outcome
from spatio_policies.ros.topic_source import TopicSource
from spatio_policies.runtime.factory import PolicyFactory
from spatio_policies.slots import ACTING

_MAX_QUEUE = 16
_ARM_TIMEOUT = 1.0


@dataclass(frozen=True)
class _Request:
    id: str | int
    text: str


def _step(policy: SkillsPolicy, state: JointState) -> np.ndarray | Outcome:
    """A module's fault ends the instruction. Waiting would not mend it."""
    try:
        return policy.step(state)
    except SafetyStopError:
        raise
    except SpatioError as error:
        return Outcome("impossible", str(error))


class PolicyNode(Node):
    """Instructions are carried out one at a time, in the order of their arrival."""

    def __init__(self) -> None:
        super().__init__("policy")
        self._arm = load_arm(
            parameter(self, "arm", "so101", "so101, or a YAML file that describes the arm.")
        )
        self._patience = parameter(
            self,
            "give_up_after",
            120.0,
            "Seconds of holding still after which an instruction fails.",
        )
        self._allow_unfamiliar = parameter(
            self,
            "allow_unfamiliar",
            False,
            "Move even if the picture's geometry is in doubt.",
        )
        self._kinematics = Kinematics(self._arm)
        self._pilot = PolicyFactory.load(
            parameter(self, "policy", "skills", "skills, learned, or a trained policy's folder.")
        )
        chosen = module_parameters(self, ACTING.__contains__, "uncertainty", "router", "planner")
        self._pilot = self._pilot.plug_in(Plugins(self._pilot.slots, **chosen))
        self._pilot.check_arm(self._kinematics)
        self._pilot.leave_cores_free()
        self._joints = JointReader(self, self._arm.joints)
        self._eyes = TopicSource(self)
        self._commands = self.create_publisher(JointTrajectory, "joint_trajectory", 1)
        self._status = self.create_publisher(
            String, "status", QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        )
        self.create_subscription(String, "instruction", self._on_instruction, RELIABLE)
        self.create_subscription(String, "arm_status", self._on_arm_status, LATCHED)
        self.create_service(Trigger, "cancel", self._on_cancel)
        wall_timer(self, CONTROL_PERIOD, self._tick)
        Diagnostics(self, self._assess)

        self._queue: deque[_Request] = deque()
        self._numbers = itertools.count(1)
        self._running: _Request | None = None
        self._policy: SkillsPolicy | None = None
        self._command: np.ndarray | None = None
        self._progressed_at, self._said = 0.0, ("", "")
        self._arm_state, self._arm_reason, self._arm_heard_at = "", "", -math.inf
        if first := parameter(self, "instruction", "", "An instruction to carry out at start-up."):
            self._on_instruction(String(data=first))

    def _on_instruction(self, message: String) -> None:
        request = _Request(f"instruction-{next(self._numbers)}", "")
        try:
            request = _Request(*read_request(message, str(request.id)))
            if calls_for_stop(request.text):
                self._stop_all(STOPPED)
                declined = Outcome("not_understood", STOP_AND_MORE.reason)
                self._report_end(request, HALTED if is_stop(request.text) else declined)
                return
            clean_instruction(request.text)
            if len(self._queue) >= _MAX_QUEUE:
                raise SpatioError(f"{_MAX_QUEUE} instructions are waiting already.")
        except SpatioError as error:
            self._report_end(request, Outcome("rejected", str(error)))
            return
        self._queue.append(request)
        self._report(request, "queued", "")

    def _on_arm_status(self, message: String) -> None:
        try:
            status = from_json(message)
        except SpatioError as error:
            self.get_logger().warning(f"arm_status was ignored. {error}", throttle_duration_sec=10)
            return
        before, self._arm_heard_at = self._arm_state, time.monotonic()
        self._arm_state, self._arm_reason = str(status.get("state")), str(status.get("reason"))
        if (
            self._arm_state == "refused"
            and before in ("moving", "holding")
            and self._command is not None
        ):
            self._end_all(Outcome("unsafe", f"The guard stopped the arm. {self._arm_reason}"))

    def _on_cancel(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        count = len(self._queue) + (self._running is not None)
        self._stop_all(Outcome("cancelled", "Cancelled. The arm holds where it is."))
        response.success, response.message = True, f"Cancelled {count} instruction(s)."
        return response

    def _tick(self) -> None:
        if self._arm_state == "estop":
            # Nothing waits behind an emergency stop, or the arm would set off at the reset.
            self._end_all(Outcome("stopped", self._arm_reason))
        if self._running is None and self._queue:
            self._running, self._progressed_at = self._queue.popleft(), time.monotonic()
            self._policy = self._pilot.start(
                self._kinematics,
                self._eyes,
                self._running.text,
                self._policy,
                not self._allow_unfamiliar,
            )
            self._eyes.attend_to(
                self._running.id,
                self._running.text,
                self._pilot.features,
                self._pilot.choose_model(),
            )
        if self._running and self._policy:
            self._advance(self._running, self._policy)
        if self._command is not None:
            self._commands.publish(
                to_trajectory(self._arm.joints, self._command, now(self), CONTROL_PERIOD)
            )

    def _advance(self, request: _Request, policy: SkillsPolicy) -> None:
        arm_silent = time.monotonic() - self._arm_heard_at > _ARM_TIMEOUT
        if arm_silent and policy.has_moved:
            # It may have parked. Started again, it must not be sent to the middle of this motion.
            self._end_all(Outcome("stopped", "The arm's node went silent during the motion."))
            self._policy = None
            return
        try:
            positions = self._joints.read().positions
            self._eyes.check_heartbeat()
            if arm_silent:
                raise SpatioError("The arm's node is silent on arm_status.")
            started = time.monotonic()
            result = _step(policy, JointState(positions, now(self)))
            # Nothing could be heard while a planner was thinking.
            self._arm_heard_at += time.monotonic() - started
        except SafetyStopError as error:
            self._end_all(Outcome("stopped", str(error)))
            return
        except SpatioError as error:
            state, detail = "holding", str(error)
        else:
            if isinstance(result, Outcome):
                self._end(result)
                return
            # A limp arm takes its first command as the sign to power up, so a look sends none.
            self._command = result if policy.has_moved else None
            state, detail = "running", policy.activity
            if self._eyes.waiting_because:
                detail = f"{detail}: {self._eyes.waiting_because}"
            else:
                self._progressed_at = time.monotonic()
        if time.monotonic() - self._progressed_at > self._patience:
            self._end_all(
                Outcome(
                    "timeout", f"Gave up after holding still for {self._patience:g} s. {detail}"
                )
            )
        elif (state, detail) != self._said:
            self._said = state, detail
            self._report(request, state, detail)

    def _end(self, outcome: Outcome) -> None:
        if self._running:
            self._report_end(self._running, outcome)
        self._running, self._command, self._said = None, None, ("", "")

    def _stop_all(self, outcome: Outcome) -> None:
        """The running instruction's outcome says which of its steps were done."""
        if self._running and self._policy:
            self._end(self._policy.stop(outcome))
        self._end_all(outcome)

    def _end_all(self, outcome: Outcome) -> None:
        self._end(outcome)
        while self._queue:
            self._report_end(self._queue.popleft(), outcome)

    def _report_end(self, request: _Request, outcome: Outcome) -> None:
        self._report(
            request,
            "succeeded" if outcome.code == "done" else "failed",
            outcome.reason,
            outcome,
        )

    def _report(
        self, request: _Request, state: str, detail: str, outcome: Outcome | None = None
    ) -> None:
        content = {
            "id": request.id,
            "instruction": request.text,
            "state": state,
            "detail": detail,
            "outcome": outcome and outcome.code,
            "steps_done": outcome and outcome.steps_done,
        }
        self._status.publish(to_json(now(self), content))
        self.get_logger().info(f"{request.text!r} {state}{': ' if detail else ''}{detail}")

    def _assess(self) -> tuple[list[Problem], Mapping[str, object]]:
        state, detail = self._said
        return [(WARN, detail)] if state == "holding" else [], {
            "state": state or "idle",
            "queued": len(self._queue),
        }
