"""Taking an object out of or off another, and setting it on the table nearby."""

from __future__ import annotations

from spatio_perception import Scene

from spatio_policies.grounding.goals import Goal, support_of
from spatio_policies.interfaces import Outcome
from spatio_policies.skills.base import cannot_grasp
from spatio_policies.skills.put import Put


class TakeOut(Put):
    def check(self, goal: Goal, scene: Scene, max_width: float) -> Outcome | None:
        if not goal.is_held and support_of(goal.object, scene) is None:
            # A lid on a pot can look as if it lay on the table, so this is not called done.
            reason = f"The {goal.object.label} is not seen to be in or on anything."
            return Outcome("impossible", reason)
        return cannot_grasp(goal, scene, max_width)
