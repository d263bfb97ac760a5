"""The built-in everyday objects, by name."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

from spatio_sim.world.objects import desk, food, kitchen, toys
from spatio_sim.world.objects.asset import RGB, Asset, Part, make_asset

PAINTS: dict[str, RGB] = {
    "red": (0.82, 0.08, 0.08),
    "green": (0.1, 0.58, 0.22),
    "blue": (0.1, 0.3, 0.82),
    "yellow": (0.99, 0.84, 0.1),
    "purple": (0.5, 0.18, 0.7),
    "orange": (0.98, 0.48, 0.06),
    "white": (0.94, 0.94, 0.92),
}


@dataclass(frozen=True)
class Design:
    """How to build one kind of object. If it is ``painted``, ``build`` takes a colour."""

    build: Callable[..., list[Part]]
    grams: float
    colour: str  # the one that it has unless another is asked for
    painted: bool = False

    @property
    def colours(self) -> tuple[str, ...]:
        return tuple(PAINTS) if self.painted else (self.colour,)


EVERYDAY = {
    "apple": Design(food.apple, 160, "red"),
    "banana": Design(food.banana, 55, "yellow"),
    "battery": Design(desk.battery, 65, "black"),
    "book": Design(desk.book, 220, "blue", painted=True),
    "bottle": Design(kitchen.bottle, 330, "green", painted=True),
    "carrot": Design(food.carrot, 30, "orange"),
    "dice": Design(toys.dice, 18, "white", painted=True),
    "fork": Design(kitchen.fork, 24, "silver"),
    "frying pan": Design(kitchen.frying_pan, 350, "black"),
    "lemon": Design(food.lemon, 55, "yellow"),
    "marker": Design(desk.marker, 16, "blue", painted=True),
    "mug": Design(kitchen.mug, 260, "blue", painted=True),
    "orange": Design(food.orange, 170, "orange"),
    "rubber duck": Design(toys.rubber_duck, 15, "yellow", painted=True),
    "scissors": Design(desk.scissors, 40, "red", painted=True),
    "screwdriver": Design(desk.screwdriver, 50, "red", painted=True),
    "soda can": Design(kitchen.soda_can, 345, "red", painted=True),
    "sponge": Design(kitchen.sponge, 10, "yellow", painted=True),
    "spoon": Design(kitchen.spoon, 24, "silver"),
    "strawberry": Design(food.strawberry, 18, "red"),
    "tennis ball": Design(toys.tennis_ball, 58, "yellow"),
    "toy brick": Design(toys.toy_brick, 13, "red", painted=True),
    "tray": Design(kitchen.tray, 150, "white", painted=True),
}


@functools.cache
def everyday_asset(kind: str, colour: str) -> Asset:
    """Build a kind of ``EVERYDAY`` in one of its colours."""
    design = EVERYDAY[kind]
    parts = design.build(PAINTS[colour]) if design.painted else design.build()
    parts = [replace(part, mesh=part.mesh.scaled(0.001)) for part in parts]
    return make_asset(parts, design.grams / 1000)
