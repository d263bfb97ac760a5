"""Describing look-alikes to a person, and reading which of them was chosen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from spatio_perception import Scene, SceneObject
from spatio_perception.parsing.choice import default_parser
from spatio_perception.parsing.errors import DeclinedError
from spatio_perception.scene.plans import SIDES
from spatio_perception.scene.relations import by_place
from spatio_perception.scene.selection import select
from spatio_robot import SpatioError

from spatio_policies.grounding.goals import other_objects

_SIDE_WORDS = dict(
    zip(SIDES, ("on the left", "on the right", "at the front", "at the back"), strict=True)
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth")


def describe_choices(things: Sequence[SceneObject], scene: Scene) -> list[str]:
    """Return words for each, such as "the red cube, on the left, near the bowl"."""
    sides = (
        {side: by_place(things, side, None, scene.camera) for side in SIDES} if scene.camera else {}
    )
    lines = []
    for thing in things:
        side = next((_SIDE_WORDS[side] for side, found in sides.items() if thing in found), "")
        others = other_objects(scene, things)
        near = min(others, key=lambda one: one.distance_to(thing.position), default=None)
        parts = (f"the {thing.label}", side, f"near the {near.label}" if near else "")
        lines.append(", ".join(filter(None, parts)))
    return lines


def chosen_by(
    reply: str, phrase: str, things: Sequence[SceneObject], scene: Scene
) -> SceneObject | None:
    """A reply is a number, or a phrase in the words of the labels, such as "the left one"."""
    reply = reply.lower().strip(".! ")
    words = [word for word in reply.split() if word not in ("the", "one", "number")]
    for names in (map(str, range(1, len(things) + 1)), _ORDINALS):
        if thing := dict(zip(names, things, strict=False)).get(" ".join(words)):
            return thing
    text = reply
    if len(words) == 1:
        text = f"the {words[0]} one"
    elif reply.partition(" ")[0] in ("on", "at", "in", "near", "next", "behind", "left", "right"):
        text = f"the one {reply}"
    try:
        referent = default_parser().referent(text)
    except (DeclinedError, SpatioError):
        return None

    def called(name: str, among: Sequence[SceneObject], also: str = "") -> tuple[SceneObject, ...]:
        wanted = set(name.split()) - {"the", "a", "thing", *also.split()}
        return tuple(
            replace(one, confidence=1.0) for one in among if wanted <= set(one.label.split())
        )

    matches = {part.name: called(part.name, scene.objects) for part in referent.parts()}
    matches["?"] = called(referent.name, things, phrase)
    found = select(
        replace(referent, name="?"), replace(scene, matches=matches, ambiguous=()), scene.camera
    )
    return (
        next(one for one in things if one.is_same(found.things[0]))
        if len(found.things) == 1
        else None
    )
