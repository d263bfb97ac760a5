"""The questions about one table. Right answers take turns, so that no constant does well."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from spatio_sim.world.catalogue import SHAPES, Item

Row = dict[str, Any]
_MARGIN = np.radians(15)  # between a bearing and the nearest border of its sector
_CLEAR_LEAD = 0.04  # metres by which the nearest object is nearer than the next
_CLEAR_FRAMES = 2
# Each sector's middle and half-width, in degrees to the left of straight ahead.
_SECTORS: dict[str, dict[str, tuple[float, float]]] = {
    "easy": {"left": (90, 90), "right": (-90, 90)},
    "medium": {"left": (67.5, 67.5), "right": (-67.5, 67.5), "back": (180, 45)},
    "hard": {
        "front-left": (45, 45),
        "front-right": (-45, 45),
        "back-left": (135, 45),
        "back-right": (-135, 45),
    },
}
_BACK = " Back means a turn of more than 135 degrees."


class UnsuitableTableError(Exception):
    """No clear question of some type can be asked about this table."""


def ask_about(
    items: Sequence[Item], seen: np.ndarray, rng: np.random.Generator, number: int
) -> list[Row]:
    """Return 18 questions about the set's ``number``-th table.

    ``seen`` is the (objects, frames) share of each object that is in view.
    """
    if seen.max(axis=1).min() < 0.7:
        raise UnsuitableTableError
    table = _Table(items, seen, rng)
    return [
        *map(table.count, SHAPES),
        *(table.distance(rank) for rank in (0.08, 0.45, 0.9)),
        *(table.size(item) for (item,) in itertools.islice(table.groups(1), 2)),
        *(table.nearest(2 * number + turn) for turn in range(2)),
        *(table.direction(level, 2 * number + turn) for level in _SECTORS for turn in range(2)),
        table.route(number),
        table.order(number),
    ]


def _gap(one: Item, other: Item) -> float:
    return float(np.linalg.norm(np.subtract(one.position, other.position)))


def _heading(start: Item, end: Item) -> float:
    x, y, _ = np.subtract(end.position, start.position)
    return float(np.arctan2(y, x))


def _sector(level: str, turn: float) -> str | None:
    """Return the name of the sector that a turn in radians falls in, or None near a border."""
    for name, (middle, half) in _SECTORS[level].items():
        if np.cos(turn - np.radians(middle)) > np.cos(np.radians(half) - _MARGIN):
            return name
    return None


class _Table:
    def __init__(self, items: Sequence[Item], seen: np.ndarray, rng: np.random.Generator) -> None:
        self._items, self._rng = items, rng
        self._glimpsed = dict(zip(items, (seen > 0).argmax(1), strict=True))
        self._shown = dict(zip(items, (seen >= 0.5).argmax(1), strict=True))

    def groups(self, size: int) -> Iterator[list[Item]]:
        for _ in range(500):
            yield [self._items[index] for index in self._rng.permutation(len(self._items))[:size]]

    def _find(self, size: int, suits: Callable[..., bool]) -> list[Item]:
        for group in self.groups(size):
            if suits(*group):
                return group
        raise UnsuitableTableError

    def _choice(self, kind: str, text: str, right: str, wrong: Sequence[str], turn: int) -> Row:
        options = [wrong[index] for index in self._rng.permutation(len(wrong))[:3]]
        options.insert(place := turn % (len(options) + 1), right)
        lettered = [f"{letter}. {option}" for letter, option in zip("ABCD", options, strict=False)]
        return _row(kind, text, "ABCD"[place], lettered)

    def count(self, kind: str) -> Row:
        total = sum(item.kind == kind for item in self._items)
        return _row("object_counting", f"How many {kind}s are on the table?", str(total))

    def distance(self, rank: float) -> Row:
        """Ask the distance of the pair at ``rank``, from 0 for the nearest towards 1.

        Near, middling and far pairs are used, so that the distances spread widely.
        """
        pairs = sorted(itertools.combinations(self._items, 2), key=lambda pair: _gap(*pair))
        one, other = pairs[int(rank * len(pairs))]
        text = f"How far apart are the centres of the {one.name} and the {other.name}, in meters?"
        return _row("object_abs_distance", text, f"{_gap(one, other):.3f}")

    def size(self, item: Item) -> Row:
        text = f"What is the greater of the {item.name}'s width and height, in centimeters?"
        return _row("object_size_estimation", text, f"{100 * max(item.width, item.height):.1f}")

    def nearest(self, turn: int) -> Row:
        def suits(anchor: Item, near: Item, *others: Item) -> bool:
            return all(_gap(anchor, near) + _CLEAR_LEAD < _gap(anchor, other) for other in others)

        anchor, near, *others = self._find(5, suits)
        text = f"Centre to centre, which of these is nearest to the {anchor.name}?"
        return self._choice("object_rel_distance", text, near.name, [o.name for o in others], turn)

    def direction(self, level: str, turn: int) -> Row:
        names = list(_SECTORS[level])
        # Both the right sector and its letter take turns, and not in step.
        right = names[(turn + turn // len(names)) % len(names)]
        here, ahead, thing = self._find(
            3, lambda a, b, c: _sector(level, _heading(a, c) - _heading(a, b)) == right
        )
        text = (
            f"You stand on the table at the {here.name} and face the {ahead.name}. "
            f"Where is the {thing.name}?{_BACK * (level == 'medium')}"
        )
        names.remove(right)
        return self._choice(f"object_rel_direction_{level}", text, right, names, turn)

    def route(self, turn: int) -> Row:
        def turns(start: Item, ahead: Item, stop: Item, end: Item) -> list[str | None]:
            headings = [_heading(start, ahead), _heading(start, stop), _heading(stop, end)]
            return [_sector("medium", angle) for angle in np.diff(headings)]

        plans = list(itertools.product(_SECTORS["medium"], repeat=2))
        right = plans[turn % len(plans)]
        start, ahead, stop, end = self._find(4, lambda *group: tuple(turns(*group)) == right)
        text = (
            f"You stand on the table at the {start.name} and face the {ahead.name}. You turn and go "
            f"to the {stop.name}, then turn and go to the {end.name}. Which are your turns?{_BACK}"
        )
        wrong = [", ".join(plan) for plan in plans if plan != right]
        return self._choice("route_planning", text, ", ".join(right), wrong, turn)

    def order(self, turn: int) -> Row:
        def suits(*group: Item) -> bool:
            pairs = itertools.pairwise(group)
            return all(self._shown[a] + _CLEAR_FRAMES <= self._glimpsed[b] for a, b in pairs)

        by_time = (sorted(group, key=self._shown.__getitem__) for group in self.groups(4))
        group = next((group for group in by_time if suits(*group)), None)
        if group is None:
            raise UnsuitableTableError
        right, *wrong = map(", ".join, itertools.permutations(item.name for item in group))
        names = ", ".join(sorted(item.name for item in group))
        text = f"In which order do these first come into view: {names}?"
        return self._choice("obj_appearance_order", text, right, wrong, turn)


def _row(kind: str, question: str, truth: str, options: list[str] | None = None) -> Row:
    return {"question_type": kind, "question": question, "options": options, "ground_truth": truth}
