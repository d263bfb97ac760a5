"""Telling from a later look whether a move worked."""

from __future__ import annotations

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.relations import rests_on
from spatio_perception.scene.tracking import look_alike

from spatio_policies.grounding.goals import other_objects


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
        if seen.is_same(thing)
        or look_alike(seen, thing)
        or _shares_name(seen, later, thing, before)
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


def is_left_behind(thing: SceneObject, before: Scene, later: Scene) -> bool:
    others = other_objects(before, [thing])
    return any(
        thing.distance_to(seen.position) < thing.width / 2
        and seen.underside < thing.underside + 0.01
        and (seen.is_same(thing) or _shares_name(seen, later, thing, before))
        and not any(map(seen.is_same, others))
        for seen in later.objects
    )


def names_of(thing: SceneObject, scene: Scene) -> list[str]:
    """Return the phrases that it is a match for."""
    return [name for name, found in scene.matches.items() if any(map(thing.is_same, found))]


def _shares_name(seen: SceneObject, later: Scene, thing: SceneObject, before: Scene) -> bool:
    """A phrase that fits everything, such as "a thing", says nothing."""
    shared = set(names_of(seen, later)) & set(names_of(thing, before))
    return any(len(before.matches[name]) < max(len(before.objects), 2) for name in shared)
