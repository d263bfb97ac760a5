"""What an episode asks for, and whether the world shows it done."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from spatio_robot import Pose

from spatio_sim.tasks.sorts import Clause
from spatio_sim.world.catalogue import Item
from spatio_sim.world.world import World

LIFT_HEIGHT = 0.05
_AT_REST = 0.01  # m/s


@dataclass(frozen=True)
class Task:
    """An episode's goal. ``object`` and ``destination`` index the layout's items."""

    action: str
    object: int
    destination: int | None

    @property
    def named(self) -> set[int | None]:
        """The items that the instruction may mean."""
        return {self.object, self.destination}

    def achieved(self, world: World) -> bool:
        """Return whether the task is done at this instant, with the object at rest."""
        touching = set(world.contacts_of(self.object))
        if world.speed_of(self.object) > _AT_REST:
            return False
        if self.destination is None:
            item = world.item(self.object)
            return touching == {"arm"} and bool(item.underside > LIFT_HEIGHT)
        return (
            not touching & {"arm", "table"} and support_of(world, self.object) == self.destination
        )


@dataclass(frozen=True)
class ObstacleTask(Task):
    def achieved(self, world: World) -> bool:
        return super().achieved(world) and not world.has_hit_clutter


@dataclass(frozen=True)
class SortTask(Task):
    """The sort task's goal.

    It is done when each clause has an item of its own in its place, and no other item is in a
    container.
    """

    clauses: tuple[Clause, ...] = ()

    @property
    def named(self) -> set[int | None]:
        return {item for clause in self.clauses for item in (*clause.objects, clause.destination)}

    def achieved(self, world: World) -> bool:
        placed = sum(
            support_of(world, index) is not None for index in range(len(world.layout.items))
        )
        there = [
            [
                item
                for item in clause.objects
                if Task("place", item, clause.destination).achieved(world)
            ]
            for clause in self.clauses
        ]
        return any(len(set(items)) == placed == len(items) for items in itertools.product(*there))


def support_of(world: World, index: int) -> int | None:
    """Return the index of the item that this one lies in or stands on, or None."""
    item = world.item(index)
    for other in world.contacts_of(index):
        if isinstance(other, int):
            below = world.item(other)
            rise = item.position[2] - below.position[2]
            if below.hollow:
                if _lies_in(item, below, world.pose_of(other)):
                    return other
            elif rise > 0.4 * (item.height + below.height):
                return other
    return None


def _lies_in(item: Item, container: Item, pose: Pose) -> bool:
    """Whether an item that touches a container, which has this pose, is in it."""
    # A book or a tray may be under the container. A small plain shape is never taken to be.
    under = (item.asset or item.hollow) and item.underside < container.underside
    if under or pose.rotation[2, 2] <= 0.9:
        return False
    if container.asset and container.asset.cavity:
        return container.asset.cavity.contains(pose.inverse().apply(item.position)[:2])
    offset = np.subtract(item.position, container.position)[:2]
    return bool(np.linalg.norm(offset) < container.width / 2)


def describe_objects(world: World) -> list[dict[str, object]]:
    """Each item's name, its position, and the name of what it is in or on, as JSON values."""
    names = [item.name for item in world.layout.items]
    supports = [support_of(world, index) for index in range(len(names))]
    return [
        {"name": name, "position": at.tolist(), "on": None if support is None else names[support]}
        for name, at, support in zip(names, world.item_positions(), supports, strict=True)
    ]
