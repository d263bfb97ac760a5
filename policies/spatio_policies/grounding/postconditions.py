"""Telling from a later look whether a move worked."""

from __future__ import annotations

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.tracking import look_alike

from spatio_policies.grounding.goals import other_objects, rests_on


def has_arrived(thing: SceneObject, destination: SceneObject) -> bool:
    """Height is hard to see from above, but two solids that overlap on the table must be stacked."""
    overlap = destination.distance_to(thing.position) < 0.4 * (thing.width + destination.width)
    same = np.linalg.norm(thing.position - destination.position) < 0.004
    stacked = overlap and not (destination.hollow or same)
    return not thing.is_same(destination) and (rests_on(thing, destination) or stacked)


def sightings(thing: SceneObject, before: Scene, later: Scene) -> list[SceneObject]:
    """Return what may be the thing, now that it has been moved: itself, or a newcomer like it."""
    named = [
        seen
        for seen in later.objects
        if look_alike(seen, thing) or any(map(seen.is_same, object_matches(later)))
    ]
    # A hidden twin's id may pass to it, so what counts is that it stands where no other stood.
    others = other_objects(before, [thing])
    return [
        seen
        for seen in named
        if not any(
            seen.is_same(one) and seen.distance_to(one.position) < one.width / 2 for one in others
        )
    ]


def is_left_behind(thing: SceneObject, scene: Scene) -> bool:
    return any(
        thing.distance_to(other.position) < thing.width / 2
        and other.underside < thing.underside + 0.01
        and (other.is_same(thing) or any(map(other.is_same, object_matches(scene))))
        for other in scene.objects
    )


def object_matches(scene: Scene) -> tuple[SceneObject, ...]:
    """Every instance of the instruction's object."""
    return scene.matches[scene.intent.object] if scene.intent and scene.intent.object else ()
