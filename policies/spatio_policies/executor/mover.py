"""Making one move of a plan: choose its objects, plan its skill, run it, verify it and try again."""

from __future__ import annotations

import itertools
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from spatio_perception import Scene, SceneObject
from spatio_perception.scene.plans import Referent, TaskPlan
from spatio_perception.scene.tracking import look_alike
from spatio_robot import Kinematics

from spatio_policies.executor.agenda import Agenda
from spatio_policies.executor.doubts import doubt_about
from spatio_policies.executor.stepping import MotionPolicy
from spatio_policies.grounding.closer_look import doubtfully_named, doubtfully_placed
from spatio_policies.grounding.goals import Goal, other_objects, support_of
from spatio_policies.grounding.looking import Looker
from spatio_policies.grounding.memory import is_seen_at, labelled_as
from spatio_policies.grounding.occlusion import on_the_table
from spatio_policies.grounding.postconditions import sightings
from spatio_policies.grounding.surroundings import Surroundings
from spatio_policies.grounding.watching import AT_REST, MOVED, sighting, spoils, with_moved
from spatio_policies.interfaces import Asker, Cameras, Outcome
from spatio_policies.motion.approach import ApproachPath
from spatio_policies.motion.primitives import Ending, Motion, MotionPrimitives
from spatio_policies.skills import load_skill
from spatio_policies.skills.base import Plan, Request, Result, missed
from spatio_policies.skills.targets import is_in_place
from spatio_policies.slots import PolicyPlugins

ATTEMPTS = 3
_FOLLOWS, _LOOKS_TO_REST = 4, 20  # in one attempt, and for a moving thing to stop
_CLOSER_LOOKS = 3  # to settle the names of one step
_LOOKS_APART = 0.1  # seconds
_OVERLOAD, _WEIGHING_ERROR = 1.25, 0.06  # times the payload, and kilograms on top, to be refused
WORTH_ANOTHER_LOOK = ("absent", "uncertain", "ambiguous")


class Mover(MotionPolicy):
    """``goal`` is its latest choice of objects. With an ``asker``, it asks which of several is meant."""

    def __init__(
        self,
        kinematics: Kinematics,
        eyes: Cameras,
        instruction: str,
        after: Mover | None,
        only_familiar: bool,
        advisers: PolicyPlugins | None,
    ) -> None:
        self.surroundings = Surroundings(kinematics)
        arm = MotionPrimitives(kinematics, self.surroundings, after._arm if after else None)
        super().__init__(arm, after)
        self._kinematics, self._max_width = kinematics, kinematics.description.gripper.max_width
        self._looker = Looker(arm, self.surroundings, eyes, instruction, only_familiar)
        self._advisers = advisers or PolicyPlugins()
        self._agenda = Agenda(TaskPlan(), self._max_width)
        self._in_gripper: SceneObject | None = after._in_gripper if after else None  # as it stood
        self._broke_off_for: SceneObject | None = None  # if the last reach was broken off
        self._is_heard = False  # whether the risk modules have had their say on this move
        self.asker: Asker | None = None
        self.planning_seconds: list[float] = []  # that each plan took
        self.goal: Goal | None = None
        self.latest_plan: Plan | None = None
        self.attempts, self.grasps_tried = ATTEMPTS, 0

    def _known(self, scene: Scene) -> Scene:
        """Return the scene with what the arm knows of the things that it has moved, or holds."""
        tool = self._kinematics.tool_pose(self._arm.command).translation
        return self._agenda.memory.complete(scene, tool)

    def _move(self, scene: Scene) -> Motion[Result]:
        """Make the agenda's next move, or find that its step needs none, and tick it off."""
        agenda, failure, self._is_heard = self._agenda, None, False
        for attempt in range(self.attempts):
            goal, scene = yield from self._ground(scene)
            if isinstance(goal, Outcome):
                if goal.code == "done":
                    agenda.finish_step()
                elif failure:
                    goal = Outcome(failure.code, f"{failure.reason} {goal.reason}")
                return goal, scene
            if refusal := self._looker.check_camera():
                return refusal, scene
            goal, scene = self._reconsider(goal, scene, failure)
            agenda.begin(goal)
            self.goal, before, tried = goal, scene, self.grasps_tried
            failure, scene = yield from self._attempt(goal, scene, attempt)
            worked = failure.code in ("done", "unverified")
            if self.grasps_tried > tried and not self._broke_off_for:
                self._is_heard = True
                for risk in self._advisers.risks:
                    risk.observe(
                        goal,
                        before,
                        worked,
                        float(failure.code == "unverified" or not scene.familiar),
                    )
            if worked and goal.skill == "lift":
                scene = before  # The arm now hides much of the table, and nothing else has moved.
            if worked:
                agenda.finish_move(self.goal, self._arrival(self.goal, before, scene), before)
            elif self.grasps_tried > tried or goal.is_held:
                agenda.memory.forget(goal.object)
                agenda.memory.held = agenda.memory.held if self._arm.held else None
            if failure.code not in ("missed_grasp", "misplaced"):
                return failure, scene
        assert failure is not None
        gave_up = f" Gave up after {self.attempts} attempts." * (self.attempts > 1)
        return Outcome(failure.code, failure.reason + gave_up), scene

    def _ground(self, scene: Scene) -> Motion[tuple[Goal | Outcome, Scene]]:
        """Choose the next move's objects. That may take another look, or a question."""
        agenda, looked_again = self._agenda, False
        while True:
            scene = yield from self._settle_names(
                agenda.step.referents if agenda.step else (), scene
            )
            scene = yield from self._settle_places(scene)
            goal = self._choose(scene := self._known(scene), agenda)
            if isinstance(goal, Goal) and agenda.memory.held and not goal.is_held:
                yield from self._arm.finish_earlier_work()
                agenda.memory.held, scene = None, (yield from self._looker.look())
            elif not isinstance(goal, Outcome) or goal.code not in WORTH_ANOTHER_LOOK:
                return goal, scene
            elif not looked_again:
                scene, looked_again = (yield from self._looker.look_past_the_arm()), True
            elif not (yield from self._ask(agenda, scene)):
                return goal, scene

    def _settle_names(self, referents: Sequence[Referent], scene: Scene) -> Motion[Scene]:
        """Take closer looks, if a camera is on the arm, until no name is in doubt."""
        if not self._looker.can_look_closer:
            return scene
        unbound = [one for one in referents if not self._agenda.bindings.is_bound(one)]
        for _ in range(_CLOSER_LOOKS):
            closer = yield from self._looker.look_closer(doubtfully_named(unbound, scene), True)
            if closer is None:
                break
            scene = closer
        return scene

    def _settle_places(self, scene: Scene) -> Motion[Scene]:
        """Take a closer look at the next move's things, before they are judged too large or the like."""
        if not (self._looker.can_look_closer and (step := self._agenda.step)):
            return scene
        trial, known = self._agenda.copy(), self._known(scene)
        goal = trial.next_goal(known)
        if isinstance(goal, Outcome):
            options = trial.options(step, known) if goal.code == "impossible" else goal
            if isinstance(options, Outcome):
                return scene
            goal = options[0]
        for thing in doubtfully_placed(goal, known):
            scene = (yield from self._looker.look_closer([thing])) or scene
        return scene

    def _ask(self, agenda: Agenda, scene: Scene) -> Motion[bool]:
        """Ask about the phrase that this agenda found unclear. Return whether that settled it."""
        if self.asker is None or agenda.bindings.question is None:
            return False
        referent, things = agenda.bindings.question
        self.activity = "waiting for an answer"
        self.asker.ask(referent.text, things, scene)
        while (answer := self.asker.answer()) is None:
            yield self._arm.command
        self._looker.is_outdated = True
        if answer:
            self._agenda.bindings.bind(referent, answer)
        return bool(answer)

    def _arrival(self, goal: Goal, before: Scene, scene: Scene) -> SceneObject | None:
        """Return the object where it was set down, under the id that it is now seen by."""
        moved = self.latest_plan.moved if self.latest_plan else None
        if moved is None:
            return None
        seen = [
            one for one in sightings(goal.object, before, scene) if is_in_place(goal, one, scene)
        ]
        nearest = min(seen, key=lambda one: one.distance_to(moved.position), default=moved)
        is_as_planned = is_seen_at(nearest, moved, scene)
        return replace(moved, id=nearest.id) if is_as_planned else labelled_as(nearest, moved)

    def _reconsider(self, goal: Goal, scene: Scene, failure: Outcome | None) -> tuple[Goal, Scene]:
        """Take a raised object to stand on the table, if nothing holds it up or a grasp found it absent."""
        found_nothing = failure and failure.code == "missed_grasp" and not self._broke_off_for
        if not goal.is_held and (found_nothing or support_of(goal.object, scene) is None):
            lowered = on_the_table(goal.object, scene)
            again = self._choose_and_plan(lowered, 0) if lowered else None
            if lowered and isinstance(again, tuple) and again[0].object.is_same(goal.object):
                return again[0], lowered
        return goal, scene

    def _choose(self, scene: Scene, agenda: Agenda) -> Goal | Outcome:
        goal = agenda.next_goal(scene)
        if isinstance(goal, Outcome) or goal.is_held:
            return goal
        # Once a move has begun, a risk's verdict has been heard, unless the object was moved since.
        heard = self._is_heard and not self._broke_off_for
        return doubt_about(goal, scene, () if heard else self._advisers.risks) or goal

    def _choose_and_plan(self, scene: Scene, attempt: int) -> tuple[Goal, Plan] | Outcome:
        goal = self._choose(scene, self._agenda)
        if isinstance(goal, Outcome):
            return goal
        plan = self.plan(goal, scene, attempt)
        return plan if isinstance(plan, Outcome) else (goal, plan)

    def plan(self, goal: Goal, scene: Scene, attempt: int = 0) -> Plan | Outcome:
        return self._plan(goal, scene, attempt, self._agenda, self._arm.held)

    def _plan(
        self, goal: Goal, scene: Scene, attempt: int, agenda: Agenda, held: ApproachPath | None
    ) -> Plan | Outcome:
        started, (preset, skip) = time.perf_counter(), self._advisers.preset(goal, scene, attempt)
        settings = preset, skip, agenda.is_followed(goal), self._advisers.path
        request = Request(goal, scene, self.surroundings, *settings, held if goal.is_held else None)
        plan = load_skill(goal.skill).plan(request)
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
        self.latest_plan, failure = plan, None
        if goal.is_held:
            self.surroundings.latest = replace(
                scene, objects=tuple(other_objects(scene, [goal.object]))
            )
            yield from arm.travel(plan.grasp.descent[0])
        else:
            yield from arm.unfold()
        if plan.grips and not goal.is_held:
            reached = yield from self._reach(goal, plan, scene, attempt, watching)
            if isinstance(reached, str):
                return (yield from missed(arm, looker, reached))
            goal, plan, scene = reached
            self._in_gripper, label = goal.object, goal.object.label
            yield from arm.lift(plan.grasp, label)
            if not arm.is_holding:
                return (yield from missed(arm, looker, f"The gripper did not hold the {label}."))
            failure = yield from self._too_heavy(plan, label)
        skill = load_skill(goal.skill)
        if failure := failure or (yield from skill.run(arm, goal, plan)):
            yield from arm.go_home()
            return failure, (yield from looker.look())
        return (yield from skill.verify(arm, looker, goal, plan, scene))

    def _reach(
        self, goal: Goal, plan: Plan, scene: Scene, attempt: int, watching: bool
    ) -> Motion[tuple[Goal, Plan, Scene] | str]:
        """Close the gripper on the object, following it if it is moved. A string says why that failed."""
        for follows in itertools.count():
            self.goal, self.latest_plan, label = goal, plan, goal.object.label
            shifted = partial(self._was_shifted, goal.object, scene) if watching else lambda: False
            ending = yield from self._arm.reach(plan.grasp, label, shifted)
            self._broke_off_for = goal.object if ending is Ending.BROKEN_OFF else None
            if ending is Ending.ARRIVED:
                break
            if ending is Ending.BLOCKED:
                return f"The gripper met something as it went for the {label}."
            moved = (yield from self._wait_for_rest(goal, scene)) if follows < _FOLLOWS else None
            if moved is scene:  # a false alarm, which the same view would only raise again
                watching = False
            elif moved and isinstance(again := self._choose_and_plan(moved, attempt), tuple):
                (goal, plan), scene = again, moved
            else:
                return f"The {label} did not stay in its place."
        return goal, plan, scene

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
        has_twins = any(look_alike(thing, one) for one in other_objects(planned_in, [thing]))
        for _ in range(_LOOKS_TO_REST):
            since, later = self.state.stamp, (yield from self._looker.look())
            if (seen := sighting(thing, planned_in, later)) is None:
                return None
            if last and last.distance_to(seen.position) < AT_REST:
                if thing.distance_to(seen.position) <= MOVED:
                    return planned_in
                # With the arm in the way, a twin that has come into view could pass for the chosen one.
                if has_twins or spoils(later, seen, goal.destination):
                    return None
                return with_moved(planned_in, thing, seen)
            last, self.activity = seen, f"waiting for the {thing.label} to stop"
            while self.state.stamp < since + _LOOKS_APART:
                yield self._arm.command
        return None
