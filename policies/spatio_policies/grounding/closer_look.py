"""Which things are worth a closer look, because their names or their places are in doubt."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from spatio_perception import Scene, SceneObject
from spatio_perception.geometry.boxes import side_of
from spatio_perception.scene.plans import Referent
from spatio_perception.scene.selection import select
from spatio_perception.scene.world import is_rival

from spatio_policies.grounding.goals import Goal
from spatio_policies.motion.obstacles import spread

_MATCH, _UNREAD, _HOPELESS = 0.5, 0.2, 0.12
_TINY, _LEGIBLE = 60.0, 200.0  # pixels across, between which a closer look helps to name a thing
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
        rated = [
            replace(one, confidence=one.fits[name]) for one in scene.objects if name in one.fits
        ]
        rated.sort(key=lambda one: -one.confidence)
        if rated and not _is_sure(referent, rated):
            least = rated[0].confidence - _RIVAL
            hopeful = (one for one in rated if one.confidence > _HOPELESS and _side(one) < _LEGIBLE)
            things += [one for one in hopeful if one.confidence > least or _side(one) < _TINY]
        elif referent.selectors and not scene.matches.get(referent.text, True):
            # None of the matches is in the place that is said, so a near miss may be.
            misses = [one for one in rated if _MATCH - _LEAD < one.confidence < _MATCH]
            things += [one for one in misses if _would_fit(one, referent, scene)]
    return things


def doubtfully_placed(goal: Goal, scene: Scene) -> list[SceneObject]:
    """One RGB view leaves a place in doubt along its rays, and any view that of a thing at its edge."""
    thing, place, by_eye = goal.object, goal.destination, scene.error >= Scene.error
    things = [thing] * (by_eye or not scene.shows_whole(thing))
    if place and spread(place) > place.width / 4:  # by an uncertainty module's region
        return [place, *things]
    seen = next(filter(place.is_same, scene.objects), place) if place else None
    if place and seen and by_eye and (seen.confidence < _LIKELY or not scene.shows_whole(place)):
        return [place, *things]
    # A depth sensor measures what it sees of a place, and a large one forgives the rest.
    is_tight = place and place.width < _ROOMY * thing.length and not scene.shows_whole(place)
    return [place, *things] if place and is_tight else things


def _would_fit(thing: SceneObject, referent: Referent, scene: Scene) -> bool:
    supposed = replace(scene, matches={**scene.matches, referent.name: (thing,)})
    return bool(select(referent, supposed, scene.camera).things)


def _side(thing: SceneObject) -> float:
    """Return its pixels across. With no box, it counts as neither tiny nor legible."""
    return _TINY if thing.box is None else side_of(thing.box)


def _is_sure(referent: Referent, rated: list[SceneObject]) -> bool:
    best, *others = rated
    if best.confidence < _MATCH:
        return False
    if referent.kind != "the" or referent.selectors or not others:
        return True
    if best.confidence < _LIKELY:
        is_unread = any(one.confidence > _UNREAD and _side(one) < _TINY for one in others)
        return best.confidence - others[0].confidence >= _LEAD and not is_unread
    return not any(is_rival(other, best) for other in others)
