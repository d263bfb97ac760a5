"""From a grounded instruction to the objects to act on, or to a reason not to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from spatio_perception import Scene, SceneObject
from spatio_perception.language.intents import allows_any
from spatio_perception.scene.world import BASE_FRAME, closest

from spatio_policies.grasping.pick import too_wide
from spatio_policies.grasping.sampler import least_width
from spatio_policies.interfaces import Outcome

NO_TABLE = Outcome(
    "impossible", "The picture shows no table where the calibration puts it. Has the camera moved?"
)
_ALIKE = 0.2  # in confidence, by which "a cube" may fit one thing less than it fits the best
_OVERHANG = 1.5  # times a container's length, which a thing may be and still lie in it


def unfamiliar(scene: Scene) -> Outcome:
    """Return the refusal for a scene that failed the gate."""
    return Outcome(
        "unfamiliar",
        f"{scene.doubt} What the camera sees cannot be trusted. Mend that, adapt the model to "
        "this table, or override with allow-unfamiliar.".strip(),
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

    @property
    def where(self) -> str:
        """Its destination in words, such as "in the bowl"."""
        place = self.destination
        assert place is not None
        return (
            f"{'in' if place.hollow and place.height > place.width / 6 else 'on'} the {place.label}"
        )


def other_objects(scene: Scene, besides: Sequence[SceneObject]) -> list[SceneObject]:
    return [other for other in scene.objects if not any(map(other.is_same, besides))]


def rests_on(thing: SceneObject, support: SceneObject) -> bool:
    """Whether the thing lies in the container, or stands on the other object."""
    if support.hollow:
        low = support.underside < thing.position[2] and thing.underside < support.top + thing.height
        fits = not thing.hollow or thing.width < 0.9 * support.width
        return fits and low and thing.width < support.width and support.covers(thing.position)
    reach = 1 + 0.6 * min(1.0, thing.width / support.width)
    return support.covers(thing.position, reach) and thing.underside > support.position[2]


def keeping_to(goal: Goal, scene: Scene) -> Scene:
    """Return the scene with its intent's phrases matching the goal's objects alone, by their ids.

    Once "the cube nearest the bowl" has been moved, those words may fit another cube.
    """
    assert scene.intent is not None
    matches = {
        phrase: tuple(
            replace(seen, kind=thing.kind, colour=thing.colour, misfits=thing.misfits)
            for seen in scene.objects
            if seen.is_same(thing)
        )
        for phrase, thing in (
            (scene.intent.object, goal.object),
            (scene.intent.destination, goal.destination),
        )
        if phrase and thing
    }
    return replace(scene, matches=matches, ambiguous=())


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
        if phrase in scene.ambiguous:
            return Outcome(
                "ambiguous",
                f'More than one thing fits "{phrase}". Say which, by its colour or its place.',
            )
    destinations: tuple[SceneObject | None, ...] = (
        meant(scene, intent.destination) if intent.destination else (None,)
    )
    goals = [Goal(thing, place) for thing in meant(scene, intent.object) for place in destinations]
    objections = [_objection(goal, scene, max_width) for goal in goals]
    usable = (goal for goal, objection in zip(goals, objections, strict=True) if objection is None)
    return next(usable, None) or next(filter(None, objections))


def meant(scene: Scene, phrase: str) -> tuple[SceneObject, ...]:
    """If the apple cannot be moved, something that looks less like one is no substitute."""
    matches = scene.matches[phrase]
    if allows_any(phrase):
        return tuple(one for one in matches if one.confidence > matches[0].confidence - _ALIKE)
    return closest(matches)


def _objection(goal: Goal, scene: Scene, max_width: float) -> Outcome | None:
    thing, place = goal.object, goal.destination
    if place and thing.is_same(place):
        return Outcome("impossible", f"The {thing.label} cannot go on itself.")
    if thing.width > max_width and least_width(thing) > max_width:
        return too_wide(thing, max_width)
    if place and rests_on(thing, place):
        return Outcome("done", f"The {thing.label} is already there.")
    if place and not (place.hollow or place.flat_top):
        return Outcome("impossible", f"Nothing will stay on top of the {place.label}.")
    if (
        place
        and place.hollow
        and (thing.length > _OVERHANG * place.length or thing.width > place.width)
    ):
        return Outcome("impossible", f"The {thing.label} is too large for the {place.label}.")
    for other in () if thing.hollow else other_objects(scene, [thing]):
        if rests_on(other, thing):
            return Outcome(
                "impossible", f"The {other.label} is on top of the {thing.label}. Move it first."
            )
    return None
