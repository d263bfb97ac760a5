"""Which things are worth a closer look, because their names are in doubt."""

from __future__ import annotations

from collections.abc import Iterable

from spatio_perception import Scene, SceneObject
from spatio_perception.scene.plans import Referent

# A name is sure from the first fit if it leads the next by the second, and then needs no closer look.
_SURE, _LEAD = (0.7, 0.9), (0.2, 0.1)
_MATCH, _HOPELESS, _RIVAL = 0.5, 0.12, 0.25


def doubtfully_named(referents: Iterable[Referent], scene: Scene) -> list[SceneObject]:
    """Return the things that may be what a doubtful name means, the likeliest first."""
    things = []
    for referent in referents:
        rated = [
            (one.fits[referent.name], one) for one in scene.objects if referent.name in one.fits
        ]
        rated.sort(key=lambda pair: -pair[0])
        best, second = ([fit for fit, _ in rated] + [0.0, 0.0])[:2]
        if referent.kind == "the" and not referent.selectors:
            is_sure = any(best >= a and best - second >= b for a, b in zip(_SURE, _LEAD, strict=True))
        else:
            is_sure = best >= _MATCH
        if not is_sure:
            things += [one for fit, one in rated if fit > max(_HOPELESS, best - _RIVAL)]
    return things
