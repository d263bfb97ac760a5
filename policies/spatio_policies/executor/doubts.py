"""Reasons not to grasp that rest on an uncertainty module's word."""

from __future__ import annotations

from collections.abc import Sequence

from spatio_perception import Scene

from spatio_policies.grasping.presets import ROOMY
from spatio_policies.grounding.goals import Goal
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.obstacles import spread
from spatio_policies.slots import Risk


def doubt_about(goal: Goal, scene: Scene, risks: Sequence[Risk]) -> Outcome | None:
    for thing in filter(None, (goal.object, goal.destination)):
        kinds = {label.split()[-1] for label in thing.candidates}
        if thing.misfits or len(kinds) > 1:
            names = " or the ".join(thing.candidates[:4])
            return Outcome("ambiguous", f"Is that the {names}? Say which, or show it better.")
        tolerance = thing.width / 4 if thing.hollow else ROOMY
        if spread(thing) > tolerance:
            return Outcome(
                "uncertain",
                f"The {thing.label} may be {1000 * spread(thing):.0f} mm from where it seems, "
                f"and the gripper allows {1000 * tolerance:.0f}.",
            )
    for risk in risks:
        if reason := risk.objection(goal, scene):
            return Outcome("risky", str(reason))
    return None
