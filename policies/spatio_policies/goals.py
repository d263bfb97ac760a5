"""From a grounded instruction to the objects to act on, or to a reason not to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.world import BASE_FRAME

from spatio_policies.policy import Outcome

NO_TABLE = Outcome(
    "impossible", "The picture shows no table where the calibration puts it. Has the camera moved?"
)
UNFAMILIAR = Outcome(
    "unfamiliar",
    "The picture is unlike those that the model was trained on, so what it sees cannot be "
    "trusted. Adapt the model to this table, or override with allow-unfamiliar.",
)


@dataclass(frozen=True)
class Goal:
    object: SceneObject
    destination: SceneObject | None

    @property
    def action(self) -> str:
        if self.destination is None:
            return "lift"
        return "place" if self.destination.hollow else "stack"


def rests_on(thing: SceneObject, support: SceneObject) -> bool:
    """Whether the thing lies in the container, or stands on the other object."""
    if support.hollow:
        low = thing.underside < support.top + thing.height
        return not thing.hollow and low and support.distance_to(thing.position) < support.width / 2
    return (
        support.distance_to(thing.position) < 0.8 * support.width
        and thing.underside > support.position[2]
    )


def choose_goal(scene: Scene, max_width: float) -> Goal | Outcome:
    """Of several objects that fit a phrase, the surest one that the arm can use."""
    intent = scene.intent
    if intent is None or intent.verb is None or intent.object is None:
        return Outcome(
            "not_understood",
            "That is not an instruction that the arm can follow. It can lift one object, "
            'or put one in or on another, as in "put the red cube in the bowl".',
        )
    if scene.frame != BASE_FRAME:
        return Outcome(
            "impossible", "The camera's pose is unknown. Add base_from_camera to its calibration."
        )
    for phrase in filter(None, (intent.object, intent.destination)):
        if not scene.matches[phrase]:
            why = (
                ": the model does not know those words"
                if phrase in intent.unknown
                else " on the table" + ", or cannot tell which it is" * intent.by_place
            )
            return Outcome("absent", f'Cannot find "{phrase}"{why}.')
    destinations: tuple[SceneObject | None, ...] = (
        scene.matches[intent.destination] if intent.destination else (None,)
    )
    goals = [Goal(thing, place) for thing in scene.matches[intent.object] for place in destinations]
    objections = [_objection(goal, scene, max_width) for goal in goals]
    usable = (goal for goal, objection in zip(goals, objections, strict=True) if objection is None)
    return next(usable, None) or next(filter(None, objections))


def _objection(goal: Goal, scene: Scene, max_width: float) -> Outcome | None:
    thing, place = goal.object, goal.destination
    if place and np.array_equal(thing.position, place.position):
        return Outcome("impossible", f"The {thing.label} cannot go on itself.")
    if thing.width > max_width:
        return Outcome(
            "impossible",
            f"The {thing.label} is {thing.width * 100:.0f} cm wide, too wide for the gripper.",
        )
    if place and rests_on(thing, place):
        return Outcome("done", f"The {thing.label} is already there.")
    if place and place.kind == "ball":
        return Outcome("impossible", f"Nothing will stay on top of the {place.label}.")
    for support in filter(None, (thing, place)):
        for other in scene.objects:
            if not support.hollow and rests_on(other, support):
                return Outcome(
                    "impossible",
                    f"The {other.label} is on top of the {support.label}. Move it first.",
                )
    return None
