"""Keeping to the objects that an instruction's words were taken to mean, by their ids."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from spatio_perception import Scene, SceneObject
from spatio_perception.scene.plans import SIDES, Referent
from spatio_perception.scene.selection import Selection, Things, select

from spatio_policies.grounding.memory import labelled_as
from spatio_policies.interfaces import Outcome

_BY_POSITION = (*SIDES, "nearest", "farthest", "next_to", "between", "middle", "table_centre")
_GROWN = 1.4  # times its length, past which a sighting has merged with something else


class Bindings:
    """Once "the cube nearest the bowl" has been moved, those words may fit another cube."""

    def __init__(self) -> None:
        self._bound: dict[int, Things] = {}
        self.put_away: Things = ()  # what the plan has put in or on something
        self.question: tuple[Referent, Things] | None = None  # the last that several things fitted

    def copy(self) -> Bindings:
        twin = Bindings()
        twin._bound, twin.put_away = dict(self._bound), self.put_away
        return twin

    def is_bound(self, referent: Referent) -> bool:
        return referent.mention in self._bound

    def members(self, referent: Referent) -> Things:
        return self._bound.get(referent.mention, ())

    def is_taken(self, thing: SceneObject) -> bool:
        return any(thing.is_same(one) for things in self._bound.values() for one in things)

    def bind(self, referent: Referent, things: Sequence[SceneObject]) -> None:
        self._bound[referent.mention] = tuple(things)

    def follow(self, thing: SceneObject, now: SceneObject) -> None:
        """Take it that a thing has become another, with a new place and perhaps a new id."""
        for mention, things in self._bound.items():
            self._bound[mention] = tuple(now if one.is_same(thing) else one for one in things)

    def resolve(self, referent: Referent, scene: Scene, afresh: bool = False) -> Things | Outcome:
        """Return what it may mean in this scene, best first, or why that cannot be told."""
        earlier = self.members(referent)
        found = self._select(referent, scene, afresh)
        if earlier and not found.things and not referent.selectors and referent.kind == "the":
            # Its track was lost, and its name still picks it out.
            found = self._select(referent, scene, afresh=True)
            found = found._replace(things=tuple(t for t in found.things if not self.is_taken(t)))
        if found.unclear and len(found.things) > 1:
            self.question = found.unclear, found.things
            phrase = found.unclear.text
            reason = f'More than one thing fits "{phrase}". Say which, by its colour or its place.'
            return Outcome("ambiguous", reason)
        if not found.things:
            return absent(referent, scene)
        if referent.count and not earlier and len(found.things) != referent.count:
            code = "absent" if len(found.things) < referent.count else "ambiguous"
            seen = f"{len(found.things)} can be seen"
            return Outcome(code, f'"{referent.text}" asks for {referent.count}, and {seen}.')
        return found.things

    def _select(self, referent: Referent, scene: Scene, afresh: bool) -> Selection:
        bound = {
            mention: tuple(filter(None, (as_now(thing, scene) for thing in things)))
            for mention, things in self._bound.items()
            if not (afresh and mention == referent.mention)
        }
        if any(one.relation in _BY_POSITION for one in referent.selectors):
            # Once the left cube is in a bowl on the right, "the right cube" still means the other.
            named = scene.matches.get(referent.name, ())
            left = tuple(one for one in named if not any(map(one.is_same, self.put_away)))
            scene = replace(scene, matches={**scene.matches, referent.name: left or named})
        return select(referent, scene, scene.camera, bound)


def as_now(thing: SceneObject, scene: Scene) -> SceneObject | None:
    """Return the object with its id in this scene. A match is preferred, since it has its points."""
    matches = (one for found in scene.matches.values() for one in found)
    seen = next((one for one in (*matches, *scene.objects) if one.is_same(thing)), None)
    if seen and seen.length > _GROWN * thing.length and seen.covers(thing.position):
        return thing
    return seen and labelled_as(seen, thing)


def absent(referent: Referent, scene: Scene) -> Outcome:
    intent = scene.intent
    if intent and referent.text in intent.unknown:
        why = ": the model does not know those words"
    elif referent.selectors or (intent and intent.by_place and not intent.plan):
        why = " on the table, or cannot tell which it is"
    else:
        why = " on the table"
    return Outcome("absent", f'Cannot find "{referent.text}"{why}.')
