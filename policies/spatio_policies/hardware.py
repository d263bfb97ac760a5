"""One instruction on an SO-101, from the first look to the parked arm."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
from spatio_perception import Perceiver, Perception, Scene
from spatio_robot import Camera, Kinematics
from spatio_robot.so101.driver import SO101Arm
from spatio_robot.so101.session import driving
from spatio_robot.webcam import Webcam

from spatio_policies.goals import NO_TABLE, UNFAMILIAR, choose_goal
from spatio_policies.loop import run_policy
from spatio_policies.pilot import Pilot
from spatio_policies.planning import Planner
from spatio_policies.policy import LATENCY, Outcome
from spatio_policies.rerun_log import RerunLog
from spatio_policies.sorting import Nearest, pinned, share_out

_TIME_LIMIT = 180.0


@dataclass(frozen=True)
class Step:
    name: str
    joints: np.ndarray  # radians
    tool: np.ndarray  # (3,) metres, in the base frame


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    first_look: Perception
    steps: list[Step] = field(default_factory=list)  # as planned from the first look
    ending: str = "The arm was not moved."


class WebcamEyes:
    """The model runs on a thread of its own, so that the arm is watched meanwhile.

    ``patience`` is how long a look may block. An emulator, whose time stands still, passes None.
    """

    def __init__(
        self,
        perceiver: Perceiver,
        webcam: Webcam,
        camera: Camera,
        patience: float | None,
        features: Sequence[str] = (),
        on_look: Callable[[Perception], None] = lambda _: None,
    ) -> None:
        from spatio_perception.model.speed import give_way_to_control

        self._features, self._on_look = features, on_look
        self._perceiver, self._webcam, self._camera = perceiver.stream(), webcam, camera
        self._patience = patience
        self._worker = ThreadPoolExecutor(
            1, initializer=give_way_to_control if patience == 0 else None
        )
        self._pass: Future[Perception] | None = None
        self._taken = -np.inf

    def glance(self, instruction: str) -> Scene | None:
        if self._pass:
            return self.look(instruction, self._taken)
        return self.look(instruction, self._taken + (1e-3 if self._patience == 0 else LATENCY))

    def look(self, instruction: str, since: float) -> Scene | None:
        if self._pass is None:
            image, stamp = self._webcam.poll()
            if stamp < since:
                return None
            self._taken = stamp
            self._pass = self._worker.submit(
                self._perceiver.perceive,
                image,
                self._camera,
                instruction=instruction,
                stamp=stamp,
                features=self._features,
            )
        if not wait([self._pass], self._patience).done:
            return None
        finished, self._pass = self._pass, None
        self._on_look(finished.result())
        scene = finished.result().scene
        # A pass may be left over from a look that was never waited for.
        return scene if scene.stamp >= since else None

    def close(self) -> None:
        self._worker.shutdown()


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
    pilot: Pilot | None = None,
    log: RerunLog | None = None,
) -> Report:
    """Nothing is written to the arm unless the first look gives reason to move."""
    pilot = pilot or Pilot()
    pilot.pair_with(perceiver.fingerprint)
    image, stamp = webcam.capture()
    seen = perceiver.perceive(image, camera, instruction=instruction, stamp=stamp)
    on_look = log.saw if log else lambda _: None
    on_look(seen)
    outcome, steps = _preview(arm.kinematics, seen.scene)
    if not (seen.scene.familiar or allow_unfamiliar):
        return Report(UNFAMILIAR, seen, steps)
    if not seen.scene.aligned:
        return Report(NO_TABLE, seen, steps)
    intent = seen.scene.intent
    # An object that the model knows may be hidden by the arm, which can move aside to look.
    maybe_hidden = outcome.code == "absent" and intent is not None and not intent.unknown
    if pilot.was_taught(instruction):
        outcome, steps = Outcome("planned", "The plan is to do as it was taught."), []
    if dry_run or not (outcome.code == "planned" or maybe_hidden):
        return Report(outcome, seen, steps)

    eyes = WebcamEyes(perceiver, webcam, camera, patience, pilot.features, on_look)
    with closing(eyes), driving(arm) as session:
        policy = pilot.start(arm.kinematics, eyes, instruction, only_familiar=not allow_unfamiliar)
        said = ""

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
            if outcome.code == "done":
                # A released gripper would drop what was lifted.
                policy.clear_up()
                cleared = run_policy(policy, arm, session.guard, _TIME_LIMIT, on_tick)
                outcome = outcome if cleared.code == "done" else cleared
        except KeyboardInterrupt:
            outcome = Outcome("cancelled", "Interrupted.")
        if not session.guard.stopped:
            on_activity("parking")
    if outcome.code == "done" and not session.parked:
        outcome = Outcome("stopped", f"{outcome.reason} But the arm could not be put away.")
    return Report(outcome, seen, steps, session.ending)


def _preview(kinematics: Kinematics, scene: Scene) -> tuple[Outcome, list[Step]]:
    """What the skills would first try, or why they would not."""
    max_width = kinematics.description.gripper.max_width
    if scene.intent and scene.intent.steps:
        goals = share_out(scene, max_width, Nearest().assign)
        if isinstance(goals, Outcome):
            return goals, []
        scene = pinned(scene, scene.intent.steps[0], goals[0])
    goal = choose_goal(scene, max_width)
    visits = goal if isinstance(goal, Outcome) else Planner(kinematics, scene).visits(goal)
    if isinstance(visits, Outcome):
        return visits, []
    assert not isinstance(goal, Outcome)
    grasp, release = visits
    stops = {
        f"above the {goal.object.label}": grasp.descent[0],
        "grasp": grasp.across,
        "lift": grasp.descent[0],
    }
    if release and goal.destination:
        stops[f"over to the {goal.destination.label}"] = release.descent[0]
        stops["let go"] = release.descent[-1]
    steps = [
        Step(name, joints, kinematics.tool_pose(joints).translation)
        for name, joints in stops.items()
    ]
    return Outcome("planned", f"The plan is to {goal.action} the {goal.object.label}."), steps
