"""Carrying out one instruction: choose the objects, plan a skill, run it and verify it."""

from __future__ import annotations

import itertools
import time
from dataclasses import replace
from functools import partial

import numpy as np
from spatio_perception import Intent, Scene, SceneObject
from spatio_perception.scene.tracking import ObjectTracker
from spatio_perception.scene.world import BASE_FRAME
from spatio_robot import Kinematics

from spatio_policies.executor.doubts import doubt_about
from spatio_policies.executor.stepping import MotionPolicy
from spatio_policies.grounding.goals import Goal, choose_goal, keeping_to
from spatio_policies.grounding.looking import Looker
from spatio_policies.grounding.occlusion import on_the_table, seems_to_float
from spatio_policies.grounding.self_filter import without_arm
from spatio_policies.grounding.sorting import share_out
from spatio_policies.grounding.surroundings import Surroundings
from spatio_policies.grounding.watching import AT_REST, MOVED, sighting, spoils, with_moved
from spatio_policies.interfaces import Outcome, SceneSource
from spatio_policies.motion.primitives import Ending, Motion, MotionPrimitives, StrainError
from spatio_policies.skills import skill_for
from spatio_policies.skills.base import Plan, Request, Result, missed
from spatio_policies.slots import PolicyPlugins

ATTEMPTS = 3
_FOLLOWS, _LOOKS_TO_REST = 4, 20  # in one attempt, and for a moving thing to stop
_LOOKS_APART = 0.1  # seconds
_OVERLOAD, _WEIGHING_ERROR = 1.25, 0.06  # times the payload, and kilograms on top, to be refused
_GROWN = 1.4  # times its length, past which a sighting has merged with something else
WORTH_ANOTHER_LOOK = ("absent", "uncertain", "ambiguous")


class SkillsPolicy(MotionPolicy):
    """Lifts an object, or puts it in or on another. ``goal`` is its latest choice of objects."""

    def __init__(
        self,
        kinematics: Kinematics,
        eyes: SceneSource,
        instruction: str,
        after: SkillsPolicy | None = None,
        only_familiar: bool = False,
        advisers: PolicyPlugins | None = None,
    ) -> None:
        """``after`` is the policy that last drove the arm, and may have left it holding something.

        With ``only_familiar`` it ends at the first picture that the model does not find familiar.
        """
        self.surroundings = Surroundings(kinematics)
        arm = MotionPrimitives(kinematics, self.surroundings, after._arm if after else None)
        super().__init__(arm, after)
        self._kinematics, self._max_width = kinematics, kinematics.description.gripper.max_width
        self._looker = Looker(arm, self.surroundings, eyes, instruction, only_familiar)
        self._advisers = advisers or PolicyPlugins()
        self._leave_room = False
        self._broke_off_for: SceneObject | None = None  # if the last reach was broken off
        self.planning_seconds: list[float] = []  # that each plan took
        self.goal: Goal | None = None
        self.latest_plan: Plan | None = None
        self.attempts, self.grasps_tried = ATTEMPTS, 0

    def _carry_out(self) -> Motion[Outcome]:
        # A preview's scene has ids of its own, so what it showed is not carried over.
        self.surroundings.forget()
        scene = yield from self._looker.look()
        try:
            return self._looker.check_camera() or (yield from self._pursue(scene))
        except StrainError:
            if self._arm.has_work_left:
                yield from self._arm.finish_earlier_work()
            raise

    def _pursue(self, scene: Scene) -> Motion[Outcome]:
        intent = scene.intent
        if intent and intent.verb and not intent.unknown and scene.frame == BASE_FRAME:
            if self._arm.has_work_left:
                yield from self._arm.finish_earlier_work()
                scene = yield from self._looker.look()
            if intent.by_place or intent.steps:
                # The arm may hide the very look-alike that is meant.
                aside = yield from self._looker.look_past_the_arm()
                scene = max(scene, aside, key=lambda seen: len(seen.objects))
        if intent and intent.steps:
            return (yield from self._sort(scene, intent.steps))
        return (yield from self._move_one(scene, bool(intent and intent.by_place)))[0]

    def _sort(self, scene: Scene, steps: tuple[Intent, ...]) -> Motion[Outcome]:
        goals = share_out(scene, self._max_width, self._advisers.assignment.assign)
        if isinstance(goals, Outcome):
            return goals
        unverified = []
        places = [goal.destination.position.tolist() for goal in goals if goal.destination]
        for self._looker.step, goal in zip(steps, goals, strict=True):
            self._leave_room = places.pop(0) in places
            # Earlier moves may have nudged things, so each is planned on the latest look that shows it.
            self._looker.choice = None
            fresh, first = (
                keeping_to(goal, replace(seen, intent=self._looker.step))
                for seen in (self.surroundings.latest or scene, scene)
            )
            now = fresh.matches[str(self._looker.step.object)]
            is_plain = all(fresh.matches.values()) and now[0].length < _GROWN * goal.object.length
            start = fresh if is_plain else first
            outcome, _ = yield from self._move_one(start, keep_to_it=True)
            if outcome.code == "unverified":
                unverified.append(outcome.reason)
            elif outcome.code != "done":
                return outcome
        if unverified:
            return Outcome("unverified", " ".join(unverified))
        return Outcome("done", f"Made all {len(steps)} moves.")

    def _move_one(self, scene: Scene, keep_to_it: bool) -> Motion[Result]:
        failure = None
        for attempt in range(self.attempts):
            goal = self._choose(scene)
            known = scene.intent and not scene.intent.unknown
            if isinstance(goal, Outcome) and goal.code in WORTH_ANOTHER_LOOK and known:
                if self._looker.step and not self._looker.choice:
                    return goal, scene
                scene = yield from self._looker.look_past_the_arm()
                goal = self._choose(scene)
            if isinstance(goal, Outcome):
                if failure and goal.code != "done":
                    goal = Outcome(failure.code, f"{failure.reason} {goal.reason}")
                return goal, scene
            if refusal := self._looker.check_camera():
                return refusal, scene
            goal, scene = self._reconsider(goal, scene, failure)
            self.goal, before, tried = goal, scene, self.grasps_tried
            if keep_to_it:
                self._looker.choice = self._looker.choice or goal
            failure, scene = yield from self._attempt(goal, scene, attempt)
            doubt = float(failure.code == "unverified" or not scene.familiar)
            for risk in (
                self._advisers.risks
                if self.grasps_tried > tried and not self._broke_off_for
                else ()
            ):
                risk.observe(goal, before, failure.code in ("done", "unverified"), doubt)
            if failure.code not in ("missed_grasp", "misplaced"):
                return failure, scene
        assert failure is not None
        gave_up = f" Gave up after {self.attempts} attempts." * (self.attempts > 1)
        return Outcome(failure.code, failure.reason + gave_up), scene

    def _reconsider(self, goal: Goal, scene: Scene, failure: Outcome | None) -> tuple[Goal, Scene]:
        """Take a raised object to stand on the table, if nothing holds it up or a grasp found it absent."""
        found_nothing = failure and failure.code == "missed_grasp" and not self._broke_off_for
        if found_nothing or seems_to_float(goal.object, scene):
            lowered = on_the_table(goal.object, scene)
            again = self._choose_and_plan(lowered, 0) if lowered else None
            if lowered and isinstance(again, tuple) and again[0].object.is_same(goal.object):
                return again[0], lowered
        return goal, scene

    def _choose(self, scene: Scene) -> Goal | Outcome:
        goal = choose_goal(scene, self._max_width)
        if isinstance(goal, Outcome):
            return goal
        # Once it has begun, a risk's verdict has been heard, unless the object was moved since.
        heard = self.grasps_tried and not (self._looker.step or self._broke_off_for)
        return doubt_about(goal, scene, () if heard else self._advisers.risks) or goal

    def preview(self, scene: Scene, joints: np.ndarray) -> tuple[Goal, Plan] | Outcome:
        """What it would first try, or why it would not. ``joints`` are as in the scene's picture."""
        moves = self.preview_all(scene, joints)
        return moves if isinstance(moves, Outcome) else moves[0]

    def preview_all(self, scene: Scene, joints: np.ndarray) -> list[tuple[Goal, Plan]] | Outcome:
        """As ``preview``, for each of the instruction's moves, as if it were the first."""
        scenes = [scene := without_arm(self._kinematics, ObjectTracker().identify(scene), joints)]
        self.surroundings.saw(scene, joints, lasting=True)
        if scene.intent and scene.intent.steps:
            goals = share_out(scene, self._max_width, self._advisers.assignment.assign)
            if isinstance(goals, Outcome):
                return goals
            pairs = zip(scene.intent.steps, goals, strict=True)
            scenes = [keeping_to(goal, replace(scene, intent=step)) for step, goal in pairs]
        moves, outcomes = [], []
        for result in (self._choose_and_plan(one, 0) for one in scenes):
            if not isinstance(result, Outcome):
                moves.append(result)
            elif result.code != "done":
                return result
            else:
                outcomes.append(result)
        return moves or outcomes[0]

    def _choose_and_plan(self, scene: Scene, attempt: int) -> tuple[Goal, Plan] | Outcome:
        goal = self._choose(scene)
        if isinstance(goal, Outcome):
            return goal
        plan = self.plan(goal, scene, attempt)
        return plan if isinstance(plan, Outcome) else (goal, plan)

    def plan(self, goal: Goal, scene: Scene, attempt: int = 0) -> Plan | Outcome:
        started, (preset, skip) = time.perf_counter(), self._advisers.preset(goal, scene, attempt)
        request = Request(
            goal, scene, self.surroundings, preset, skip, self._leave_room, self._advisers.path
        )
        plan = skill_for(goal).plan(request)
        self.planning_seconds.append(time.perf_counter() - started)
        return plan

    def _attempt(self, goal: Goal, scene: Scene, attempt: int) -> Motion[Result]:
        """Make one try. Nothing moves unless all of it is in reach, and clear."""
        arm, looker = self._arm, self._looker
        # If the last reach was broken off for a thing that is still there, the arm had hidden it.
        last = self._broke_off_for
        watching = not (last and last.distance_to(goal.object.position) <= MOVED)
        plan = self.plan(goal, scene, attempt * watching)
        if isinstance(plan, Outcome):
            return plan, scene
        self.grasps_tried, looker.is_undisturbed = self.grasps_tried + 1, False
        yield from arm.unfold()
        for follows in itertools.count():
            self.latest_plan, label = plan, goal.object.label
            shifted = partial(self._was_shifted, goal.object, scene) if watching else lambda: False
            ending = yield from arm.reach(plan.grasp, label, shifted)
            self._broke_off_for = goal.object if ending is Ending.BROKEN_OFF else None
            if ending is Ending.ARRIVED:
                break
            if ending is Ending.BLOCKED:
                reason = f"The gripper met something as it went for the {label}."
                return (yield from missed(arm, looker, reason))
            moved = (yield from self._wait_for_rest(goal, scene)) if follows < _FOLLOWS else None
            if moved is scene:  # a false alarm, which the same view would only raise again
                watching = False
            elif moved and isinstance(again := self._choose_and_plan(moved, attempt), tuple):
                (goal, plan), scene = again, moved
                self.goal = goal
            else:
                return (yield from missed(arm, looker, f"The {label} did not stay in its place."))
        yield from arm.lift(plan.grasp, label)
        if not arm.is_holding:
            return (yield from missed(arm, looker, f"The gripper did not hold the {label}."))
        skill = skill_for(goal)
        failure = (yield from self._too_heavy(plan, label)) or (
            yield from skill.run(arm, goal, plan)
        )
        if failure:
            yield from arm.go_home()
            return failure, (yield from looker.look())
        return (yield from skill.verify(arm, looker, goal, scene))

    def _too_heavy(self, plan: Plan, label: str) -> Motion[Outcome | None]:
        """A picture does not show weight, so the thing is weighed once lifted, and may be put back."""
        payload = self._kinematics.description.payload
        mass = (yield from self._arm.weigh()) if payload else None
        if not (payload and mass and mass > _OVERLOAD * payload + _WEIGHING_ERROR):
            return None
        yield from self._arm.put_back()
        return Outcome(
            "impossible",
            f"The {label} weighs about {mass:.2f} kg, too heavy for the arm, "
            f"which carries {payload:g} kg. It was put back.",
        )

    def _was_shifted(self, thing: SceneObject, planned_in: Scene) -> bool:
        if (scene := self._looker.glance()) is None:
            return False
        if self._looker.distrust(scene):
            return True  # it rises, and gives up if the next look is no better
        seen = sighting(thing, planned_in, scene)
        return seen is not None and thing.distance_to(seen.position) > MOVED

    def _wait_for_rest(self, goal: Goal, planned_in: Scene) -> Motion[Scene | None]:
        """The scene to go on from, once two looks agree on the thing's place.

        None if it is lost or will not stop, or if more has changed: that takes a clear view.
        """
        thing, last = goal.object, None
        for _ in range(_LOOKS_TO_REST):
            since, later = self.state.stamp, (yield from self._looker.look())
            if (seen := sighting(thing, planned_in, later)) is None:
                return None
            if last and last.distance_to(seen.position) < AT_REST:
                if thing.distance_to(seen.position) <= MOVED:
                    return planned_in
                # With the arm in the way, a twin that has come into view could pass for the chosen one.
                if self._looker.choice or spoils(later, seen, goal.destination):
                    return None
                return with_moved(planned_in, thing, seen)
            last, self.activity = seen, f"waiting for the {thing.label} to stop"
            while self.state.stamp < since + _LOOKS_APART:
                yield self._arm.command
        return None
