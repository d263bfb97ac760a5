"""The learned policy on an arm.

The head makes the whole motion, once. What comes before and after it is the skills': the reasons
not to move at all, and the look that tells whether it worked.
"""

from __future__ import annotations

from dataclasses import replace

from spatio_perception import Intent, Scene
from spatio_perception.language.intents import plan_of
from spatio_robot import CONTROL_PERIOD, Kinematics

from spatio_policies.executor.executor import SkillsPolicy
from spatio_policies.grounding.goals import Goal
from spatio_policies.interfaces import GiveUpError, Outcome, SceneSource
from spatio_policies.learned.actor import Actor
from spatio_policies.learned.head import ActionHead
from spatio_policies.motion.primitives import Motion
from spatio_policies.recording.columns import to_joints
from spatio_policies.skills import load_skill
from spatio_policies.slots import PolicyPlugins

_PATIENCE = 1.5  # times the longest demonstration
_GRIPPING = -0.02  # the jaw's command, in radians, below which it is closing on something


class LearnedPolicy(SkillsPolicy):
    def __init__(
        self,
        head: ActionHead,
        kinematics: Kinematics,
        eyes: SceneSource,
        instruction: str,
        after: SkillsPolicy | None = None,
        only_familiar: bool = False,
        advisers: PolicyPlugins | None = None,
    ) -> None:
        """The eyes' scenes must carry the features that the head asks for."""
        super().__init__(kinematics, eyes, instruction, after, only_familiar, advisers)
        self._head, self.attempts = head, 1
        self._since: float | None = None

    def _pursue(self, scene: Scene) -> Motion[Outcome]:
        config = self._head.config
        if config.grounded and scene.intent and scene.intent.verb is None:
            reason = "A learned policy only lifts a thing, or puts it in or on another."
            return Outcome("not_understood", plan_of(scene.intent).reason or reason)
        if config.grounded:
            return (yield from super()._pursue(scene))
        if not config.has_sentence(self._looker.instruction):
            return Outcome("not_understood", "The policy was taught no such sentence.")
        yield from self._arm.unfold()
        yield from self._imitate(scene)
        return Outcome("unverified", "The motion is over. Nothing has checked that it worked.")

    def _attempt(self, goal: Goal, scene: Scene, attempt: int) -> Motion[tuple[Outcome, Scene]]:
        # The plan is not followed. It shows that all is in reach, and where to put things back.
        plan = self.plan(goal, scene)
        if isinstance(plan, Outcome):
            return plan, scene
        if plan.carry:
            return Outcome("blocked", "Something is in the way. The skills can go round it."), scene
        yield from self._arm.unfold()
        places = {"destination": (goal.destination,)} if goal.destination else {}
        intent = Intent(self._looker.instruction, goal.skill, "object", next(iter(places), None))
        matches = {"object": (goal.object,), **places}
        self.latest_plan, self._in_gripper = plan, goal.object
        self._arm.held, self.grasps_tried = plan.grasp, self.grasps_tried + 1
        self._looker.is_undisturbed = False
        yield from self._imitate(replace(scene, intent=intent, matches=matches))
        if goal.destination and self._arm.is_holding and self._arm.command[-1] < _GRIPPING:
            return Outcome(
                "misplaced", f"It stopped with the {goal.object.label} in its grip."
            ), scene
        return (
            yield from load_skill(goal.skill).verify(self._arm, self._looker, goal, plan, scene)
        )

    def _imitate(self, first: Scene) -> Motion[None]:
        actor, steps = Actor(self._head, first, self._glance), 0
        self.activity, self.has_moved = "following what it learnt", True
        while not actor.finished:
            if steps * CONTROL_PERIOD > _PATIENCE * self._head.config.longest:
                raise GiveUpError(Outcome("timeout", "The learned policy did not finish."))
            action = actor.act(self.state.positions)
            if action is None:
                yield self._arm.command
            else:
                steps += 1
                yield to_joints(action).clip(self._kinematics.lower, self._kinematics.upper)

    def _glance(self) -> Scene | None:
        if self._since is None:
            self._since = self.state.stamp
        scene = self._looker.source.look(self._looker.instruction, self._since)
        if scene is None:
            return None
        self._since = None
        if scene.intent and scene.intent.steps:
            scene = replace(scene, intent=scene.intent.steps[self._agenda.index])
        return self._looker.trusted(scene)
