"""The everyday task: among four to six real things, put one in or on another, by their names."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from spatio_robot import ArmDescription, SpatioError

from spatio_sim.world.catalogue import CONTAINERS, Item, asset_item, sample_item
from spatio_sim.world.layout import Layout, Views, arrange, sample_camera, sample_raised_joints
from spatio_sim.world.objects.everyday import EVERYDAY, everyday_asset
from spatio_sim.world.objects.library import Library

IMAGE_SIZE = (640, 480)
LONGEST, LOWEST = 0.22, 0.01  # metres, of a thing that is asked for
_LONGEST_OTHER, _HIGHEST_DESTINATION, _SPARE = 0.28, 0.1, 0.02
VIEWS = Views(distance=(0.6, 0.85), elevation=(40, 70), frame=(0.75, 0.95))
_TRIES = 60


def can_take(arm: ArmDescription, item: Item) -> bool:
    """Return whether this arm can lift the item, going by the item's true box and mass."""
    assert item.asset is not None
    return (
        item.width <= arm.gripper.max_width
        and item.asset.mass <= (arm.payload or np.inf)
        and item.length <= LONGEST
        and item.height >= LOWEST
    )


def sample_everyday_layout(
    rng: np.random.Generator,
    arm: ArmDescription,
    library: Library | None,
    image_size: tuple[int, int] | None,
) -> Layout:
    """Return a random layout for the SO-101. Item 0 is to be moved to item 1."""
    thing = next((item for item in shuffled_items(rng, library) if can_take(arm, item)), None)
    if thing is None:
        raise SpatioError(
            f"The {arm.name} can take none of these objects. One must be at most "
            f"{arm.gripper.max_width * 100:g} cm wide and {LONGEST * 100:g} cm long, and within its payload."
        )
    # The thing stays the same, so that those which are hard to lay out are asked for as often.
    for _ in range(_TRIES):
        items, count = [thing, _destination(rng, library, thing)], rng.integers(4, 7)
        for item in shuffled_items(rng, library):
            if item.length <= _LONGEST_OTHER and has_its_own_name(item, items):
                items.append(item)
            if len(items) == count:
                break
        camera = sample_camera(rng, (), image_size or IMAGE_SIZE, VIEWS)
        try:
            placed = arrange(rng, items, (0, 1), camera, may_omit=True, tries=2)
        except SpatioError:
            continue
        if len(placed) >= min(4, len(items)):
            joints = (sample_raised_joints(rng)[0], *Layout.arm.home[1:])
            return Layout(tuple(placed), joints, camera, int(rng.integers(2**63)))
    raise SpatioError(f"The {thing.name} and three more of these objects do not fit on the table.")


def shuffled_items(rng: np.random.Generator, library: Library | None) -> Iterator[Item]:
    if library is None:
        for kind in map(str, rng.permutation(list(EVERYDAY))):
            colour = EVERYDAY[kind].colour
            yield replace(asset_item(rng, kind, colour, everyday_asset(kind, colour)), alias=kind)
    else:
        for index in rng.permutation(len(library.entries)):
            entry = library.entries[index]
            yield asset_item(rng, entry.noun, "", library.load(entry))


def has_its_own_name(item: Item, others: list[Item]) -> bool:
    """Return whether the item's name can be told from each of the others' names.

    One name must not contain all of another's words: beside red scissors, "the scissors" would not
    say which is meant.
    """
    words = set(item.kind.lower().split())
    theirs = (set(other.kind.lower().split()) for other in others)
    return not any(words <= their or their <= words for their in theirs)


def _destination(rng: np.random.Generator, library: Library | None, thing: Item) -> Item:
    """Return a wide enough container or flat top, or else a bowl or plate made to fit."""
    for item in shuffled_items(rng, library):
        assert item.asset is not None
        room = item.width
        if item.asset.cavity:
            room = float(np.ptp(item.asset.cavity.rim, axis=0).min())
        fits = item.flat_top and room >= thing.length + _SPARE * item.hollow
        stays = item.hollow or thing.flat_top
        is_small = item.height <= _HIGHEST_DESTINATION and item.length <= _LONGEST_OTHER
        if fits and stays and is_small and has_its_own_name(item, [thing]):
            return item
    made = sample_item(rng, str(rng.choice([one for one in CONTAINERS if one not in thing.kind])))
    return replace(made, width=max(made.width, thing.length + 2 * _SPARE), alias=made.kind)
