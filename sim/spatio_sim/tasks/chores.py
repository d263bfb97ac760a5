"""The chores task: two to four steps on everyday objects, with every skill and every relation."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
from spatio_perception.language.grammar import pick
from spatio_perception.scene.plans import SIDES
from spatio_robot import ArmDescription, Camera, SpatioError

from spatio_sim.tasks.chore_judge import NEXT_TO, Chore, ChoresTask, side_vector
from spatio_sim.tasks.chore_phrasings import word_chores
from spatio_sim.tasks.everyday import IMAGE_SIZE, VIEWS, can_take, has_its_own_name, shuffled_items
from spatio_sim.world.catalogue import CONTAINERS, Item, sample_item
from spatio_sim.world.layout import (
    PAN_AXIS,
    WITHIN_REACH,
    Layout,
    arrange,
    is_free,
    sample_camera,
    sample_raised_joints,
    suits,
)
from spatio_sim.world.objects.library import Library

_THINGS, _LONGEST = 3, 0.11  # that can be moved, and their most metres, so that there is room
_DEPENDENT = 0.45  # of the steps after the first, which comes to about a third of all steps
_KINDS = (
    *("in", "in", "take_out", "take_out", "next_to", *SIDES, "between", "between"),
    *("shift", "push", "push", "push", "lift", "down"),
)
_GAP, _SHIFT, _ROOM = 0.025, 0.07, 0.015  # metres of the places that show a chore can be done
_DRAWS, _LAYOUTS, _PATIENCE = 20, 30, 22  # of kinds, of layouts for each, and before others will do


def sample_chores(
    rng: np.random.Generator,
    phrasing: str,
    arm: ArmDescription,
    library: Library | None,
    image_size: tuple[int, int] | None,
) -> tuple[Layout, str, ChoresTask]:
    """Return a random layout, instruction and task of two to four chores.

    Item 0 is a bowl or a plate. A step depends on an earlier one if it names a thing that was
    moved.
    """
    count = int(rng.integers(2, 5))
    for _, attempt in itertools.product(range(_DRAWS), range(_LAYOUTS)):
        if attempt == 0:
            depends = [False, *(rng.random(count - 1) < _DEPENDENT)]
            kinds = [pick(rng, _KINDS) for _ in range(count)]
        camera = sample_camera(rng, (), image_size or IMAGE_SIZE, VIEWS)
        try:
            items = arrange(rng, _items(rng, arm, library), range(_THINGS + 1), camera, True, 2)
        except SpatioError:
            continue
        table, chores = _Table(items, camera), list[Chore]()
        if ("take_out", False) in zip(kinds, depends, strict=True):
            table.items[1] = items[1] = items[1].at(*items[0].position[:2], items[0].floor)
            table.inside.add(1)
        while (left := count - (at := len(chores))) > 0:
            # A kind is kept for several layouts, so that those which need more room are drawn as well.
            wanted = [
                kinds[at],
                *(map(str, rng.permutation(_KINDS[:-2])) if attempt >= _PATIENCE else ()),
            ]
            allowed = (one for one in wanted if one != ("down" if left == 1 else "lift"))
            if not (
                more := next(
                    filter(None, (table.add(rng, one, depends[at]) for one in allowed)), None
                )
            ):
                break
            chores += more
        else:
            joints = (sample_raised_joints(rng)[0], *Layout.arm.home[1:])
            layout = Layout(tuple(items), joints, camera, int(rng.integers(2**63)))
            return layout, word_chores(rng, phrasing, chores, items), ChoresTask.of(chores)
    raise SpatioError("No chores could be laid out with these objects. Give some smaller ones.")


def _items(rng: np.random.Generator, arm: ArmDescription, library: Library | None) -> list[Item]:
    """Return the container, the things that can be moved, and one more that is never named."""
    made = sample_item(rng, pick(rng, CONTAINERS))
    items = [replace(made, alias=made.kind)]
    for item in shuffled_items(rng, library):
        is_wanted = can_take(arm, item) and not item.hollow if len(items) <= _THINGS else True
        if is_wanted and item.length <= _LONGEST and has_its_own_name(item, items):
            items.append(item)
        if len(items) == _THINGS + 2:
            break
    if len(items) <= _THINGS:
        raise SpatioError("Too few of these objects fit the gripper.")
    width = max(made.width, 0.04 + max(item.length for item in items[1 : _THINGS + 1]))
    return [replace(items[0], width=width), *items[1:]]


class _Table:
    """Where things would stand after the chores so far, if each went to its most obvious place."""

    def __init__(self, items: list[Item], camera: Camera) -> None:
        self.items, self._camera = list(items), camera
        self.inside: set[int] = set()
        self._moved: set[int] = set()

    def add(self, rng: np.random.Generator, kind: str, depends: bool) -> list[Chore]:
        """Add and return a feasible chore of this kind that is not done yet, or an empty list.

        "down" gives two chores: a lift and a put.
        """
        needs = {"between": 2, "next_to": 1, **dict.fromkeys(SIDES, 1)}.get(kind, 0)
        options = list(itertools.permutations(range(_THINGS + 1), 1 + needs))
        for at in rng.permutation(len(options)):
            thing, *anchors = options[at]
            is_tied = bool(self._moved.intersection(options[at]))
            suits_it = thing and is_tied == depends and self.inside.isdisjoint(anchors)
            if suits_it and (chores := self._try(rng, kind, thing, tuple(anchors))):
                self._moved.add(thing)
                return chores
        return []

    def _try(
        self, rng: np.random.Generator, kind: str, thing: int, anchors: tuple[int, ...]
    ) -> list[Chore]:
        item, container = self.items[thing], self.items[0]
        if kind == "lift":
            return [Chore("lift", thing)]
        if kind == "down":
            return [] if thing in self.inside else [Chore("lift", thing), Chore("put", thing)]
        if kind == "in":
            if self.inside:
                return []
            self.inside.add(thing)
            self.items[thing] = item.at(*container.position[:2], container.floor)
            return [Chore("put", thing, "in" if container.kind == "bowl" else "on", (0,))]
        if (thing in self.inside) != (kind == "take_out") and kind in ("take_out", "shift", "push"):
            return []
        around = [np.array(self.items[one].position[:2]) for one in anchors]
        here, spots = np.array(item.position[:2]), []
        if kind == "take_out":
            chore, spots = Chore(kind, thing), [WITHIN_REACH.sample(rng) for _ in range(30)]
        elif kind in ("shift", "push"):
            for side in map(str, rng.permutation(SIDES)):
                chore, way = (
                    Chore("push" if kind == "push" else "put", thing, side),
                    side_vector(self._camera, side),
                )
                if self._is_good(thing, here + _SHIFT * way) and (
                    kind == "shift" or self._can_push(thing, way)
                ):
                    spots = [here + _SHIFT * way]
                    break
        else:
            chore = Chore("put", thing, kind, anchors)
            reach = item.radius + self.items[anchors[0]].radius
            if kind == "between":
                spots = [np.mean(around, axis=0)] * bool(
                    np.linalg.norm(here - np.mean(around, 0)) > 0.1
                )
            elif kind == "next_to":
                is_apart = np.linalg.norm(here - around[0]) > reach + NEXT_TO + 0.01
                spots = [
                    around[0] + (reach + _GAP) * side_vector(self._camera, one)
                    for one in SIDES
                    if is_apart
                ]
            else:
                way, offset = side_vector(self._camera, kind), here - around[0]
                spots = [around[0] + (reach + _GAP) * way] * bool(
                    offset @ way < 0.5 * np.linalg.norm(offset)
                )
        spot = next((one for one in spots if self._is_good(thing, one)), None)
        if spot is None:
            return []
        self.inside.discard(thing)
        self.items[thing] = item.at(*spot)
        return [chore]

    def _others(self, thing: int) -> list[Item]:
        return [one for at, one in enumerate(self.items) if at != thing and at not in self.inside]

    def _is_good(self, thing: int, spot: np.ndarray) -> bool:
        """Return whether the spot is free, in reach and in plain view."""
        item, others, (x, y) = self.items[thing], self._others(thing), spot - PAN_AXIS
        reach = WITHIN_REACH
        is_in_reach = reach.near < np.hypot(x, y) < reach.far + 0.02 and abs(np.arctan2(y, x)) < 1.4
        is_clear = is_in_reach and is_free(spot, item.radius + _ROOM, others)
        return bool(is_clear) and suits(item.at(*spot), others, self._camera)

    def _can_push(self, thing: int, way: np.ndarray) -> bool:
        """Return whether the item will not roll or topple, and has room for fingers behind it."""
        item = self.items[thing]
        behind = item.position[:2] - (item.radius + 0.02) * way
        is_steady = item.flat_top and item.height < 1.5 * item.width
        halfway = item.position[:2] + _SHIFT / 2 * way
        has_room = all(is_free(spot, 0.025, self._others(thing)) for spot in (behind, halfway))
        return is_steady and has_room and 0.11 < np.linalg.norm(behind - PAN_AXIS) < 0.28
