"""The things that can be on the table."""

from __future__ import annotations

import colorsys
import difflib
import re
from dataclasses import dataclass, replace

import numpy as np
from spatio_perception.language.vocabulary import Vocabulary
from spatio_robot import SO101, SpatioError

from spatio_sim.world.objects.asset import Asset
from spatio_sim.world.objects.everyday import EVERYDAY, PAINTS, everyday_asset
from spatio_sim.world.objects.library import Entry, Library, plain_name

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
WIDEST_GRASP = SO101.gripper.max_width
_ROOM_INSIDE, _WIDEST_CONTAINER = 0.03, 0.16
# A random table takes this many of a library's objects, up to this long, and reads this many.
_CHOSEN, _LONGEST_CHOSEN, _MOST_READ = 4, 0.22, 30


@dataclass(frozen=True)
class Item:
    """An object in an upright box, in metres and radians.

    ``position`` is the box's centre in the base frame, ``width`` is the shorter side of its
    footprint, and ``yaw`` is the heading of its length.
    """

    kind: str
    colour: str
    rgb: tuple[float, float, float]
    width: float
    height: float
    position: tuple[float, float, float]
    yaw: float
    alias: str | None = None  # what the user called it
    length: float = 0.0  # a plain shape is as long as it is wide
    asset: Asset | None = None  # its meshes, unless it is a plain shape

    def __post_init__(self) -> None:
        if self.asset is None:
            object.__setattr__(self, "length", self.width)

    @property
    def name(self) -> str:
        return self.alias or f"{self.colour} {self.kind}".strip()

    @property
    def hollow(self) -> bool:
        """Whether things go into it, and not on top of it."""
        return self.kind in CONTAINERS if self.asset is None else self.asset.cavity is not None

    @property
    def round(self) -> bool:
        """Whether its footprint is a disc."""
        return self.kind != "cube" if self.asset is None else self.asset.round

    @property
    def flat_top(self) -> bool:
        """Whether things stay on it, or in it."""
        return self.kind != "ball" if self.asset is None else self.asset.flat_top or self.hollow

    @property
    def graspable(self) -> bool:
        """Whether the SO-101's gripper fits across it."""
        return self.width <= WIDEST_GRASP and not self.hollow

    @property
    def underside(self) -> float:
        return self.position[2] - self.height / 2

    @property
    def radius(self) -> float:
        """The radius in metres of the circle around its footprint."""
        if self.asset:
            return float(np.linalg.norm(self.asset.outline[:, :2], axis=1).max())
        return self.width / 2 * (2**0.5 if self.kind == "cube" else 1)

    @property
    def floor(self) -> float:
        """How far above its own underside something rests on it, or in it."""
        if self.asset and self.asset.cavity:
            return self.asset.cavity.floor + self.asset.size[2] / 2
        return 0.004 if self.hollow else self.height

    def at(self, x: float, y: float, underside: float = 0.0) -> Item:
        return replace(self, position=(float(x), float(y), underside + self.height / 2))


def sample_item(rng: np.random.Generator, kind: str, colour: str | None = None) -> Item:
    """Return an item of random size, shade and heading, at the origin."""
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


def asset_item(rng: np.random.Generator, kind: str, colour: str, asset: Asset) -> Item:
    """Return an item made of meshes, with a random heading, at the origin."""
    length, width, height = asset.size.tolist()
    rgb, yaw = PAINTS.get(colour, (0.5, 0.5, 0.5)), rng.uniform(-np.pi, np.pi)
    return Item(kind, colour, rgb, width, height, (0, 0, height / 2), yaw, None, length, asset)


def parse_items(
    rng: np.random.Generator, listing: str, library: Library | None = None
) -> list[Item]:
    """Return the items of a list such as ``"red cube, banana, bowl"``.

    A library's names come before the built-in ones. With no colour, a bowl or plate is white.
    """
    names = [" ".join(entry.lower().split()) for entry in listing.split(",") if entry.strip()]
    if not 1 <= len(names) <= MAX_ITEMS:
        raise SpatioError(f"The table takes 1 to {MAX_ITEMS} objects, and {len(names)} were named.")
    return _with_room_inside([_named_item(rng, name, library) for name in names])


def choose_items(rng: np.random.Generator, library: Library, instruction: str = "") -> list[Item]:
    """Return the library's objects that the instruction names, a few more at random, and a bowl.

    One of them fits the gripper, if such an object is found.
    """
    drawn = [library.entries[index] for index in rng.permutation(len(library.entries))]
    named = [e for e in drawn if mentions(instruction, e.noun) or mentions(instruction, e.name)]
    items = [_library_item(rng, library, entry) for entry in named[: MAX_ITEMS - 2]]
    for entry in [entry for entry in drawn if entry not in named][:_MOST_READ]:
        needed = not any(item.graspable for item in items)
        if len(items) >= _CHOSEN and not needed:
            break
        item = _library_item(rng, library, entry)
        fits = item.length <= _LONGEST_CHOSEN and all(item.kind != other.kind for other in items)
        if not items or (fits and (len(items) < _CHOSEN or item.graspable)):
            items.append(item)
    if all(item.kind != "bowl" for item in items):
        items.append(_named_item(rng, "bowl", None))
    return _with_room_inside(items)


def mentions(instruction: str, name: str) -> bool:
    """Whether a name, or its plural, is among the instruction's words."""
    pattern = rf"(?<!\w){re.escape(plain_name(name))}(e?s)?(?!\w)"
    return re.search(pattern, plain_name(instruction)) is not None


def _library_item(rng: np.random.Generator, library: Library, entry: Entry) -> Item:
    return asset_item(rng, entry.noun, "", library.load(entry))


def _named_item(rng: np.random.Generator, name: str, library: Library | None) -> Item:
    if library and (entry := library.find(name)):
        return _library_item(rng, library, entry)
    words = plain_name(name)
    colour, _, kind = ("", "", words) if words in EVERYDAY else words.partition(" ")
    colour, kind = (colour, kind) if kind else ("", colour)
    if kind in EVERYDAY:
        design = EVERYDAY[kind]
        if colour and colour not in design.colours:
            raise SpatioError(
                f"The simulator has no {name!r}. Its {kind} comes in {', '.join(design.colours)}."
            )
        colour = colour or design.colour
        return replace(asset_item(rng, kind, colour, everyday_asset(kind, colour)), alias=words)
    if kind in (*KINDS, NEW_KIND) and colour in ("", *COLOURS):
        usual = "white" if kind in CONTAINERS else None
        return replace(sample_item(rng, kind, colour or usual), alias=words)
    more = ""
    if library:
        near = difflib.get_close_matches(words[:100], [e.name for e in library.entries], 8, 0)
        split = f"the split {library.split!r} of " if library.split else ""
        more = f" The nearest names in {split}{library.folder} are {', '.join(near)}."
    raise SpatioError(
        f"The simulator has no {name!r}. Name an optional colour ({', '.join(COLOURS)}) and a kind "
        f"({', '.join([*KINDS, NEW_KIND, *EVERYDAY])}), with commas between objects.{more}"
    )


def _with_room_inside(items: list[Item]) -> list[Item]:
    """Widen the plain bowls and plates if something that the arm can carry would not go in."""
    longest = max((item.length for item in items if item.graspable), default=0.0)
    width = min(longest + _ROOM_INSIDE, _WIDEST_CONTAINER)
    return [
        replace(item, width=width)
        if item.hollow and item.asset is None and item.width < width
        else item
        for item in items
    ]
