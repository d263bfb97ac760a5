"""Reasons not to grasp that rest on an uncertainty module's word."""

from __future__ import annotations

from collections.abc import Sequence

from spatio_perception import Scene, SceneObject

from spatio_policies.grasping.presets import ROOMY
from spatio_policies.grounding.goals import Goal
from spatio_policies.interfaces import Outcome
from spatio_policies.motion.obstacles import spread
from spatio_policies.slots import Risk


def tolerance_of(thing: SceneObject, carried: SceneObject | None = None) -> float:
    """Return the metres across the table by which a thing's centre may be off.

    That is for grasping it, or else for setting the ``carried`` thing down in or on it.
    """
    if thing.points is None:
        return thing.width / 4 if thing.hollow else ROOMY
    if carried:
        return max(ROOMY, (thing.width - carried.width) / 2)
    # The jaw opens wider for a doubtful thing of known shape, so only a clean miss is refused.
    return thing.width / 2 + ROOMY


def doubt_about(goal: Goal, scene: Scene, risks: Sequence[Risk]) -> Outcome | None:
    for thing in filter(None, (goal.object, goal.destination, *goal.anchors)):
        if thing.may_be_other:
            return Outcome(
                "ambiguous", f"Is that really the {thing.label}? Show it better, or say more."
            )
    for thing in filter(None, (goal.object, goal.destination)):
        kinds = {label.split()[-1] for label in thing.candidates}
        if thing.misfits or len(kinds) > 1:
            names = " or the ".join(thing.candidates[:4])
            return Outcome("ambiguous", f"Is that the {names}? Say which, or show it better.")
        tolerance = tolerance_of(thing, None if thing is goal.object else goal.object)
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
