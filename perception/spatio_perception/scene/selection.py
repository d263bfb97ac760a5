"""Which of a scene's objects a referent means: by its name, and then by its place or its size."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from spatio_robot import Camera

from spatio_perception.scene.plans import SIDES, Referent, Selector
from spatio_perception.scene.relations import (
    TOO_CLOSE_TO_CALL,
    by_place,
    direction_of,
    gap_between,
    is_placed,
    rests_on,
)
from spatio_perception.scene.world import Scene, SceneObject, closest

Things = tuple[SceneObject, ...]
_ALIKE = 0.2  # in confidence, by which "a cube" may fit one thing less than it fits the best
_CLEARLY = 1.1  # times another's size
_NEAR = 0.12  # metres between two things, beyond which one is not next to the other
_SIZES: dict[str, Callable[[SceneObject], float]] = {
    "biggest": lambda thing: float(thing.size.prod() ** (1 / 3)),
    "smallest": lambda thing: float(thing.size.prod() ** (-1 / 3)),
    "tallest": lambda thing: thing.height,
    "longest": lambda thing: max(thing.length, thing.height),
    "shortest": lambda thing: 1 / max(thing.length, thing.height),
}
_MAY_BE = 0.3  # the fit from which a half-hidden thing may have a name
_IN_SIGHT = 0.5  # the share of its box that the mask of a thing in plain view fills
_RAISED = 0.012  # metres above the table
_COVERED = 2.5  # times a thing's length, below which too much of a low support is hidden to name it
_HOLDERS = ("in", "on", "in_or_on")


class Selection(NamedTuple):
    """``things`` are best first. If ``unclear`` is a referent, they are those that fit it as well."""

    things: Things
    unclear: Referent | None = None


def alike(matches: Sequence[SceneObject]) -> Things:
    """If the apple cannot be moved, something that looks less like one is no substitute."""
    best = max((one.confidence for one in matches), default=0)
    return tuple(one for one in matches if one.confidence > best - _ALIKE)


def select(
    referent: Referent,
    scene: Scene,
    camera: Camera | None,
    bound: Mapping[int, Things] | None = None,
) -> Selection:
    """``bound`` has, by mention, the objects that earlier words were taken to mean."""
    bound = bound or {}
    if referent.mention in bound:
        return Selection(bound[referent.mention])
    things = scene.matches.get(referent.name, ())
    if referent.kind == "the" and not referent.selectors:
        return Selection(closest(things), referent if referent.name in scene.ambiguous else None)
    # A thing in another is partly hidden, and so fits its name less well.
    if not any(selector.relation in _HOLDERS for selector in referent.selectors):
        things = alike(things)
    # A size or a side chooses among those that the other selectors leave.
    for selector in sorted(referent.selectors, key=_is_a_choice):
        anchors = [select(anchor, scene, camera, bound) for anchor in selector.anchors]
        unclear = next((one for one in anchors if one.unclear), None)
        if unclear and selector.relation not in (*_HOLDERS, "holding"):
            return unclear
        groups = [tuple(one for one in anchor.things if not one.may_be_other) for anchor in anchors]
        several = referent.kind == "all"
        narrowed = _narrowed(things, selector.relation, groups, several, scene, camera, bound)
        if not narrowed and selector.relation in ("on", "in_or_on") and not several:
            narrowed = _on_hidden(things, selector.anchors[0], scene)
        things = narrowed
    things = closest(things) if referent.kind == "the" else alike(things)
    return Selection(things, referent if referent.kind == "the" and len(things) > 1 else None)


def with_phrases(scene: Scene, wholes: Mapping[str, Referent], camera: Camera | None) -> Scene:
    """Return a scene that has matches for names with those for whole phrases too."""
    found = {
        text: select(one, scene, camera)
        for text, one in wholes.items()
        if text not in scene.matches
    }
    matches = {
        text: () if selection.unclear not in (None, wholes[text]) else selection.things
        for text, selection in found.items()
    }
    unclear = tuple(text for text, selection in found.items() if selection.unclear)
    return replace(scene, matches={**scene.matches, **matches}, ambiguous=scene.ambiguous + unclear)


def _on_hidden(things: Things, anchor: Referent, scene: Scene) -> Things:
    """Return those that a depth sensor shows raised on what may be the anchor, which they hide.

    That is so if the anchor is seen nowhere else, and too little of their support shows to name it.
    """
    if not 0 < scene.error < Scene.error or anchor.selectors or scene.matches.get(anchor.name):
        return ()

    def is_on_hidden(thing: SceneObject) -> bool:
        others = (one for one in scene.objects if not one.is_same(thing))
        support = next((one for one in others if rests_on(thing, one)), None)
        if support is None:
            return thing.underside > scene.table_height + _RAISED
        is_low = support.length < _COVERED * thing.length and support.height < thing.length
        is_hidden = support.mask is not None and support.mask.mean() < _IN_SIGHT
        return is_low and (is_hidden or support.fits.get(anchor.name, 0) > _MAY_BE)

    return tuple(filter(is_on_hidden, things))


def _is_a_choice(selector: Selector) -> bool:
    is_bare = not selector.anchors and selector.relation not in ("other", "empty", "on_table")
    return is_bare or selector.relation in ("nearest", "farthest")


def _narrowed(
    things: Things,
    relation: str,
    groups: list[Things],
    several: bool,
    scene: Scene,
    camera: Camera | None,
    bound: Mapping[int, Things],
) -> Things:
    """``groups`` has each anchor's objects. With ``several``, all that fit are kept."""
    anchors = [one for group in groups for one in group]

    def that(
        test: Callable[[SceneObject, SceneObject], bool], others: Sequence[SceneObject]
    ) -> Things:
        return tuple(a for a in things if any(not a.is_same(b) and test(a, b) for b in others))

    def without(these: Sequence[SceneObject]) -> Things:
        return tuple(thing for thing in things if not any(map(thing.is_same, these)))

    if not things:
        return ()
    if relation in _HOLDERS:
        return that(rests_on, anchors)
    if relation == "holding":
        return that(lambda thing, other: rests_on(other, thing), anchors)
    if relation == "except":
        return without(anchors) if all(groups) else ()
    if relation == "other":
        return without([one for some in bound.values() for one in some])
    if relation in ("empty", "top"):
        free = without(that(lambda thing, other: rests_on(other, thing), scene.objects))
        stacked = that(rests_on, scene.objects)
        return free if relation == "empty" else tuple(one for one in free if one in stacked)
    if relation == "bottom":
        bearing = that(lambda thing, other: rests_on(other, thing), scene.objects)
        return tuple(one for one in bearing if one not in that(rests_on, things))
    if relation == "on_table":
        return without(that(rests_on, scene.objects)) or things
    if relation in _SIZES:
        sizes = np.array([_SIZES[relation](thing) for thing in things])
        least = np.sqrt(sizes.max() * sizes.min()) if several else np.inf
        return tuple(
            t
            for t, size in zip(things, sizes, strict=True)
            if size > min(least, sizes.max() / _CLEARLY)
        )
    if relation == "between":
        pair = [group[0] for group in groups if group] if len(groups) == 2 else anchors
        return tuple(one for one in without(pair) if is_placed(one, relation, pair, camera, 1.0))
    if relation == "middle":
        middle = np.mean([thing.position for thing in things], axis=0)
        return (
            (min(things, key=lambda one: one.distance_to(middle)),) if len(things) % 2 else things
        )
    if relation == "table_centre":
        # A picture seldom shows all of a table, so its centre is taken to be that of what is on it.
        middle = np.mean([one.position for one in (*scene.objects, *things)], axis=0)
        most = 2 * min(one.distance_to(middle) for one in things) + TOO_CLOSE_TO_CALL
        return tuple(one for one in things if one.distance_to(middle) <= most)
    if relation == "next_to":
        things, relation = that(lambda a, b: gap_between(a, b) < _NEAR, anchors), "nearest"
        if several:
            return things
    if camera is None:
        return ()
    if several and relation in SIDES:
        # With no anchor, "the cubes on the left" are those left of where the objects lie on average.
        on_side = (one for one in things if _is_on_side(one, relation, anchors, scene, camera))
        return tuple(on_side) if all(groups) else ()
    return by_place(things, relation, anchors if groups else None, camera)


def _is_on_side(
    thing: SceneObject, side: str, anchors: Sequence[SceneObject], scene: Scene, camera: Camera
) -> bool:
    if anchors:
        return bool(by_place([thing], side, anchors, camera))
    middle = np.mean([one.position for one in scene.objects], axis=0)
    return bool((thing.position - middle) @ direction_of(side, camera) > 0)
