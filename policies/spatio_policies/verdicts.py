"""Telling from a later look whether a move worked."""

from __future__ import annotations

import numpy as np
from spatio_perception import Scene, SceneObject

from spatio_policies.goals import rests_on


def has_arrived(thing: SceneObject, destination: SceneObject) -> bool:
    """Height is hard to see from above, but two solids that overlap on the table must be stacked."""
    overlap = destination.distance_to(thing.position) < 0.4 * (thing.width + destination.width)
    same = np.linalg.norm(thing.position - destination.position) < 0.004
    return rests_on(thing, destination) or (overlap and not (destination.hollow or same))


def is_left_behind(thing: SceneObject, scene: Scene) -> bool:
    return any(
        thing.distance_to(other.position) < thing.width / 2
        and other.underside < thing.underside + 0.01
        for other in object_matches(scene)
    )


def object_matches(scene: Scene) -> tuple[SceneObject, ...]:
    """Every instance of the instruction's object."""
    return scene.matches[scene.intent.object] if scene.intent and scene.intent.object else ()
