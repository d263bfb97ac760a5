"""One instruction on an SO-101, from the first look to the parked arm."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from spatio_perception import Perceiver, Perception
from spatio_robot import Camera, SafetyStopError
from spatio_robot.drivers.so101.driver import SO101Arm
from spatio_robot.drivers.so101.session import driving
from spatio_robot.drivers.webcam import Webcam
from spatio_robot.safety.parking import hold

from spatio_policies.executor.executor import WORTH_ANOTHER_LOOK
from spatio_policies.grounding.camera_check import check_camera
from spatio_policies.interfaces import Outcome
from spatio_policies.runtime.factory import PolicyFactory
from spatio_policies.runtime.loop import run_policy
from spatio_policies.runtime.preview import Preview, preview
from spatio_policies.runtime.rerun_log import RerunLog
from spatio_policies.runtime.webcam_source import WebcamSource

_TIME_LIMIT = 180.0


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    first_look: Perception
    preview: Preview  # as planned from the first look
    ending: str = "The arm was not moved."


def carry_out(
    instruction: str,
    perceiver: Perceiver,
    arm: SO101Arm,
    webcam: Webcam,
    camera: Camera,
    *,
    dry_run: bool = False,
    allow_unfamiliar: bool = False,
    patience: float | None = 0.0,
    on_activity: Callable[[str], None] = lambda _: None,
    pilot: PolicyFactory | None = None,
    log: RerunLog | None = None,
) -> Report:
    """Nothing is written to the arm unless the first look gives reason to move."""
    pilot = pilot or PolicyFactory()
    pilot.pair_with(perceiver.fingerprint)
    image, stamp = webcam.capture()
    seen = perceiver.perceive(image, camera, instruction=instruction, stamp=stamp)
    on_look = log.saw if log else lambda _: None
    on_look(seen)
    eyes = WebcamSource(perceiver, webcam, camera, patience, pilot.features, on_look)
    policy = pilot.start(arm.kinematics, eyes, instruction, only_familiar=not allow_unfamiliar)
    joints = arm.read().positions
    first = preview(policy, arm.kinematics, seen.scene, joints, allow_unfamiliar)
    outcome = first.outcome
    if outcome.code != "unfamiliar" and (moved := check_camera(arm.kinematics, seen.scene, joints)):
        return Report(moved, seen, Preview(moved))
    if outcome.code == "unfamiliar" or not seen.scene.aligned:
        return Report(outcome, seen, first)
    intent = seen.scene.intent
    # An object that the model knows may be hidden by the arm, which can move aside to look.
    maybe_hidden = outcome.code in WORTH_ANOTHER_LOOK and intent is not None and not intent.unknown
    if pilot.was_taught(instruction):
        outcome = Outcome("planned", "The plan is to do as it was taught.")
        first = Preview(outcome)
    if dry_run or not (outcome.code == "planned" or maybe_hidden):
        return Report(outcome, seen, first)

    with closing(eyes), driving(arm) as session:
        said = ""
        session.router = lambda start, goal: policy.surroundings.route(start, goal, policy.held)

        def on_tick() -> None:
            nonlocal said
            session.check_signals()
            webcam.poll()
            if log:
                log.moved(policy)
            if policy.activity != said:
                on_activity(said := policy.activity)

        try:
            outcome = run_policy(policy, arm, session.guard, _TIME_LIMIT, on_tick)
            if outcome.code not in ("stopped", "unsafe"):
                # A released gripper would drop what was lifted.
                policy.clear_up()
                cleared = run_policy(policy, arm, session.guard, _TIME_LIMIT, on_tick)
                if cleared.code != "done":
                    outcome = cleared
                    if policy.held and not session.guard.stopped:
                        hold(arm, session.guard, SafetyStopError(cleared.reason))
        except KeyboardInterrupt:
            outcome = Outcome("cancelled", "Interrupted.")
        if not session.guard.stopped:
            on_activity("parking")
    if outcome.code == "done" and not session.parked:
        outcome = Outcome("stopped", f"{outcome.reason} But the arm could not be put away.")
    return Report(outcome, seen, first, session.ending)
