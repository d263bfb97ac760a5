"""Lifting an object off what it stands on, and holding it."""

from __future__ import annotations

from spatio_perception import Scene

from spatio_policies.grounding.goals import Goal
from spatio_policies.grounding.looking import Looker
from spatio_policies.grounding.postconditions import is_left_behind
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.primitives import Motion, MotionPrimitives
from spatio_policies.skills.base import Plan, Request, Result, cannot_grasp, missed


class Lift:
    def check(self, goal: Goal, scene: Scene, max_width: float) -> Outcome | None:
        step = goal.step
        if step and (step.together or (step.object and step.object.kind == "all")):
            reason = "The gripper holds one thing at a time. Say where to put each."
            return Outcome("impossible", reason)
        if goal.is_held:
            return Outcome("done", f"The {goal.object.label} is in the gripper already.")
        return cannot_grasp(goal, scene, max_width)

    def plan(self, request: Request) -> Plan | Outcome:
        grasp = next(request.grasps(), None)
        return Plan(grasp, None, []) if grasp else request.picker.refusal

    def run(self, arm: MotionPrimitives, goal: Goal, plan: Plan) -> Motion[Outcome | None]:
        """Do nothing, since the executor's grasp has already lifted the object."""
        yield from ()
        return None

    def verify(
        self, arm: MotionPrimitives, looker: Looker, goal: Goal, plan: Plan, before: Scene
    ) -> Motion[Result]:
        scene, label = (yield from looker.look()), goal.object.label
        if arm.is_holding and not is_left_behind(goal.object, before, scene):
            return Outcome("done", f"Lifted the {label}."), scene
        if arm.is_holding:
            yield from arm.put_back()
        return (yield from missed(arm, looker, f"The {label} stayed on the table."))
