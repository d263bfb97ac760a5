"""Pick and place from a Scene."""

from __future__ import annotations

import itertools
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from spatio_perception import Intent, Scene, SceneObject
from spatio_perception.scene.tracking import ObjectTracker
from spatio_perception.scene.world import BASE_FRAME
from spatio_robot import Kinematics
from spatio_robot.safety.parking import raised

from spatio_policies.executor.doubts import doubt_about
from spatio_policies.executor.goals import NO_TABLE, Goal, choose_goal, keeping_to, unfamiliar
from spatio_policies.executor.interfaces import Outcome, SceneSource, WatchingSceneSource
from spatio_policies.executor.postconditions import has_arrived, is_left_behind, sightings
from spatio_policies.executor.sorting import share_out
from spatio_policies.executor.watching import AT_REST, MOVED, sighting, spoils, with_moved
from spatio_policies.grasping.planning import ApproachPath, Planner, other_objects
from spatio_policies.motion.clearance import (
    FINGERTIPS,
    held_spheres,
    standing_obstacles,
    tops_of,
    without_arm,
)
from spatio_policies.motion.path_problem import MARGIN, PathProblem
from spatio_policies.motion.primitives import TRAVEL, GiveUpError, Motion, MotionPrimitives
from spatio_policies.slots import PolicyPlugins

ATTEMPTS = 3
_FOLLOWS, _LOOKS_TO_REST = 4, 20  # in one attempt, and for a moving thing to stop
_LOOKS_APART = 0.1  # seconds
_LEAST_MARGIN = -0.008  # metres. The spheres that stand for the arm and its load are generous.
_SWING = 1.2  # how far the base turns to take the arm out of the picture
WORTH_ANOTHER_LOOK = ("absent", "uncertain", "ambiguous")


class Plan(NamedTuple):
    grasp: ApproachPath
    release: ApproachPath | None
    carry: list[np.ndarray]  # waypoints between them, where the straight way is not clear

    @property
    def waypoints(self) -> list[np.ndarray]:
        """From above the object until it is lifted, or set down."""
        down = list(self.grasp.descent)
        return [*down, *down[-2::-1], *self.carry, *(self.release.descent if self.release else ())]


class SkillsPolicy(MotionPrimitives):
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
        super().__init__(kinematics, after)
        self._eyes, self._instruction, self._only_familiar = eyes, instruction, only_familiar
        self._watcher = eyes if isinstance(eyes, WatchingSceneSource) else None
        self._advisers = advisers or PolicyPlugins()
        # Eyes may give no ids, or start them afresh, so it keeps track of the objects itself.
        self._tracker = ObjectTracker()
        self._choice: Goal | None = None  # among look-alikes
        self._standing: dict[int | None, SceneObject] = {}  # by id, as last seen with the arm clear
        self._seen: Scene  # at the last look
        self._step: Intent | None = None  # of a sort
        self._leave_room = False
        self._broke_off = False  # the last reach, before the jaw closed
        self._obstacles = np.empty((0, 3))
        self.goal: Goal | None = None
        self.latest_plan: Plan | None = None
        self.attempts, self.grasps_tried = ATTEMPTS, 0

    def _carry_out(self) -> Motion[Outcome]:
        return (yield from self._pursue((yield from self._look())))

    def _pursue(self, scene: Scene) -> Motion[Outcome]:
        intent = scene.intent
        if intent and intent.verb and not intent.unknown:
            if self._grasp or self._way_up is not None:
                yield from self._finish_earlier_work()
                scene = yield from self._look()
            if intent.by_place or intent.steps:
                # The arm may hide the very look-alike that is meant.
                aside = yield from self._look_past_the_arm()
                scene = max(scene, aside, key=lambda seen: len(seen.objects))
        if intent and intent.steps:
            return (yield from self._sort(scene, intent.steps))
        return (yield from self._move_one(scene, bool(intent and intent.by_place)))[0]

    def _sort(self, scene: Scene, steps: tuple[Intent, ...]) -> Motion[Outcome]:
        goals = share_out(scene, self._arm.gripper.max_width, self._advisers.assignment.assign)
        if isinstance(goals, Outcome):
            return goals
        unverified = []
        places = [goal.destination.position.tolist() for goal in goals if goal.destination]
        for self._step, goal in zip(steps, goals, strict=True):
            self._leave_room = places.pop(0) in places
            # Earlier moves may have nudged things, so each is planned on the latest look that shows it.
            self._choice = None
            fresh, first = (
                keeping_to(goal, replace(seen, intent=self._step)) for seen in (self._seen, scene)
            )
            start = fresh if all(fresh.matches.values()) else first
            outcome, _ = yield from self._move_one(start, keep_to_it=True)
            if outcome.code == "unverified":
                unverified.append(outcome.reason)
            elif outcome.code != "done":
                return outcome
        if unverified:
            return Outcome("unverified", " ".join(unverified))
        return Outcome("done", f"Made all {len(steps)} moves.")

    def _move_one(self, scene: Scene, keep_to_it: bool) -> Motion[tuple[Outcome, Scene]]:
        failure = None
        for attempt in range(self.attempts):
            goal = self._choose(scene)
            known = scene.intent and not scene.intent.unknown
            if isinstance(goal, Outcome) and goal.code in WORTH_ANOTHER_LOOK and known:
                if self._step and not self._choice:
                    return goal, scene
                scene = yield from self._look_past_the_arm()
                goal = self._choose(scene)
            if isinstance(goal, Outcome):
                if failure and goal.code != "done":
                    goal = Outcome(failure.code, f"{failure.reason} {goal.reason}")
                return goal, scene
            self.goal, before, tried = goal, scene, self.grasps_tried
            if keep_to_it:
                self._choice = self._choice or goal
            failure, scene = yield from self._attempt(goal, scene, attempt)
            doubt = float(failure.code == "unverified" or not scene.familiar)
            for risk in (
                self._advisers.risks if self.grasps_tried > tried and not self._broke_off else ()
            ):
                risk.observe(goal, before, failure.code in ("done", "unverified"), doubt)
            if failure.code not in ("missed_grasp", "misplaced"):
                return failure, scene
        assert failure is not None
        gave_up = f" Gave up after {self.attempts} attempts." * (self.attempts > 1)
        return Outcome(failure.code, failure.reason + gave_up), scene

    def _choose(self, scene: Scene) -> Goal | Outcome:
        goal = choose_goal(scene, self._arm.gripper.max_width)
        if isinstance(goal, Outcome):
            return goal
        # Once it has begun, a risk's verdict has been heard, unless the object was moved since.
        heard = self.grasps_tried and not (self._step or self._broke_off)
        return doubt_about(goal, scene, () if heard else self._advisers.risks) or goal

    def preview(self, scene: Scene, joints: np.ndarray) -> tuple[Goal, Plan] | Outcome:
        """What it would first try, or why it would not. ``joints`` are as in the scene's picture."""
        moves = self.preview_all(scene, joints)
        return moves if isinstance(moves, Outcome) else moves[0]

    def preview_all(self, scene: Scene, joints: np.ndarray) -> list[tuple[Goal, Plan]] | Outcome:
        """As ``preview``, for each of the instruction's moves, as if it were the first."""
        self._obstacles = standing_obstacles(self._kinematics, scene, joints)
        scenes = [scene := without_arm(self._kinematics, ObjectTracker().identify(scene), joints)]
        if scene.intent and scene.intent.steps:
            goals = share_out(scene, self._arm.gripper.max_width, self._advisers.assignment.assign)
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
        preset, skip = self._advisers.preset(goal, scene, attempt)
        visits = Planner(
            self._kinematics, scene, self._leave_room, self._unseen(scene, goal)
        ).visits(goal, skip, preset)
        if isinstance(visits, Outcome):
            return visits
        grasp, release = visits
        if release is None:
            return Plan(grasp, release, [])
        held = np.vstack(
            [FINGERTIPS, held_spheres(goal.object, grasp.grip_height, self._arm.gripper)]
        )
        ends = self._kinematics.tool_poses(np.array([grasp.descent[0], release.descent[0]]))[0]
        obstacles = np.vstack(
            [self._unseen(scene, goal), tops_of(other_objects(scene, [goal.object]))]
        )
        # No route goes below its ends. What it is bound to pass over must not sway the choice.
        lowest = ends[:, 2].min() + (held[:, 2] - held[:, 3]).min() - 2 * MARGIN
        obstacles = obstacles[obstacles[:, 2] > lowest]
        course = PathProblem(
            self._kinematics, obstacles, grasp.descent[0], release.descent[0], held
        )
        if course.margin < _LEAST_MARGIN:
            return Outcome(
                "blocked", f"The {goal.object.label} cannot be lifted clear of what is round it."
            )
        if course.admits(np.array([course.start, course.goal])):
            return Plan(grasp, release, [])
        waypoints = course.first_clear(self._advisers.path.propose(course))
        if waypoints is None:
            return Outcome("blocked", "Something is in the way, and no route round it is clear.")
        return Plan(grasp, release, list(waypoints[1:-1]))

    def _unseen(self, scene: Scene, goal: Goal | None = None) -> np.ndarray:
        """Return the (N, 3) tops of what has no name, and of objects that an earlier look showed.

        An earlier object in the very place of one of the ``goal``'s is that object.
        """
        named = [one for one in (goal.object, goal.destination) if one] if goal else []
        hidden = [
            one
            for one in self._standing.values()
            if not any(map(one.is_same, scene.objects))
            and not any(one.covers(thing.position) or thing.covers(one.position) for thing in named)
        ]
        return np.vstack([self._obstacles, tops_of(hidden)])

    def _note_moved(self, thing: SceneObject, destination: SceneObject) -> None:
        """Until the next look, take the thing to stand where it was let go."""
        level = destination.underside if destination.hollow else destination.top
        moved = replace(
            thing, position=np.append(destination.position[:2], level + thing.height / 2)
        )
        self._standing[thing.id] = moved
        self._seen = replace(self._seen, objects=tuple(other_objects(self._seen, [thing])))

    def _attempt(self, goal: Goal, scene: Scene, attempt: int) -> Motion[tuple[Outcome, Scene]]:
        """One try, and the latest scene after it. Nothing moves unless all of it is in reach."""
        plan, watching = self.plan(goal, scene, attempt), True
        if isinstance(plan, Outcome):
            return plan, scene
        self.grasps_tried += 1
        yield from self._unfold()
        for follows in itertools.count():
            thing, destination = goal.object, goal.destination
            grasp, release, carry = self.latest_plan = plan
            shifted = partial(self._was_shifted, thing, scene) if watching else lambda: False
            self._broke_off = not (yield from self._reach(grasp, thing.label, shifted))
            if not self._broke_off:
                break
            moved = (yield from self._wait_for_rest(goal, scene)) if follows < _FOLLOWS else None
            if moved is scene:  # a false alarm, which the same view would only raise again
                watching = False
            elif moved and isinstance(again := self._choose_and_plan(moved, attempt), tuple):
                (goal, plan), scene = again, moved
                self.goal = goal
            else:
                return (yield from self._missed(f"The {thing.label} did not stay in its place."))
        yield from self._grip(grasp, thing.label)
        if release and destination and self._holding():
            self.activity = f"carrying it to the {destination.label}"
            yield from self._move([*carry, release.descent[0]], TRAVEL)
        if not self._holding():
            return (yield from self._missed(f"The gripper did not hold the {thing.label}."))
        if release is None:
            return (yield from self._verify_lift(goal, grasp))
        yield from self._set_down(release)
        return (yield from self._verify_put(goal, scene))

    def _was_shifted(self, thing: SceneObject, planned_in: Scene) -> bool:
        scene = self._watcher.glance(self._instruction) if self._watcher else None
        if scene is None or scene.stamp < self._seen.stamp:
            return False
        scene = self._tracker.identify(scene)
        if self._distrust(scene):
            return True  # it rises, and gives up if the next look is no better
        seen = sighting(thing, planned_in, scene)
        return seen is not None and thing.distance_to(seen.position) > MOVED

    def _wait_for_rest(self, goal: Goal, planned_in: Scene) -> Motion[Scene | None]:
        """The scene to go on from, once two looks agree on the thing's place.

        None if it is lost or will not stop, or if more has changed: that takes a clear view.
        """
        thing, last = goal.object, None
        for _ in range(_LOOKS_TO_REST):
            since, later = self._state.stamp, (yield from self._look())
            if (seen := sighting(thing, planned_in, later)) is None:
                return None
            if last and last.distance_to(seen.position) < AT_REST:
                if thing.distance_to(seen.position) <= MOVED:
                    return planned_in
                # With the arm in the way, a twin that has come into view could pass for the chosen one.
                if self._choice or spoils(later, seen, goal.destination):
                    return None
                return with_moved(planned_in, thing, seen)
            last, self.activity = seen, f"waiting for the {thing.label} to stop"
            while self._state.stamp < since + _LOOKS_APART:
                yield self._command
        return None

    def _missed(self, reason: str) -> Motion[tuple[Outcome, Scene]]:
        yield from self._go_home()
        return Outcome("missed_grasp", reason), (yield from self._look())

    def _verify_lift(self, goal: Goal, grasp: ApproachPath) -> Motion[tuple[Outcome, Scene]]:
        scene = yield from self._look()
        if self._holding() and not is_left_behind(goal.object, scene):
            return Outcome("done", f"Lifted the {goal.object.label}."), scene
        if self._holding():
            yield from self._set_down(grasp)
        return (yield from self._missed(f"The {goal.object.label} stayed on the table."))

    def _verify_put(self, goal: Goal, before: Scene) -> Motion[tuple[Outcome, Scene]]:
        thing, destination = goal.object, goal.destination
        assert destination is not None
        where = goal.where
        self._note_moved(thing, destination)
        yield from self._go_home()
        for look in (self._look, self._look_past_the_arm):
            scene = yield from look()
            # The destination may have been nudged, or taken away.
            now = next((one for one in scene.objects if one.is_same(destination)), destination)
            places = (
                [destination, now]
                if now.distance_to(destination.position) < destination.width / 2
                else [now]
            )
            seen = sightings(thing, before, scene)
            arrived = [one for one in seen if any(has_arrived(one, place) for place in places)]
            # A twin that was nudged there does not count, if the thing itself is seen elsewhere.
            if arrived and all(one in arrived for one in seen if one.is_same(thing)):
                return Outcome("done", f"Put the {thing.label} {where}."), scene
        if not seen:
            return Outcome(
                "unverified", f"Let go of the {thing.label} {where}, but cannot see it there."
            ), scene
        return Outcome("misplaced", f"The {thing.label} did not stay {where}."), scene

    def _detour(self, target: np.ndarray) -> list[np.ndarray]:
        """Raised, the arm turns above most things."""
        obstacles = np.vstack([self._unseen(self._seen), tops_of(self._seen.objects)])
        course = PathProblem(self._kinematics, obstacles, self._command, target)
        direct = course.clearance(np.array([course.start, course.goal]))
        if direct >= course.margin:
            return []
        waypoints = [raised(self._arm, self._command), raised(self._arm, target)]
        over = course.clearance(np.array([course.start, *waypoints, course.goal]))
        if max(direct, over) < min(course.margin, 0) + _LEAST_MARGIN:
            raise GiveUpError(
                Outcome("blocked", "Something is in the way, and the arm cannot pass over it.")
            )
        return waypoints if over > direct else []

    def _look(self) -> Motion[Scene]:
        self.activity = "looking"
        since = self._state.stamp
        while (scene := self._eyes.look(self._instruction, since)) is None:
            yield self._command
        scene = without_arm(self._kinematics, self._tracker.identify(scene), self._state.positions)
        self._seen = scene
        if not self.grasps_tried:
            self._standing |= {thing.id: thing for thing in scene.objects}
            seen = standing_obstacles(self._kinematics, scene, self._state.positions)
            self._obstacles = max(self._obstacles, seen, key=len)
        yield self._command
        return self._trusted(scene)

    def _distrust(self, scene: Scene) -> Outcome | None:
        if self._only_familiar and not scene.familiar:
            return unfamiliar(scene)
        return NO_TABLE if scene.frame == BASE_FRAME and not scene.aligned else None

    def _trusted(self, scene: Scene) -> Scene:
        if reason := self._distrust(scene):
            raise GiveUpError(reason)
        scene = replace(scene, intent=self._step) if self._step else scene
        return keeping_to(self._choice, scene) if self._choice and scene.intent else scene

    def _look_past_the_arm(self) -> Motion[Scene]:
        yield from self._unfold()
        self.activity = "moving out of the camera's way"
        aside = np.array(self._arm.home)
        aside[0] -= np.copysign(_SWING, self._command[0] - aside[0])
        yield from self._move([*self._detour(aside), aside], TRAVEL)
        return (yield from self._look())
