"""Telling, from a scene taken while the arm reaches for a thing, where that thing is now."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.relations import rests_on

from spatio_policies.grounding.goals import other_objects
from spatio_policies.grounding.memory import labelled_as

MOVED = 0.01  # metres. The open gripper still takes a thing that is off by less.
AT_REST = 0.003  # between two sightings
_FARTHEST = 0.15
# A half-hidden thing seems to be of another size, or off the table, and then its place is wrong too.
_RISE, _RESIZE = 0.008, 0.25


def sighting(thing: SceneObject, planned_in: Scene, later: Scene) -> SceneObject | None:
    """The same thing in the later scene. None unless it is in plain view."""
    seen = next((one for one in later.objects if one.is_same(thing)), None)
    others = other_objects(planned_in, [thing])
    in_plain_view = (
        seen is not None
        and abs(seen.position[2] - thing.position[2]) < _RISE
        and abs(seen.width / thing.width - 1) < _RESIZE
        and thing.distance_to(seen.position) < _FARTHEST
        and not any(one.covers(seen.position) and not one.covers(thing.position) for one in others)
    )
    return seen if in_plain_view else None


def as_known(later: Scene, view: Scene, fused: Scene) -> Scene:
    """Return one camera's later scene, in which what has not moved is as all cameras saw it.

    ``view`` is what that camera gave to ``fused``.
    """

    def known(thing: SceneObject) -> SceneObject:
        stayed = any(np.linalg.norm(one.position - thing.position) < MOVED for one in view.objects)
        return next(filter(thing.is_same, fused.objects), thing) if stayed else thing

    return replace(later, objects=tuple(map(known, later.objects)))


def spoils(later: Scene, seen: SceneObject, destination: SceneObject | None) -> bool:
    """Whether something now lies on the thing, or the destination is seen elsewhere and not in its place.

    Other newcomers do not count, since the model takes parts of a low gripper for objects.
    """
    if any(rests_on(other, seen) for other in other_objects(later, [seen])):
        return True
    return destination is not None and any(
        other.is_same(destination) and other.distance_to(destination.position) > 2 * MOVED
        for other in later.objects
    )


def with_moved(scene: Scene, thing: SceneObject, seen: SceneObject) -> Scene:
    """The scene with that thing where it was now seen. The arm may hide the others, so they stay."""

    def updated(things: tuple[SceneObject, ...]) -> tuple[SceneObject, ...]:
        return tuple(
            labelled_as(seen, other) if other.is_same(thing) else other for other in things
        )

    matches = {phrase: updated(things) for phrase, things in scene.matches.items()}
    return replace(scene, objects=updated(scene.objects), matches=matches)
