"""Making a scene doubt a name, where a module cannot narrow it down to one object."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from spatio_perception.scene.world import RIVAL, Scene


class Shortlist(NamedTuple):
    """What a name may mean."""

    rows: tuple[int, ...]  # of the scene's objects
    may_be_absent: bool  # whether it may also mean none of them


def with_shortlist(scene: Scene, name: str, shortlist: Shortlist) -> Scene:
    """Return the scene with the name made ambiguous, if the list has more than its best match.

    A shortlist only adds doubt. It never finds a name that had no match, and never drops a match.
    """
    if (best := scene.best(name)) is None:
        return scene
    listed = [scene.objects[row] for row in shortlist.rows if not scene.objects[row].is_same(best)]
    rivals = [
        replace(one, confidence=one.fits[name], cues={**one.cues, RIVAL: 1.0}) for one in listed
    ]
    others = [one for one in scene.matches[name][1:] if not any(map(one.is_same, rivals))]
    if shortlist.may_be_absent and not rivals:
        best = replace(best, misfits=("something else",))
    matches = (best, *sorted([*rivals, *others], key=lambda one: -one.confidence))
    ambiguous = (*scene.ambiguous, name) if rivals else scene.ambiguous
    return replace(
        scene, matches={**scene.matches, name: matches}, ambiguous=tuple(dict.fromkeys(ambiguous))
    )
