"""Which things are worth a closer look, because their names or their places are in doubt."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from spatio_perception import Scene, SceneObject
from spatio_perception.scene.plans import Referent
from spatio_perception.scene.world import is_rival

from spatio_policies.grounding.goals import Goal

_MATCH, _HOPELESS = 0.5, 0.12
_LIKELY, _LEAD = 0.75, 0.2  # a fit that is below the first must lead the next by the second
_ROOMY = 1.6  # times a thing's length
_RIVAL = 0.25  # by which a thing may trail the best, and still prove to be the one


def doubtfully_named(referents: Iterable[Referent], scene: Scene) -> list[SceneObject]:
    """Return the things that may be what a doubtful name means, the likeliest first."""
    things, referents = [], list(referents)
    # Once a phrase has picked one thing out, the names of what it is placed by have done their work.
    placed = (one for one in referents if len(scene.matches.get(one.text, ())) == 1)
    served = [part for one in placed for part in one.parts() if part is not one]
    for referent in (one for one in referents if not any(one is part for part in served)):
        name = referent.name
        rated = [replace(one, confidence=one.fits[name]) for one in scene.objects if name in one.fits]
        rated.sort(key=lambda one: -one.confidence)
        if rated and not _is_sure(referent, rated):
            least = max(_HOPELESS, rated[0].confidence - _RIVAL)
            things += [one for one in rated if one.confidence > least]
    return things


def doubtfully_placed(goal: Goal, scene: Scene) -> list[SceneObject]:
    """One RGB view leaves a place in doubt along its rays, and any view that of a thing at its edge."""
    thing, place = goal.object, goal.destination
    things = [thing] * (scene.error >= Scene.error or not scene.shows_whole(thing))
    # A large place forgives an error.
    if place and place.width < _ROOMY * thing.length and not scene.shows_whole(place):
        things.insert(0, place)
    return things


def _is_sure(referent: Referent, rated: list[SceneObject]) -> bool:
    best, *others = rated
    if best.confidence < _MATCH:
        return False
    if referent.kind != "the" or referent.selectors or not others:
        return True
    if best.confidence < _LIKELY:
        return best.confidence - others[0].confidence >= _LEAD
    return not any(is_rival(other, best) for other in others)
