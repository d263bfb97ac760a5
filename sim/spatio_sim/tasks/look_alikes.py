"""Tables on which two or three objects can be told apart only by where they are."""

from __future__ import annotations

import numpy as np
from spatio_perception.language.grammar import pick
from spatio_robot import Camera

from spatio_sim.tasks.phrasings import PHRASINGS, describe
from spatio_sim.world.catalogue import CONTAINERS, SHAPES, sample_item
from spatio_sim.world.layout import Layout, sample_layout

# Quarter turns from the way that the camera faces, anticlockwise from above.
_BEARINGS = {"behind": 0, "left": 1, "front": 2, "right": 3}
RELATIONS = ("nearest", "farthest", *_BEARINGS)
MARGIN = 0.03  # metres by which the words fit one of them better than the rest


def sample_look_alikes(
    rng: np.random.Generator, phrasing: str, image_size: tuple[int, int] | None
) -> tuple[Layout, int, str]:
    """Return a layout, the index of one of its look-alikes, and a phrase that singles it out.

    The last item is a container.
    """
    relation, count = pick(rng, RELATIONS), int(rng.integers(2, 4))
    first = sample_item(rng, pick(rng, SHAPES))
    items = [first, *(sample_item(rng, first.kind, first.colour) for _ in range(count - 1))]
    wanted = count + rng.integers(1, 3)
    while len(items) < wanted:
        other = sample_item(rng, pick(rng, SHAPES))
        items += [other] * all(other.name != item.name for item in items)
    items.append(sample_item(rng, pick(rng, CONTAINERS)))
    anchor = pick(rng, [count, len(items) - 1])
    while True:
        layout = sample_layout(rng, items, image_size)
        places = np.array([item.position[:2] for item in layout.items])
        if (target := _meant(relation, places[:count] - places[anchor], layout.camera)) is not None:
            break
    alone = all(item.kind != first.kind for item in items[count:])
    name = f"the {first.kind if alone and rng.random() < 0.5 else first.name}"
    template = pick(rng, PHRASINGS[phrasing][f"relation {relation}"])
    return layout, target, template.format(o=name, a=describe(rng, items[anchor], items))


def _meant(relation: str, offsets: np.ndarray, camera: Camera) -> int | None:
    """Return which of (N, 2) offsets from the anchor the relation picks, or None if unclear."""
    if relation in _BEARINGS:
        x, y, _ = camera.pose.rotation[:, 2]
        bearing = np.arctan2(y, x) + _BEARINGS[relation] * np.pi / 2
        fits = offsets @ [np.cos(bearing), np.sin(bearing)]
        # It is the only one on that side at all.
        clear = fits.max() > MARGIN and np.sort(fits)[-2] < 0
    else:
        fits = np.linalg.norm(offsets, axis=1) * (1 if relation == "farthest" else -1)
        clear = np.diff(np.sort(fits))[-1] > MARGIN
    return int(fits.argmax()) if clear else None
