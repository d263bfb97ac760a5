"""How episodes and questions are worded. No training template can produce any of these.

``VALIDATION`` is for choosing between models, and ``HELD_OUT`` for benchmarks alone. ``{o}`` and
``{d}`` are two things, ``{to}`` a preposition that suits the second, ``{a}`` a thing that another
is placed by, ``{p}`` a plural and ``{u}`` a unit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from spatio_perception.language.grammar import INTO, ONTO, expand, pick
from spatio_perception.language.templates import TRAINING
from spatio_robot import SpatioError

from spatio_sim.world.catalogue import CONTAINERS, Item

VALIDATION = {
    "lift": (
        "your mission: get {o} up in the air",
        "{o} is what you need to pick up",
        "wrap your fingers around {o} and raise it",
        "i was hoping you could lift {o}",
        "pluck {o} from the table",
        "it would be lovely if you picked up {o}",
        "for the demo we are doing, hold {o} above the table",
        "my friend says that you can lift {o}, so do it",
        "all right, your turn: up with {o}",
        "do you think you could manage to grab {o}?",
    ),
    "put": (
        "{o} is what you need to put {to} {d}",
        "{d} is waiting for {o}",
        "get hold of {o} so that you can leave it {to} {d}",
        "i was hoping you could settle {o} {to} {d}",
        "once {o} is in your gripper, release it {to} {d}",
        "{to} {d}, that's where {o} should be",
        "it would be lovely if you placed {o} {to} {d}",
        "for the demo we are doing, set {o} {to} {d}",
        "my friend says that you can put {o} {to} {d}, so do it",
        "do you think you could manage to get {o} {to} {d}?",
        "we are finished once {o} lies {to} {d}",
    ),
    "side": (
        "on the screen, does {o} show up left or right of {d}?",
        "about {o}: left or right of {d}?",
        "i wonder if {o} is left or right of {d}",
    ),
    "depth": (
        "does {o} seem nearer or farther than {d}?",
        "about {o}: nearer or farther than {d}?",
        "i wonder if {o} is nearer or farther than {d}",
    ),
    "count": ("how many {p} have we got?", "i wonder how many {p} lie here", "add up the {p}"),
    "distance": (
        "how long is the way from {o} to {d}, in {u}?",
        "i wonder how far {o} is from {d}, in {u}",
    ),
    "range": (
        "how long is the way from the camera to {o}, in {u}?",
        "i wonder how far {o} is from the camera, in {u}",
    ),
    "width": ("how wide does {o} look, in {u}?", "i wonder what the width of {o} is, in {u}"),
    "relation nearest": ("{o} placed nearest {a}", "{o} way closest to {a}"),
    "relation farthest": ("{o} placed farthest from {a}", "{o} way furthest from {a}"),
    "relation left": ("{o} placed left of {a}", "{o} somewhere on the left of {a}"),
    "relation right": ("{o} placed right of {a}", "{o} somewhere on the right of {a}"),
    "relation front": ("{o} placed in front of {a}", "{o} somewhere in front of {a}"),
    "relation behind": ("{o} placed behind {a}", "{o} somewhere behind {a}"),
}

HELD_OUT = {
    "lift": (
        "would you be so kind as to pick {o} up?",
        "reach down and lift {o} away from the table",
        "{o} is the one to pick up",
        "get a grip on {o} and bring it up",
        "i am asking you to raise {o}",
        "take {o} in your gripper and hold it aloft",
        "go on, lift {o} a few centimetres",
        "this time, grab {o} and keep it raised",
    ),
    "put": (
        "would you be so kind as to put {o} {to} {d}?",
        "reach for {o} and leave it {to} {d}",
        "{o} should end up {to} {d}",
        "get a grip on {o} and set it {to} {d}",
        "i am asking you to move {o} {to} {d}",
        "{to} {d} goes {o}",
        "go on, place {o} squarely {to} {d}",
        "this time, grab {o}, then lower it {to} {d}",
    ),
    "side": (
        "would you put {o} as being left or right of {d}?",
        "does {o} appear to the left or to the right of {d}?",
        "from this viewpoint, is {o} left or right of {d}?",
    ),
    "depth": (
        "would you call {o} nearer or farther than {d}?",
        "does {o} appear nearer to the camera than {d} does, or farther?",
        "from this viewpoint, is {o} nearer or farther than {d}?",
    ),
    "count": (
        "how many {p} does this table hold?",
        "how many {p} can you make out in this photo?",
        "report the number of {p} present",
    ),
    "distance": (
        "what distance separates {o} from {d}, in {u}?",
        "work out how far {o} lies from {d}, in {u}",
    ),
    "range": (
        "at what distance from the camera is {o}, in {u}?",
        "work out how far {o} lies from the camera, in {u}",
    ),
    "width": ("what width does {o} have, in {u}?", "work out how wide {o} is, in {u}"),
    "relation nearest": ("{o} that rests closest to {a}", "{o} found nearest to {a}"),
    "relation farthest": ("{o} that rests farthest from {a}", "{o} found furthest away from {a}"),
    "relation left": ("{o} that rests to the left of {a}", "{o} over on the left side of {a}"),
    "relation right": ("{o} that rests to the right of {a}", "{o} over on the right side of {a}"),
    "relation front": ("{o} that rests in front of {a}", "{o} found in front of {a}"),
    "relation behind": ("{o} that rests behind {a}", "{o} found behind {a}"),
}

PHRASINGS: dict[str, Mapping[str, Sequence[str]]] = {"held-out": HELD_OUT, "validation": VALIDATION}


def check_phrasing(phrasing: str) -> None:
    if phrasing not in PHRASINGS:
        raise SpatioError(f"Unknown phrasing {phrasing!r}. Choose from {', '.join(PHRASINGS)}.")


def describe(rng: np.random.Generator, item: Item, items: Sequence[Item]) -> str:
    """Return a phrase for the item, sometimes without its colour if its kind is unique."""
    alone = sum(other.kind == item.kind for other in items) == 1
    if alone and rng.random() < (0.7 if item.kind in CONTAINERS else 0.2):
        return f"the {item.kind}"
    return f"the {item.colour} {item.kind}"


def instruction(
    rng: np.random.Generator, phrasing: str, target: str, destination: str | None
) -> str:
    templates = TRAINING if phrasing == "training" else PHRASINGS[phrasing]
    template = expand(rng, pick(rng, templates["put" if destination else "lift"]))
    preposition = pick(
        rng, INTO if destination and destination.endswith(("bowl", "cup", "mug", "pan")) else ONTO
    )
    return template.format(o=target, d=destination, to=preposition)
