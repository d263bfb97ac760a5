"""Carrying out a task plan: check all of it, and then ground and make each move on a fresh scene."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from spatio_perception import Scene
from spatio_perception.language.intents import plan_of
from spatio_perception.language.stopping import is_stop
from spatio_perception.scene.plans import TaskPlan
from spatio_perception.scene.tracking import ObjectTracker
from spatio_perception.scene.world import BASE_FRAME
from spatio_robot import Kinematics

from spatio_policies.executor.agenda import Agenda
from spatio_policies.executor.mover import WORTH_ANOTHER_LOOK, Mover
from spatio_policies.executor.reporting import report_done, report_failure
from spatio_policies.grounding.binding import absent
from spatio_policies.grounding.goals import Goal, other_objects
from spatio_policies.grounding.memory import is_seen_at
from spatio_policies.grounding.self_filter import without_arm
from spatio_policies.interfaces import Cameras, Outcome
from spatio_policies.motion.primitives import Motion, StrainError
from spatio_policies.skills.base import Plan
from spatio_policies.skills.targets import is_in_place
from spatio_policies.slots import PolicyPlugins

HALTED = Outcome("done", "The arm is stopped.")
_NO_POSE = Outcome(
    "impossible", "The camera's pose is unknown. Add base_from_camera to its calibration."
)
_KNOCKED = 0.03  # metres from where it was put, past which a thing has not stayed there
_HELD_ID = -1  # no tracker gives it

Moves = list[tuple[Goal, Plan]]


class SkillsPolicy(Mover):
    """Follows one instruction with the skills. ``task`` is its plan, once a scene has brought it."""

    def __init__(
        self,
        kinematics: Kinematics,
        eyes: Cameras,
        instruction: str,
        after: SkillsPolicy | None = None,
        only_familiar: bool = False,
        advisers: PolicyPlugins | None = None,
    ) -> None:
        """``after`` is the policy that last drove the arm, and may have left it holding something.

        With ``only_familiar`` it ends at the first picture that the model does not find familiar.
        """
        super().__init__(kinematics, eyes, instruction, after, only_familiar, advisers)
        self.task: TaskPlan | None = None
        self._reasons: list[Outcome] = []  # of the moves and steps that have ended well

    @property
    def moves_made(self) -> int:
        return len(self._agenda.made)

    @property
    def steps_finished(self) -> int:
        return self._agenda.index

    @property
    def goals_reached(self) -> list[Goal]:
        """The goals that it has brought about so far, or found to be so already."""
        return self._agenda.reached

    @property
    def notes(self) -> dict[str, str]:
        """What each active module last did, by its name. The camera's are as of the latest look."""
        scene = self.surroundings.latest
        return {**(scene.notes if scene else {}), **self._advisers.notes()}

    def _carry_out(self) -> Motion[Outcome]:
        if is_stop(self._looker.instruction):
            return HALTED
        # A preview's scene has ids of its own, so what it showed is not carried over.
        self.surroundings.forget()
        scene = yield from self._looker.look()
        try:
            return self._looker.check_camera() or (yield from self._pursue(scene))
        except StrainError:
            if self._arm.has_work_left:
                yield from self._arm.finish_earlier_work()
            raise

    def _ended(self, outcome: Outcome) -> Outcome:
        return report_failure(self._agenda, outcome)

    def _pursue(self, scene: Scene) -> Motion[Outcome]:
        plan = plan_of(scene.intent)
        if refusal := _refusal(plan, scene):
            return refusal
        self.task, self.activity = plan, plan.in_words()
        self._agenda = agenda = Agenda(plan, self._max_width)
        yield self._arm.command
        scene = yield from self._get_ready(plan, scene)
        scene, refusal = yield from self._check(scene)
        if refusal:
            return refusal
        while agenda.step:
            outcome, scene = yield from self._move(scene)
            if outcome.code not in ("done", "unverified"):
                return report_failure(agenda, outcome)
            self._reasons.append(outcome)
        return self._undone(scene) or report_done(agenda, self._reasons)

    def _get_ready(self, plan: TaskPlan, scene: Scene) -> Motion[Scene]:
        """Deal with what an earlier instruction left, and return a scene that shows all it can."""
        arm, looker, first = self._arm, self._looker, plan.steps[0].object
        if first and first.kind == "held":
            if arm.held and arm.is_holding and self._in_gripper:
                yield from arm.rise_clear()
                self._agenda.memory.held = self._in_gripper = replace(self._in_gripper, id=_HELD_ID)
            return scene
        if arm.has_work_left:
            yield from arm.finish_earlier_work()
            scene = yield from looker.look()
        chooses = any(one.selectors or one.kind == "all" for one in plan.referents)
        if chooses or len(plan.steps) > 1 or (scene.intent and scene.intent.by_place):
            # The arm may hide the very look-alike that is meant.
            aside = yield from looker.look_past_the_arm()
            scene = max(scene, aside, key=lambda seen: len(seen.objects))
        return scene

    def _check(self, scene: Scene) -> Motion[tuple[Scene, Outcome | None]]:
        """Rehearse a plan of several moves. One move is planned whole before it begins in any case."""
        agenda = self._agenda
        if len(agenda.plan.steps) == 1 and all(one.kind != "all" for one in agenda.plan.referents):
            return scene, None
        looked_again = False
        while True:
            scene = yield from self._settle_names(agenda.plan.referents, scene)
            rehearsed = agenda.copy()
            result = yield from self._rehearse(rehearsed, self._known(scene), self._arm.command)
            if not isinstance(result, Outcome) or result.code == "done":
                return scene, agenda.share_out(self._known(scene), self._advisers.assignment.assign)
            if (yield from self._ask(rehearsed, scene)):
                continue
            if looked_again or result.code not in WORTH_ANOTHER_LOOK:
                return scene, result
            scene, looked_again = (yield from self._looker.look_again()), True

    def _rehearse(
        self, agenda: Agenda, scene: Scene, command: np.ndarray
    ) -> Motion[Moves | Outcome]:
        """Plan each move on the scene as the earlier ones would leave it. The arm holds ``command``."""
        if refusal := agenda.share_out(scene, self._advisers.assignment.assign):
            return refusal
        moves: Moves = []
        held, outcome = self._arm.held if agenda.memory.held else None, HALTED
        while agenda.step:
            now = agenda.memory.predict(scene)
            goal = self._choose(now, agenda)
            plan = goal if isinstance(goal, Outcome) else self._plan(goal, now, 0, agenda, held)
            if isinstance(goal, Goal) and isinstance(plan, Plan):
                agenda.begin(goal)
                agenda.finish_move(goal, plan.moved, now)
                moves.append((goal, plan))
                held = plan.grasp
            elif isinstance(plan, Outcome) and (outcome := plan).code == "done":
                agenda.finish_step()
            else:
                return report_failure(agenda, outcome, rehearsed=True)
            yield command
        return moves or outcome

    def _undone(self, scene: Scene) -> Outcome | None:
        """Return a failure if the last look shows that a later move has knocked an earlier one's thing."""
        made = self._agenda.made
        for number, (goal, moved) in enumerate(made[:-1]):
            later = [one.object for one, _ in made[number + 1 :]]
            own = filter(None, (moved, goal.destination, *goal.anchors))
            if moved is None or any(one.is_same(other) for one in own for other in later):
                continue
            seen = next((one for one in scene.objects if one.is_same(moved)), moved)
            # Ids can pass between things, so it has gone only if nothing is seen in its place.
            others = other_objects(scene, [goal.destination] if goal.destination else [])
            is_gone = seen.distance_to(moved.position) > _KNOCKED and not any(
                is_seen_at(one, moved, scene) for one in others
            )
            if is_gone and not is_in_place(goal, seen, scene):
                reason = f"Every step was made, but the {moved.label} did not stay {goal.where}."
                return Outcome("misplaced", reason)
        return None

    def preview(self, scene: Scene, joints: np.ndarray) -> tuple[Goal, Plan] | Outcome:
        """What it would first try, or why it would not. ``joints`` are as in the scene's picture."""
        moves = self.preview_all(scene, joints)
        return moves if isinstance(moves, Outcome) else moves[0]

    def preview_all(self, scene: Scene, joints: np.ndarray) -> Moves | Outcome:
        """As ``preview``, for each of the instruction's moves."""
        plan = plan_of(scene.intent)
        if refusal := _refusal(plan, scene):
            return refusal
        scene = without_arm(self._kinematics, ObjectTracker().identify(scene), joints)
        self.surroundings.saw(scene, joints, lasting=True)
        rehearsal = self._rehearse(Agenda(plan, self._max_width), scene, joints)
        while True:
            try:
                next(rehearsal)
            except StopIteration as stop:
                moves: Moves | Outcome = stop.value
                return moves


def _refusal(plan: TaskPlan, scene: Scene) -> Outcome | None:
    """Return why nothing is to move, whatever the table has on it."""
    if not plan.steps:
        return Outcome("not_understood", plan.reason)
    if any(step.object is None for step in plan.steps):
        return HALTED
    if scene.frame != BASE_FRAME:
        return _NO_POSE
    unknown = scene.intent.unknown if scene.intent else ()
    if unread := next((one for one in plan.referents if one.text in unknown), None):
        return absent(unread, scene)
    return None
