"""The sort task: three moves, in clauses that leave open which object goes where."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from spatio_perception.language.grammar import pick

from spatio_sim.tasks.phrasings import describe, instruction
from spatio_sim.world.catalogue import COLOURS, CONTAINERS, SHAPE_COLOURS, SHAPES, sample_item
from spatio_sim.world.layout import Layout, Region, sample_layout

MOVES = 3
_TABLE = Region(0.13, 0.26, 1.4)


@dataclass(frozen=True)
class Clause:
    objects: tuple[int, ...]  # any one of these items
    destination: int


def sample_sort(
    rng: np.random.Generator, phrasing: str, image_size: tuple[int, int] | None
) -> tuple[Layout, str, tuple[Clause, ...]]:
    """Return a random sort task's layout, instruction and clauses.

    It has three objects of one kind, one of another, and two or three containers.
    """
    common, odd = map(str, rng.permutation(SHAPES)[:2])
    colours = map(str, rng.permutation(SHAPE_COLOURS))
    things = [sample_item(rng, kind, next(colours)) for kind in (common, common, common, odd)]
    paints = rng.permutation(COLOURS)[: rng.integers(2, 4)]
    containers = [sample_item(rng, pick(rng, CONTAINERS), str(colour)) for colour in paints]
    layout = sample_layout(rng, things + containers, image_size, _TABLE)
    places = rng.permutation(np.arange(MOVES) % len(containers)) + len(things)
    names: list[tuple[str, tuple[int, ...]]] = [(f"a {common}", (0, 1, 2))] * MOVES
    if rng.random() < 0.5:
        names[rng.integers(MOVES)] = describe(rng, things[3], layout.items), (3,)
    texts = [
        instruction(rng, phrasing, name, describe(rng, layout.items[place], layout.items))
        for (name, _), place in zip(names, places, strict=True)
    ]
    clauses = (Clause(own, int(place)) for (_, own), place in zip(names, places, strict=True))
    return layout, "; ".join(texts), tuple(clauses)
