"""Pick and place from a Scene.

The skill is written as a generator that yields one joint target per control period. So it reads
from top to bottom, and yet never blocks the control loop while it waits for perception.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import TypeVar

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene import BASE_FRAME
from spatio_robot import CONTROL_PERIOD, JointState, Kinematics, SafetyStopError
from spatio_robot.parking import ARRIVED, way_up
from spatio_robot.trajectory import smooth_path

from spatio_policies.following import Choice
from spatio_policies.goals import NO_TABLE, UNFAMILIAR, Goal, choose_goal, rests_on
from spatio_policies.planning import Planner, Visit
from spatio_policies.policy import Eyes, Outcome

T = TypeVar("T")
Motion = Generator[np.ndarray, None, T]

ATTEMPTS = 3
_TRAVEL, _CAREFUL = 0.7, 0.35  # shares of the arm's top speed
_SWING = 1.2  # how far the base turns to take the arm out of the picture
_RELEASE = 0.4  # the share of its travel that the jaw opens to let go
_LOW = 0.08  # a tool below this height could sweep objects aside


class _GiveUpError(Exception):
    """Ends the motion from any depth."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class SkillsPolicy:
    """Lifts an object, or puts it in or on another. ``goal`` is its latest choice of objects."""

    def __init__(
        self,
        kinematics: Kinematics,
        eyes: Eyes,
        instruction: str,
        after: SkillsPolicy | None = None,
        only_familiar: bool = False,
    ) -> None:
        """``after`` is the policy that last drove the arm, and may have left it holding something.

        With ``only_familiar`` it ends at the first picture that the model does not find familiar.
        """
        self._kinematics, self._eyes, self._instruction = kinematics, eyes, instruction
        self._arm, self._only_familiar = kinematics.description, only_familiar
        self._motion: Motion[Outcome] | None = None
        self._outcome: Outcome | None = None
        self._jaw: float | None = after._jaw if after else None
        self._grasp: Visit | None = after._grasp if after else None  # of what is in the gripper
        self._way_up: np.ndarray | None = after._way_up if after else None  # while among objects
        self._choice: Choice | None = None  # among look-alikes
        self.activity = "starting"
        self.goal: Goal | None = None
        self.has_moved = False

    def step(self, state: JointState) -> np.ndarray | Outcome:
        self._state = state
        if self._motion is None:
            self._command = state.positions.clip(self._kinematics.lower, self._kinematics.upper)
            if self._jaw is not None:
                # A grip is a command past where the jaw stalls. Its reading would let go.
                self._command[-1] = self._jaw
            self._motion = self._carry_out()
        if self._outcome is None:
            try:
                self._command = next(self._motion)
                self._jaw = float(self._command[-1])
            except StopIteration as stop:
                self._outcome = stop.value
            except _GiveUpError as error:
                self._outcome = error.outcome
        return self._outcome or self._command

    def clear_up(self) -> None:
        """After an outcome, make the next steps put back whatever is still in the gripper."""

        def motion() -> Motion[Outcome]:
            if self._grasp:
                yield from self._finish_earlier_work()
            return Outcome("done", "The gripper is empty.")

        self._motion, self._outcome = motion(), None

    def _carry_out(self) -> Motion[Outcome]:
        scene = yield from self._look()
        intent = scene.intent
        if (
            intent
            and intent.verb
            and not intent.unknown
            and (self._grasp or self._way_up is not None)
        ):
            yield from self._finish_earlier_work()
            scene = yield from self._look()
        failure = None
        if intent and intent.by_place and not intent.unknown:
            # The arm may hide the very look-alike that is meant.
            aside = yield from self._look_past_the_arm()
            scene = max(scene, aside, key=lambda seen: len(seen.objects))
        for attempt in range(ATTEMPTS):
            goal = choose_goal(scene, self._arm.gripper.max_width)
            if (
                isinstance(goal, Outcome)
                and goal.code == "absent"
                and scene.intent
                and not scene.intent.unknown
            ):
                scene = yield from self._look_past_the_arm()
                goal = choose_goal(scene, self._arm.gripper.max_width)
            if isinstance(goal, Outcome):
                return (
                    Outcome(failure.code, f"{failure.reason} {goal.reason}")
                    if failure and goal.code != "done"
                    else goal
                )
            self.goal = goal
            if intent and intent.by_place:
                self._choice = self._choice or Choice(goal, scene)
            failure, scene = yield from self._attempt(goal, scene, attempt)
            if failure.code not in ("missed_grasp", "misplaced"):
                return failure
        assert failure is not None
        return Outcome(failure.code, f"{failure.reason} Gave up after {ATTEMPTS} attempts.")

    def _finish_earlier_work(self) -> Motion[None]:
        """Rise from among the objects, and put back whatever is still in the gripper."""
        self.activity = "clearing up"
        if self._way_up is not None:
            yield from self._move([self._way_up], _CAREFUL)
        if self._grasp and self._holding():
            yield from self._move([self._grasp.descent[0]], _TRAVEL)
            yield from self._set_down(self._grasp)
        yield from self._go_home()

    def _attempt(self, goal: Goal, scene: Scene, attempt: int) -> Motion[tuple[Outcome, Scene]]:
        """One try, and the latest scene after it. Nothing moves unless all of it is in reach."""
        thing, destination = goal.object, goal.destination
        visits = Planner(self._kinematics, scene).visits(goal, skip=attempt)
        if isinstance(visits, Outcome):
            return visits, scene
        grasp, release = visits
        yield from self._unfold()
        yield from self._pick(grasp, thing.label)
        if release and destination and self._holding():
            self.activity = f"carrying it to the {destination.label}"
            yield from self._move([release.descent[0]], _TRAVEL)
        if not self._holding():
            yield from self._go_home()
            return Outcome("missed_grasp", f"The gripper did not hold the {thing.label}."), (
                yield from self._look()
            )
        if release is None:
            return (yield from self._verify_lift(goal, grasp))
        yield from self._set_down(release)
        return (yield from self._verify_put(goal, twins=len(_matches(scene)) - 1))

    def _pick(self, grasp: Visit, label: str) -> Motion[None]:
        gripper = self._arm.gripper
        self.activity = f"reaching for the {label}"
        yield from self._move([grasp.descent[0]], _TRAVEL, jaw=gripper.open)
        self._way_up = grasp.descent[0]
        yield from self._move(grasp.descent[1:], _CAREFUL)
        self.activity = f"grasping the {label}"
        yield from self._move([grasp.across], _CAREFUL, at_least=0.25)
        yield from self._move([grasp.across], _CAREFUL, jaw=gripper.closed, at_least=0.9)
        self._grasp = grasp
        self.activity = f"lifting the {label}"
        yield from self._move(grasp.descent[-2::-1], _CAREFUL)
        self._way_up = None

    def _set_down(self, release: Visit) -> Motion[None]:
        self.activity = "setting it down"
        self._way_up = release.descent[0]
        yield from self._move(release.descent[1:], _CAREFUL, at_least=0.9)
        # The jaw is stalled short of its command. Opening from the command would fling it open.
        stalled, self._grasp = self._state.positions[-1], None
        yield from self._move([self._command], _TRAVEL, jaw=stalled, at_least=0.2)
        opened = stalled + _RELEASE * (self._arm.gripper.open - self._arm.gripper.closed)
        yield from self._move([release.across], _CAREFUL, jaw=opened, at_least=0.5)
        if abs(self._state.positions[-1] - self._command[-1]) > abs(opened - stalled) / 2:
            raise SafetyStopError("The gripper did not open. Is it jammed?")
        clear = release.across - release.descent[-1]
        yield from self._move(
            [release.descent[-2] + clear, release.descent[-3] + clear, release.descent[0]], _CAREFUL
        )
        self._way_up = None

    def _verify_lift(self, goal: Goal, grasp: Visit) -> Motion[tuple[Outcome, Scene]]:
        thing = goal.object
        scene = yield from self._look()
        left_behind = any(
            thing.distance_to(other.position) < thing.width / 2
            and other.underside < thing.underside + 0.01
            for other in _matches(scene)
        )
        if self._holding() and not left_behind:
            return Outcome("done", f"Lifted the {thing.label}."), scene
        if self._holding():
            yield from self._set_down(grasp)
        yield from self._go_home()
        return Outcome("missed_grasp", f"The {thing.label} stayed on the table."), (
            yield from self._look()
        )

    def _verify_put(self, goal: Goal, twins: int) -> Motion[tuple[Outcome, Scene]]:
        thing, destination = goal.object, goal.destination
        assert destination is not None
        where = f"{'in' if destination.kind == 'bowl' else 'on'} the {destination.label}"
        yield from self._go_home()
        for look in (self._look, self._look_past_the_arm):
            scene = yield from look()
            if any(_has_arrived(other, destination) for other in _matches(scene)):
                return Outcome("done", f"Put the {thing.label} {where}."), scene
        # A twin that was there all along is no sign of a miss, and must not be moved as well.
        if len(_matches(scene)) <= twins:
            return Outcome(
                "unverified", f"Let go of the {thing.label} {where}, but cannot see it there."
            ), scene
        return Outcome("misplaced", f"The {thing.label} did not stay {where}."), scene

    def _holding(self) -> bool:
        gripper = self._arm.gripper
        return bool(
            abs(self._state.positions[-1] - gripper.closed)
            > abs(gripper.empty_below - gripper.closed)
        )

    def _look(self) -> Motion[Scene]:
        self.activity = "looking"
        since = self._state.stamp
        while (scene := self._eyes.look(self._instruction, since)) is None:
            yield self._command
        if self._only_familiar and not scene.familiar:
            raise _GiveUpError(UNFAMILIAR)
        if scene.frame == BASE_FRAME and not scene.aligned:
            raise _GiveUpError(NO_TABLE)
        yield self._command
        return self._choice.follow(scene) if self._choice else scene

    def _look_past_the_arm(self) -> Motion[Scene]:
        yield from self._unfold()
        self.activity = "moving out of the camera's way"
        aside = np.array(self._arm.home)
        aside[0] -= np.copysign(_SWING, self._command[0] - aside[0])
        yield from self._move([aside], _TRAVEL)
        return (yield from self._look())

    def _unfold(self) -> Motion[None]:
        height = self._kinematics.tool_pose(self._command).translation[2]
        if height < self._arm.workspace.table_height + _LOW:
            self.activity = "unfolding"
            for waypoint in way_up(self._kinematics, self._command):
                yield from self._move([waypoint], _TRAVEL)

    def _go_home(self) -> Motion[None]:
        self.activity = "moving clear"
        self._grasp = self._way_up = None
        yield from self._move([np.array(self._arm.home)], _TRAVEL, jaw=self._arm.gripper.open)

    def _move(
        self,
        waypoints: Sequence[np.ndarray],
        speed: float,
        jaw: float | None = None,
        at_least: float = 0.3,
    ) -> Motion[None]:
        """Follow the waypoints, with the jaw going to ``jaw`` or left as it is, and settle."""
        points = np.array([self._command, *waypoints])
        points[1:, -1] = self._command[-1] if jaw is None else jaw
        points = points.clip(self._kinematics.lower, self._kinematics.upper)
        self.has_moved = True
        yield from smooth_path(list(points), speed * self._arm.max_speed, at_least)
        for _ in range(round(1 / CONTROL_PERIOD)):
            if np.abs(self._state.positions - self._command)[:-1].max() < ARRIVED:
                return
            yield self._command
        raise _GiveUpError(Outcome("unsafe", "The arm did not get to where it was sent."))


def _has_arrived(thing: SceneObject, destination: SceneObject) -> bool:
    """Height is hard to see from above, but two solids that overlap on the table must be stacked."""
    overlap = destination.distance_to(thing.position) < 0.4 * (thing.width + destination.width)
    same = np.linalg.norm(thing.position - destination.position) < 0.004
    return rests_on(thing, destination) or (overlap and not (destination.hollow or same))


def _matches(scene: Scene) -> tuple[SceneObject, ...]:
    """Every instance of the instruction's object."""
    return scene.matches[scene.intent.object] if scene.intent and scene.intent.object else ()
