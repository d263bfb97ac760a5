"""Instructions on an SO-101, from the first look to the parked arm."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from types import TracebackType
from typing import Any

import numpy as np
from spatio_perception import Perceiver, Perception, Scene
from spatio_perception.language.intents import plan_of
from spatio_perception.language.stopping import is_stop
from spatio_perception.scene.fusion import fuse
from spatio_robot import CONTROL_PERIOD, Camera, SafetyStopError
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.so101.session import Session, driving
from spatio_robot.drivers.webcam import Webcam
from spatio_robot.safety.parking import hold

from spatio_policies.executor.executor import HALTED, SkillsPolicy
from spatio_policies.executor.mover import WORTH_ANOTHER_LOOK
from spatio_policies.grounding.camera_check import check_camera
from spatio_policies.grounding.goals import NO_TABLE, unfamiliar
from spatio_policies.interfaces import STOPPED, Outcome
from spatio_policies.runtime.console import Console
from spatio_policies.runtime.factory import PolicyFactory
from spatio_policies.runtime.loop import run_policy
from spatio_policies.runtime.preview import Preview, preview
from spatio_policies.runtime.rerun_log import RerunLog
from spatio_policies.runtime.webcams import Webcams

_TIME_LIMIT = 180.0  # seconds for each move
_POSE_BY_HAND = "A dry run moves nothing, so hold the arm by hand where its camera sees the table."


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    first_look: Perception
    preview: Preview  # as planned from the first look
    ending: str = "The arm was not moved."


@dataclass
class ArmRun:
    """Nothing is written to the arm until a look gives reason to move. It is then held until ``finish``.

    "Stop" on the ``console`` stops it. If the run ``asks``, questions go there too. Any camera may
    ride on the arm. Reports show the first fixed one, if there is one.
    """

    perceiver: Perceiver
    arm: SO101Arm
    webcam: Webcam
    camera: Camera
    dry_run: bool = False
    allow_unfamiliar: bool = False
    patience: float | None = 0.0
    on_activity: Callable[[str], None] = lambda _: None
    pilot: PolicyFactory | None = None
    log: RerunLog | None = None
    console: Console | None = None
    asks: bool = False
    more_cameras: Sequence[tuple[Webcam, Camera]] = ()

    def __post_init__(self) -> None:
        self._pilot = self.pilot or PolicyFactory()
        self._pilot.pair_with(self.perceiver.fingerprint)
        self._held, self._said = ExitStack(), ""
        self._session: Session | None = None
        self._policy: SkillsPolicy | None = None
        self._first_look: Perception | None = None
        self._is_told_to_stop = self._has_ended = self._was_holding = False
        cameras, features = [(self.webcam, self.camera), *self.more_cameras], self._pilot.features
        webcams = Webcams(self.perceiver, self.arm, cameras, self.patience, features, self._saw)
        self._webcams = self._held.enter_context(closing(webcams))

    def __enter__(self) -> ArmRun:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        session, is_holding = (
            self._session,
            self._was_holding and self._policy and self._policy.held,
        )
        if (
            error
            and session
            and not session.guard.stopped
            and (is_holding or self._is_told_to_stop)
        ):
            hold(self.arm, session.guard, SafetyStopError(str(error)))
        self._held.__exit__(kind, error, trace)

    def _saw(self, seen: Perception, number: int) -> None:
        if number == 0:
            self._first_look = self._first_look or seen
        if self.log:
            self.log.saw(seen, number)

    def follow(self, instruction: str) -> Report:
        """Carry out one instruction, and leave the arm as that ends, perhaps holding something."""
        kinematics, eyes = self.arm.kinematics, self._webcams.eyes
        policy = self._pilot.start(
            kinematics, eyes, instruction, self._policy, not self.allow_unfamiliar
        )
        policy.asker = self.console if self.asks else None
        was_told, self._is_told_to_stop, planned = self._is_told_to_stop, is_stop(instruction), None
        previous = self._first_look
        if self._session is None:
            first = self._look_first(instruction, policy)
            if not self._is_worth_moving(first):
                return first
            self._session, planned = self._held.enter_context(driving(self.arm)), first.preview
            if not self._webcams.fixed:
                # What a folded arm's camera saw is not what it will act on.
                previous, self._first_look, planned = first.first_look, None, None
        else:
            self._first_look = None
        self._policy = policy
        self._session.router = lambda start, goal: policy.surroundings.route(
            start, goal, policy.held
        )
        outcome = self._run(policy)
        self._is_told_to_stop |= was_told and not policy.has_moved
        self._was_holding = policy.held is not None
        self._has_ended |= outcome.code in ("stopped", "unsafe")
        seen = self._first_look = self._first_look or previous
        assert seen is not None
        planned = replace(planned or Preview(outcome), notes=policy.notes)
        return Report(outcome, seen, planned, "The arm holds where it is.")

    def _look_first(self, instruction: str, policy: SkillsPolicy) -> Report:
        """Check and plan from the fixed cameras, or else from a carried one. The arm is not moved."""
        kinematics, self._first_look = self.arm.kinematics, None
        seen, *others = looks = [
            self.perceiver.perceive(image, camera, instruction=instruction, stamp=stamp)
            for (image, stamp), camera in self._webcams.capture()[: len(self._webcams.fixed) or 1]
        ]
        for number, look in enumerate(looks):
            self._saw(look, number)
        joints = self.arm.read().positions
        scene = fuse([look.scene for look in looks])
        first = preview(policy, kinematics, scene, joints, self.allow_unfamiliar)
        if self._is_told_to_stop:
            first = Preview(HALTED)
        elif not self._webcams.fixed:
            if not _is_understood(seen.scene):
                # The fault is in the words, however doubtful a folded arm's picture is.
                first = preview(policy, kinematics, replace(seen.scene, aligned=True), joints, True)
            elif self.dry_run and first.outcome.code != "planned":
                reason = f"{first.outcome.reason} {_POSE_BY_HAND}"
                first = replace(first, outcome=replace(first.outcome, reason=reason))
        elif refusal := self._distrust_any(others, joints):
            first = Preview(refusal)
        elif first.outcome.code != "unfamiliar" and (
            moved := check_camera(kinematics, seen.scene, joints)
        ):
            first = Preview(moved)
        elif (
            first.outcome.code != "unfamiliar"
            and seen.scene.aligned
            and self._pilot.was_taught(instruction)
        ):
            first = Preview(Outcome("planned", "The plan is to do as it was taught."))
        return Report(first.outcome, seen, first)

    def _distrust_any(self, others: Sequence[Perception], joints: np.ndarray) -> Outcome | None:
        """Return a refusal if a fixed camera after the first has moved, or its picture is in doubt."""
        for number, scene in enumerate((seen.scene for seen in others), 2):
            if not (scene.familiar or self.allow_unfamiliar):
                refusal: Outcome | None = unfamiliar(scene)
            else:
                moved = check_camera(self.arm.kinematics, scene, joints)
                refusal = moved or (None if scene.aligned else NO_TABLE)
            if refusal:
                return replace(refusal, reason=f"Fixed camera {number}: {refusal.reason}")
        return None

    def _is_worth_moving(self, first: Report) -> bool:
        intent, code = first.first_look.scene.intent, first.outcome.code
        # An object that the model knows may be hidden by the arm, which can move aside to look.
        maybe_hidden = code in WORTH_ANOTHER_LOOK and intent is not None and not intent.unknown
        if not self._webcams.fixed:
            # A camera on the arm sees the table only once the arm has risen.
            maybe_hidden = _is_understood(first.first_look.scene)
        if self.console and self.console.wants_stop():
            self._is_told_to_stop = True
        return not (self.dry_run or self._is_told_to_stop) and (code == "planned" or maybe_hidden)

    def _run(self, policy: SkillsPolicy) -> Outcome:
        session = self._session
        assert session is not None

        def on_tick() -> None:
            session.check_signals()
            self._webcams.poll()
            if self.log:
                self.log.moved(policy)
            if policy.activity != self._said:
                self._said = policy.activity
                self.on_activity(self._said)
            if self.console and self.console.wants_stop():
                self._is_told_to_stop = True
                policy.stop()

        try:
            return run_policy(policy, self.arm, session.guard, _TIME_LIMIT, on_tick)
        except KeyboardInterrupt:
            self._has_ended = True
            return Outcome("cancelled", "Interrupted.")

    @property
    def can_go_on(self) -> bool:
        return not self._has_ended

    def wait(self) -> None:
        """Keep the arm still and watched for one control period."""
        self._webcams.poll()
        if session := self._session:
            if session.interrupted:
                session.interrupted = False  # so that what is held can still be put back
                raise KeyboardInterrupt
            session.guard.watch(self.arm.read())
            self.arm.send(session.guard.brake())
        else:
            time.sleep(CONTROL_PERIOD)

    def finish(self, last: Report) -> Report:
        """Put back what is held, and park. After "stop" it holds, unless the person then quit."""
        session, policy, outcome = self._session, self._policy, last.outcome
        if session is None or policy is None:
            is_called_off = self._is_told_to_stop and outcome.code == "planned"
            return replace(last, outcome=STOPPED) if is_called_off else last
        self._is_told_to_stop &= not (self.console and self.console.has_quit)
        if not (self._has_ended or self._is_told_to_stop):
            # A released gripper would drop what was lifted.
            policy.clear_up()
            if (cleared := self._run(policy)).code != "done":
                outcome = cleared
                if policy.held and not (session.guard.stopped or session.interrupted):
                    hold(self.arm, session.guard, SafetyStopError(cleared.reason))
        if self._is_told_to_stop and not session.guard.stopped:
            hold(self.arm, session.guard, SafetyStopError("It was told to stop."))
        if not session.guard.stopped:
            self.on_activity("parking")
        self._held.close()
        if outcome.code == "done" and not (session.parked or self._is_told_to_stop):
            outcome = Outcome("stopped", f"{outcome.reason} But the arm could not be put away.")
        return replace(last, outcome=outcome, ending=session.ending)


def _is_understood(scene: Scene) -> bool:
    """Return whether the instruction asks for a motion, in names that the model can read."""
    steps = plan_of(scene.intent).steps
    is_read = scene.intent is not None and not scene.intent.unknown
    return is_read and bool(steps) and all(step.object for step in steps)


def carry_out(
    instruction: str,
    perceiver: Perceiver,
    arm: SO101Arm,
    webcam: Webcam,
    camera: Camera,
    **settings: Any,
) -> Report:
    """Follow one instruction, and park. ``settings`` are those of an ``ArmRun``."""
    with ArmRun(perceiver, arm, webcam, camera, **settings) as run:
        return run.finish(run.follow(instruction))
