"""Lifting an object off what it stands on, and holding it."""

from __future__ import annotations

from spatio_perception import Scene

from spatio_policies.grounding.goals import Goal
from spatio_policies.grounding.looking import Looker
from spatio_policies.grounding.postconditions import is_left_behind
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.primitives import Motion, MotionPrimitives
from spatio_policies.skills.base import Plan, Request, Result, missed


class Lift:
    def plan(self, request: Request) -> Plan | Outcome:
        grasp = next(request.grasps(), None)
        return Plan(grasp, None, []) if grasp else request.picker.refusal

    def run(self, arm: MotionPrimitives, goal: Goal, plan: Plan) -> Motion[Outcome | None]:
        """The grasp has already lifted it."""
        yield from ()
        return None

    def verify(
        self, arm: MotionPrimitives, looker: Looker, goal: Goal, before: Scene
    ) -> Motion[Result]:
        scene, label = (yield from looker.look()), goal.object.label
        if arm.is_holding and not is_left_behind(goal.object, scene):
            return Outcome("done", f"Lifted the {label}."), scene
        if arm.is_holding:
            yield from arm.put_back()
        return (yield from missed(arm, looker, f"The {label} stayed on the table."))
