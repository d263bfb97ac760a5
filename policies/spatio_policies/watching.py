"""Telling, from a scene taken while the arm reaches for a thing, where that thing is now."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from spatio_perception import Scene, SceneObject

from spatio_policies.goals import rests_on
from spatio_policies.planning import other_objects

MOVED = 0.01  # metres. The open gripper still takes a thing that is off by less.
AT_REST = 0.003  # between two sightings
_FARTHEST = 0.15
# A half-hidden thing seems to be of another size, or off the table, and then its place is wrong too.
_RISE, _RESIZE = 0.008, 0.25


def sighting(thing: SceneObject, planned_in: Scene, later: Scene) -> SceneObject | None:
    """The same thing in the later scene. None unless it is in plain view."""
    others = other_objects(planned_in, [thing])
    alike = [
        seen
        for seen in later.objects
        if seen.label == thing.label
        and abs(seen.position[2] - thing.position[2]) < _RISE
        and abs(seen.width / thing.width - 1) < _RESIZE
        and thing.distance_to(seen.position) < _FARTHEST
        and not any(_covers(other, seen) and not _covers(other, thing) for other in others)
    ]
    return min(alike, key=lambda seen: thing.distance_to(seen.position), default=None)


def _covers(other: SceneObject, thing: SceneObject) -> bool:
    return other.distance_to(thing.position) < other.width / 2


def spoils(later: Scene, seen: SceneObject, destination: SceneObject | None) -> bool:
    """Whether something now lies on the thing, or the destination is seen elsewhere and not in its place.

    Other newcomers do not count, since the model takes parts of a low gripper for objects.
    """
    if any(rests_on(other, seen) for other in other_objects(later, [seen])):
        return True
    gaps = [
        other.distance_to(destination.position)
        for other in later.objects
        if destination and other.label == destination.label
    ]
    return min(gaps, default=0.0) > 2 * MOVED


def with_moved(scene: Scene, thing: SceneObject, seen: SceneObject) -> Scene:
    """The scene with that thing where it was now seen. The arm may hide the others, so they stay."""

    def updated(things: tuple[SceneObject, ...]) -> tuple[SceneObject, ...]:
        return tuple(
            replace(seen, misfits=other.misfits)
            if np.array_equal(other.position, thing.position)
            else other
            for other in things
        )

    matches = {phrase: updated(things) for phrase, things in scene.matches.items()}
    return replace(scene, objects=updated(scene.objects), matches=matches)
