"""Pick and place from a Scene."""

from __future__ import annotations

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene import BASE_FRAME
from spatio_robot import Kinematics

from spatio_policies.following import Choice
from spatio_policies.goals import NO_TABLE, UNFAMILIAR, Goal, choose_goal, rests_on
from spatio_policies.planning import Planner, Visit
from spatio_policies.policy import Eyes, Outcome
from spatio_policies.routine import TRAVEL, GiveUpError, Motion, Routine

ATTEMPTS = 3
_SWING = 1.2  # how far the base turns to take the arm out of the picture


class SkillsPolicy(Routine):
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
        super().__init__(kinematics, after)
        self._eyes, self._instruction, self._only_familiar = eyes, instruction, only_familiar
        self._choice: Choice | None = None  # among look-alikes
        self.goal: Goal | None = None
        self.attempts = ATTEMPTS

    def _carry_out(self) -> Motion[Outcome]:
        return (yield from self._pursue((yield from self._look())))

    def _pursue(self, scene: Scene) -> Motion[Outcome]:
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
        for attempt in range(self.attempts):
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
        tried = f" Gave up after {self.attempts} attempts." * (self.attempts > 1)
        return Outcome(failure.code, failure.reason + tried)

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
            yield from self._move([release.descent[0]], TRAVEL)
        if not self._holding():
            yield from self._go_home()
            return Outcome("missed_grasp", f"The gripper did not hold the {thing.label}."), (
                yield from self._look()
            )
        if release is None:
            return (yield from self._verify_lift(goal, grasp))
        yield from self._set_down(release)
        return (yield from self._verify_put(goal, scene))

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

    def _verify_put(self, goal: Goal, before: Scene) -> Motion[tuple[Outcome, Scene]]:
        thing, destination = goal.object, goal.destination
        assert destination is not None
        where = f"{'in' if destination.kind == 'bowl' else 'on'} the {destination.label}"
        yield from self._go_home()
        for look in (self._look, self._look_past_the_arm):
            scene = yield from look()
            if any(_has_arrived(other, destination) for other in _matches(scene)):
                return Outcome("done", f"Put the {thing.label} {where}."), scene
        # A twin that was there all along is no sign of a miss, and must not be moved as well.
        if len(_matches(scene)) < len(_matches(before)):
            return Outcome(
                "unverified", f"Let go of the {thing.label} {where}, but cannot see it there."
            ), scene
        return Outcome("misplaced", f"The {thing.label} did not stay {where}."), scene

    def _look(self) -> Motion[Scene]:
        self.activity = "looking"
        since = self._state.stamp
        while (scene := self._eyes.look(self._instruction, since)) is None:
            yield self._command
        yield self._command
        return self._trusted(scene)

    def _trusted(self, scene: Scene) -> Scene:
        if self._only_familiar and not scene.familiar:
            raise GiveUpError(UNFAMILIAR)
        if scene.frame == BASE_FRAME and not scene.aligned:
            raise GiveUpError(NO_TABLE)
        return self._choice.follow(scene) if self._choice else scene

    def _look_past_the_arm(self) -> Motion[Scene]:
        yield from self._unfold()
        self.activity = "moving out of the camera's way"
        aside = np.array(self._arm.home)
        aside[0] -= np.copysign(_SWING, self._command[0] - aside[0])
        yield from self._move([aside], TRAVEL)
        return (yield from self._look())


def _has_arrived(thing: SceneObject, destination: SceneObject) -> bool:
    """Height is hard to see from above, but two solids that overlap on the table must be stacked."""
    overlap = destination.distance_to(thing.position) < 0.4 * (thing.width + destination.width)
    same = np.linalg.norm(thing.position - destination.position) < 0.004
    return rests_on(thing, destination) or (overlap and not (destination.hollow or same))


def _matches(scene: Scene) -> tuple[SceneObject, ...]:
    """Every instance of the instruction's object."""
    return scene.matches[scene.intent.object] if scene.intent and scene.intent.object else ()
