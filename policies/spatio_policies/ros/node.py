"""The policy node. It runs the control loop on a thread of its own, so that it always hears "stop"."""

from __future__ import annotations

import math
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from functools import partial

from rclpy.node import Node
from spatio_robot import CONTROL_PERIOD, Kinematics, Plugins, SpatioError
from spatio_robot.ros.arm_parameters import read_arm
from spatio_robot.ros.optional import say_what_is_missing, spatio_actions
from spatio_robot.ros.parameters import Setting, module_parameters, parameter
from spatio_robot.ros.plumbing import WARN, Diagnostics, Problem
from spatio_robot.safety.supervisor import SETTLING
from std_msgs.msg import String

from spatio_policies.executor.executor import SkillsPolicy
from spatio_policies.interfaces import Cameras, GiveUpError, Outcome
from spatio_policies.ros.action import InstructionAction
from spatio_policies.ros.markers import PlanMarkers
from spatio_policies.ros.requests import Progress, Request, Requests
from spatio_policies.ros.topic_arm import TopicArm
from spatio_policies.ros.topic_cameras import TopicCameras
from spatio_policies.runtime.factory import PolicyFactory
from spatio_policies.runtime.loop import run_policy
from spatio_policies.slots import ACTING

# Nothing waits behind these, or the arm would set off by itself once the trouble had passed.
_ENDS_ALL = ("stopped", "unsafe", "timeout")
_SWITCH_INTERVAL = 0.001  # seconds for which a planner may keep Python's lock from the timer
_IDLE = Progress("idle")


class PolicyNode(Node):
    """Instructions are carried out one at a time, in the order of their arrival."""

    def __init__(self) -> None:
        super().__init__("policy")
        sys.setswitchinterval(_SWITCH_INTERVAL)
        arm, names = read_arm(self)
        self._patience = Setting(
            self,
            "give_up_after",
            120.0,
            "Seconds of holding still after which an instruction fails.",
        )
        self._allow_unfamiliar = Setting(
            self, "allow_unfamiliar", False, "Move even if the picture's geometry is in doubt."
        )
        self._kinematics = Kinematics(arm)
        self._pilot = PolicyFactory.load(
            parameter(self, "policy", "skills", "skills, learned, or a trained policy's folder.")
        )
        chosen = module_parameters(self, ACTING.__contains__, "uncertainty", "router", "planner")
        self._pilot = self._pilot.plug_in(Plugins(self._pilot.slots, **chosen))
        self._pilot.check_arm(self._kinematics)
        self._cameras = TopicCameras(self)
        self._arm = TopicArm(
            self,
            self._kinematics,
            names,
            self._cameras.check_heartbeats,
            partial(self._note, "holding"),
        )
        self._markers = PlanMarkers(self, self._kinematics)
        self._requests = Requests(self, self._arm.halt)
        if spatio_actions:
            InstructionAction(self, self._requests)
        say_what_is_missing(self, spatio_interfaces="the execute_instruction action")
        Diagnostics(self, self._assess)

        self._policy: SkillsPolicy | None = None  # the last to start
        self._notes: dict[str, str] = {}  # what each module did for the running instruction
        self._is_started = False  # whether that is the running instruction's
        self._progressed_at, self._said, self._is_open = 0.0, _IDLE, True
        if first := parameter(self, "instruction", "", "An instruction to carry out at start-up."):
            self._requests.on_instruction(String(data=first))
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def _work(self) -> None:
        requests = self._requests
        self._pilot.leave_cores_free()
        while True:
            with requests.lock:
                requests.lock.wait_for(lambda: requests.waiting or not self._is_open)
                if not self._is_open:
                    return
                request = requests.running = requests.waiting.popleft()
                self._arm.release()
            self._notes = {}
            outcome = self._carry_out(request)
            with requests.lock:
                self._arm.release()
                self._said = _IDLE
                requests.finish(outcome, self._notes)
                if outcome.code in _ENDS_ALL:
                    requests.stop_all(Outcome(outcome.code, outcome.reason))
            self._markers.show(None)
            if outcome.code == "cancelled":
                time.sleep(SETTLING)  # The next policy starts from where the arm comes to rest.

    def _carry_out(self, request: Request) -> Outcome:
        pilot, arm, before = self._pilot, self._arm, self._policy
        if pilot.head and (problem := arm.status.get("cannot_stream")):
            return Outcome("impossible", f"A learned policy streams its commands. {problem}")
        self._progressed_at, self._is_started = time.monotonic(), False
        try:
            self._cameras.attend_to(request.id, request.text, pilot.features, pilot.choose_model())
            eyes, only_familiar = self._wait_for_eyes(), not self._allow_unfamiliar.value
            kinematics = self._cameras.with_bodies(self._kinematics)
            policy = pilot.start(kinematics, eyes, request.text, before, only_familiar)
            self._policy, self._is_started = policy, True
            arm.follow(policy)
            try:
                outcome = run_policy(policy, arm, None, math.inf, partial(self._on_tick, policy))
            except GiveUpError as error:
                outcome = error.outcome
            self._notes = policy.notes
        except GiveUpError as error:
            return error.outcome
        except (
            SpatioError
        ) as error:  # a module's or a calibration's fault, which waiting would not mend
            return Outcome("impossible", str(error))
        except Exception as error:  # whoever asked must hear, and the arm must stop
            self.get_logger().error(traceback.format_exc())
            return Outcome("stopped", f"The policy failed: {error!r}.")
        if arm.is_silent and policy.has_moved:
            # It may have parked. Started again, it must not be sent to the middle of this motion.
            self._policy = None
        return policy.stop(outcome)

    def _wait_for_eyes(self) -> Cameras:
        while True:
            self._arm.read()  # It holds while a camera is silent, and hears a cancellation.
            if (eyes := self._cameras.eyes()) is not None:
                return eyes
            self._note("running", f"looking: {self._cameras.take_waiting()}")
            time.sleep(CONTROL_PERIOD)

    def _on_tick(self, policy: SkillsPolicy) -> None:
        self._markers.show(policy.latest_plan)
        if waiting := self._cameras.take_waiting():
            self._note("running", f"{policy.activity}: {waiting}")
        else:
            self._progressed_at = time.monotonic()
            self._note("running", policy.activity)

    def _note(self, state: str, detail: str) -> None:
        """Report what has changed. Raises ``GiveUpError`` once the arm has held still for too long."""
        if time.monotonic() - self._progressed_at > (patience := self._patience.value):
            reason = f"Gave up after holding still for {patience:g} s. {detail}"
            raise GiveUpError(Outcome("timeout", reason))
        policy, request, progress = self._policy, self._requests.running, Progress(state, detail)
        assert request is not None
        if self._is_started and policy and policy.task:
            steps = tuple(step.in_words() for step in policy.task.steps)
            progress = Progress(state, detail, steps, policy.steps_finished, None, policy.notes)
        if progress != self._said:
            self._said = progress
            self._requests.report(request, progress)

    def _assess(self) -> tuple[list[Problem], Mapping[str, object]]:
        said = self._said
        problems = [(WARN, said.detail)] if said.state == "holding" else []
        return problems, {
            "state": said.state,
            "queued": len(self._requests.waiting),
            "moving_ticks": self._arm.moving_ticks,
            "late_ticks": self._arm.late_ticks,
        }

    def wind_down(self) -> None:
        with self._requests.lock:
            self._is_open = False
            self._requests.stop_all(Outcome("cancelled", "The policy node is shutting down."))
            self._requests.lock.notify()

    def destroy_node(self) -> None:
        self.wind_down()
        self._worker.join()
        super().destroy_node()
