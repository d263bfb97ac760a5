"""The things that can be on the table."""

from __future__ import annotations

import colorsys
from dataclasses import dataclass, replace

import numpy as np
from spatio_perception.language.vocabulary import Vocabulary
from spatio_robot.errors import SpatioError

SHAPES = ("cube", "ball", "cylinder")
CONTAINERS = ("bowl", "plate")
KINDS = SHAPES + CONTAINERS
NEW_KIND = "spool"  # in no training set: it is there for a model to be adapted to

# Ranges of hue (degrees), saturation and value.
_PAINTS = {
    "red": ((-8, 6), (0.75, 1.0), (0.65, 0.95)),
    "green": ((100, 145), (0.6, 1.0), (0.5, 0.85)),
    "blue": ((208, 232), (0.65, 1.0), (0.65, 1.0)),
    "yellow": ((51, 60), (0.7, 1.0), (0.85, 1.0)),
    "purple": ((272, 295), (0.55, 0.95), (0.5, 0.85)),
    "orange": ((23, 33), (0.8, 1.0), (0.88, 1.0)),
    "white": ((0, 360), (0.0, 0.06), (0.8, 0.97)),
}
COLOURS = tuple(_PAINTS)
SHAPE_COLOURS = COLOURS[:-1]  # only containers come in white
VOCABULARY = Vocabulary(KINDS, COLOURS, CONTAINERS)

MAX_ITEMS = 8


@dataclass(frozen=True)
class Item:
    """An upright object. Metres and radians; ``position`` is its centre in the base frame."""

    kind: str
    colour: str
    rgb: tuple[float, float, float]
    width: float
    height: float
    position: tuple[float, float, float]
    yaw: float
    alias: str | None = None  # what the user called it

    @property
    def name(self) -> str:
        return self.alias or f"{self.colour} {self.kind}"

    @property
    def radius(self) -> float:
        """Of the circle round its footprint."""
        return self.width / 2 * (2**0.5 if self.kind == "cube" else 1)

    @property
    def floor(self) -> float:
        """How far above its own underside something rests on it, or in it."""
        return 0.004 if self.kind in CONTAINERS else self.height

    def at(self, x: float, y: float, underside: float = 0.0) -> Item:
        return replace(self, position=(float(x), float(y), underside + self.height / 2))


def sample_item(rng: np.random.Generator, kind: str, colour: str | None = None) -> Item:
    """An item of random size, shade and heading, at the origin."""
    if colour is None:
        colour = str(rng.choice((*COLOURS, "white") if kind in CONTAINERS else SHAPE_COLOURS))
    hue, saturation, value = (rng.uniform(*bounds) for bounds in _PAINTS[colour])
    width = rng.uniform(0.095, 0.125) if kind in CONTAINERS else rng.uniform(0.026, 0.035)
    heights = {
        "cylinder": (0.028, 0.036),
        NEW_KIND: (0.03, 0.038),
        "bowl": (0.028, 0.04),
        "plate": (0.009, 0.012),
    }
    height = rng.uniform(*heights[kind]) if kind in heights else width
    rgb = colorsys.hsv_to_rgb(hue % 360 / 360, saturation, value)
    return Item(kind, colour, rgb, width, height, (0, 0, height / 2), rng.uniform(-np.pi, np.pi))


def parse_items(rng: np.random.Generator, listing: str) -> list[Item]:
    """Items from a list such as ``"red cube, bowl"``. With no colour, a container is white."""
    entries = [entry.lower().split() for entry in listing.split(",") if entry.strip()]
    if not 1 <= len(entries) <= MAX_ITEMS:
        raise SpatioError(
            f"The table takes 1 to {MAX_ITEMS} objects, and {len(entries)} were named."
        )
    for *colour, kind in entries:
        if (
            kind not in (*KINDS, NEW_KIND)
            or len(colour) > 1
            or (colour and colour[0] not in COLOURS)
        ):
            raise SpatioError(
                f"The simulator has no {' '.join([*colour, kind])!r}. Name an optional colour "
                f"({', '.join(COLOURS)}) and a kind ({', '.join(KINDS)}, {NEW_KIND}), with commas between objects."
            )
    return [
        replace(
            sample_item(rng, kind, *(colour or ["white"] * (kind in CONTAINERS))),
            alias=" ".join([*colour, kind]),
        )
        for *colour, kind in entries
    ]
