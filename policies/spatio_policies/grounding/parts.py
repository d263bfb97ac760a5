"""Telling a part of an object, which got a mask of its own, from another object."""

from __future__ import annotations

from spatio_perception import Scene, SceneObject
from spatio_perception.language.names import is_generic
from spatio_perception.scene.relations import gap_between, rests_on

from spatio_policies.grounding.goals import other_objects
from spatio_policies.grounding.postconditions import names_of

_INLAY = 0.008  # metres, below which a thing on another of its name is a part of that
_TOUCHING = 0.008  # metres between a container and its handle


def is_a_part(thing: SceneObject, scene: Scene) -> bool:
    """Two solids cannot be in one place, so the smaller is a part of the larger, as a leaf is of a fruit."""
    names = names_of(thing, scene)

    def is_whole(other: SceneObject) -> bool:
        shared = set(names) & set(names_of(other, scene))
        nouns = [name for name in shared if not is_generic(name)]  # "A red thing" may well be two.
        if other.length <= thing.length and not other.hollow:
            return False
        if thing.height < _INLAY and not other.hollow and rests_on(thing, other) and nouns:
            return True
        is_level = other.underside < thing.position[2] < other.top - thing.height / 4
        if other.hollow:  # Then it is a handle, and else it may be the contents.
            is_beside = not other.covers(thing.position) and gap_between(thing, other) < _TOUCHING
            overlaps = (
                bool(nouns) and is_beside and not thing.hollow and thing.width < other.width / 2
            )
        else:
            overlaps = other.covers(thing.position, 1.15) or (
                bool(names) and gap_between(thing, other) < -thing.width / 4
            )
        return is_level and overlaps and shared == set(names)

    return thing.box is not None and any(map(is_whole, other_objects(scene, [thing])))
