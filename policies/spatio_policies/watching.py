"""Telling, from a scene taken while the arm reaches for a thing, where that thing is now."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from spatio_perception import Scene, SceneObject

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


def shows_other_changes(planned_in: Scene, later: Scene, seen: SceneObject) -> bool:
    """Whether anything but ``seen`` stands where nothing of its sort stood."""
    return any(
        all(
            earlier.distance_to(other.position) > 2 * MOVED or earlier.hollow != other.hollow
            for earlier in planned_in.objects
        )
        for other in other_objects(later, [seen])
    )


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
