"""The tasks, and how an episode of each is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from spatio_perception.language.grammar import pick
from spatio_robot import SO101, ArmDescription, SpatioError

from spatio_sim.tasks.chores import sample_chores
from spatio_sim.tasks.everyday import sample_everyday_layout
from spatio_sim.tasks.hard import harden
from spatio_sim.tasks.judges import ObstacleTask, SortTask, Task
from spatio_sim.tasks.look_alikes import sample_look_alikes
from spatio_sim.tasks.obstacles import sample_obstacle_layout
from spatio_sim.tasks.phrasings import describe, instruction
from spatio_sim.tasks.sorts import sample_sort
from spatio_sim.world.arms import with_arm
from spatio_sim.world.catalogue import (
    CONTAINERS,
    NEW_KIND,
    SHAPE_COLOURS,
    SHAPES,
    WIDEST_GRASP,
    Item,
    sample_item,
)
from spatio_sim.world.layout import Layout, sample_layout
from spatio_sim.world.objects.library import Library
from spatio_sim.world.workshop import check_table, in_workshop

ACTIONS = ("lift", "place", "stack")
WITH_LIBRARY = ("everyday", "chores")  # the tasks that are set with everyday objects
TASKS = (*ACTIONS, "relation", "sort", "obstacle", "moving", *WITH_LIBRARY)
_STACK_BASES = ("cube", "cylinder")


@dataclass(frozen=True)
class Episode:
    layout: Layout
    instruction: str
    task: Task | None  # None when the instruction is the user's own


def check_task(action: str, table: str = "random", library: Library | None = None) -> None:
    check_table(table)
    if library and action not in WITH_LIBRARY:
        raise SpatioError(
            f"The {action} task has its own objects. --library is for everyday and chores."
        )
    if action not in TASKS:
        raise SpatioError(f"Unknown task {action!r}. Choose from {', '.join(TASKS)}.")
    if action not in ACTIONS and table == "workshop":
        raise SpatioError(f"The {action} task is set on random tables alone.")


def sample_episode(
    action: str,
    rng: np.random.Generator,
    phrasing: str = "held-out",
    image_size: tuple[int, int] | None = None,
    table: str = "random",
    arm: ArmDescription = SO101,
    library: Library | None = None,
) -> Episode:
    """Return an episode of the task. Those of ``WITH_LIBRARY`` take their objects from the ``library``."""
    check_task(action, table, library)
    if action == "everyday":
        layout = sample_everyday_layout(rng, arm, library, image_size)
        layout = harden(layout, rng, 0, by_place=True) if table == "hard" else layout
        thing, place = layout.items[:2]
        text = instruction(rng, phrasing, f"the {thing.name}", f"the {place.name}")
        episode = Episode(layout, text, Task("place" if place.hollow else "stack", 0, 1))
    elif action == "chores":
        if table == "hard":
            raise SpatioError("The chores task has no hard table.")
        episode = Episode(*sample_chores(rng, phrasing, arm, library, image_size))
    else:
        episode = _small_things_episode(action, rng, phrasing, image_size, table)
    return replace(episode, layout=with_arm(episode.layout, arm))


def _small_things_episode(
    action: str,
    rng: np.random.Generator,
    phrasing: str,
    image_size: tuple[int, int] | None,
    table: str,
) -> Episode:
    """Return an episode with plain shapes.

    Lift, place and stack have three to five small objects, often alike in colour or shape, and up
    to two containers.
    """
    if action not in ACTIONS:
        episode = _OWN_TABLES[action](rng, phrasing, image_size)
        if table == "hard":
            assert episode.task is not None
            return replace(episode, layout=harden(episode.layout, rng, episode.task.object, True))
        return episode
    # In the workshop, half of the small objects are of the new kind.
    kinds = SHAPES + (NEW_KIND,) * len(SHAPES) * (table == "workshop")
    shapes = [sample_item(rng, pick(rng, kinds))]
    count = rng.integers(3, 6)
    while len(shapes) < count:
        kind = pick(rng, _STACK_BASES if action == "stack" and len(shapes) == 1 else kinds)
        colour = shapes[0].colour if rng.random() < 0.3 else pick(rng, SHAPE_COLOURS)
        if all((colour, kind) != (other.colour, other.kind) for other in shapes):
            shapes.append(sample_item(rng, kind, colour))
    containers = int(action == "place") + int(rng.random() < 0.3)
    items = shapes + [
        sample_item(rng, str(kind)) for kind in rng.permutation(CONTAINERS)[:containers]
    ]
    layout = sample_layout(rng, items, image_size)
    layout = harden(layout, rng, 0) if table == "hard" else layout
    return pose_task(action, in_workshop(layout) if table == "workshop" else layout, rng, phrasing)


def _relation_episode(
    rng: np.random.Generator, phrasing: str, image_size: tuple[int, int] | None
) -> Episode:
    """Return an episode of lifting one look-alike, or placing it in the container.

    The container is the last item.
    """
    layout, target, name = sample_look_alikes(rng, phrasing, image_size)
    if rng.random() < 0.5:
        return Episode(layout, instruction(rng, phrasing, name, None), Task("lift", target, None))
    text = instruction(rng, phrasing, name, describe(rng, layout.items[-1], layout.items))
    return Episode(layout, text, Task("place", target, len(layout.items) - 1))


def _sort_episode(
    rng: np.random.Generator, phrasing: str, image_size: tuple[int, int] | None
) -> Episode:
    layout, text, clauses = sample_sort(rng, phrasing, image_size)
    return Episode(layout, text, SortTask("sort", clauses[0].objects[0], None, clauses))


def _obstacle_episode(
    rng: np.random.Generator, phrasing: str, image_size: tuple[int, int] | None
) -> Episode:
    episode = pose_task("place", sample_obstacle_layout(rng, image_size), rng, phrasing)
    return replace(episode, task=ObstacleTask("place", 0, 1))


def _moving_episode(
    rng: np.random.Generator, phrasing: str, image_size: tuple[int, int] | None
) -> Episode:
    episode = sample_episode("place", rng, phrasing, image_size)
    return replace(episode, layout=replace(episode.layout, hand=int(rng.integers(2**63))))


_OWN_TABLES = {
    "relation": _relation_episode,
    "sort": _sort_episode,
    "obstacle": _obstacle_episode,
    "moving": _moving_episode,
}


def pose_task(
    action: str, layout: Layout, rng: np.random.Generator, phrasing: str = "held-out"
) -> Episode:
    """Return an episode that asks for the action on the layout's first objects that suit it."""
    items = layout.items
    target, destination = choose_pair(action, items)

    def phrase(item: Item) -> str:
        return f"the {item.name}" if item.asset else describe(rng, item, items)

    place = None if destination is None else phrase(items[destination])
    text = instruction(rng, phrasing, phrase(items[target]), place)
    return Episode(layout, text, Task(action, target, destination))


def choose_pair(action: str, items: Sequence[Item]) -> tuple[int, int | None]:
    """Return the indices of the first object that suits the action, and of its destination."""
    check_task(action)
    if action not in ACTIONS:
        raise SpatioError(f"The {action} task chooses its own objects. Name none.")
    for target, item in enumerate(items):
        if item.graspable and action == "lift":
            return target, None
        for destination, other in enumerate(items):
            if item.graspable and destination != target and _takes(action, other, item):
                return target, destination
    needs = {
        "place": ", and a bowl, plate or other container that is wide enough for it",
        "stack": ", and a cube, cylinder or other flat-topped thing to put it on",
    }
    raise SpatioError(
        f"The {action} task needs a cube, ball or cylinder, or another object up to "
        f"{100 * WIDEST_GRASP:g} cm wide{needs.get(action, '')}."
    )


def _takes(action: str, destination: Item, item: Item) -> bool:
    if action == "place":
        return destination.hollow and destination.width > 0.7 * item.length
    if destination.asset:
        return destination.asset.flat_top
    return destination.kind in _STACK_BASES
