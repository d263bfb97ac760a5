"""Whether a sequence of chores was done, by the simulator's truth. It shares no rule with the skills."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist
from spatio_perception.scene.plans import SIDES, Referent, Step, TaskPlan
from spatio_robot import Camera

from spatio_sim.tasks.judges import Task, support_of
from spatio_sim.world.world import World

# Metres between two outlines for "next to", and for a side, which is also within 45 degrees.
NEXT_TO, ON_A_SIDE = 0.06, 0.15
LEAST_SHIFT = 0.03  # metres in a bare direction, within 35 degrees of it
_RAISED, _STILL = 0.01, 0.002  # metres that a pushed thing may rise, and a resting one drift


@dataclass(frozen=True)
class Chore:
    """One step of a plan. ``object`` and ``places`` index the layout's items."""

    skill: str
    object: int
    relation: str | None = None
    places: tuple[int, ...] = ()
    distance: float | None = None

    def holds(self, world: World, start: np.ndarray) -> bool:
        """Return whether the world shows this chore as done.

        ``start`` is the object's (3,) position when this chore's turn came.
        """
        if self.skill == "lift" or (self.relation in ("in", "on") and self.places):
            return Task(self.skill, self.object, next(iter(self.places), None)).achieved(world)
        touching = world.contacts_of(self.object)
        if "arm" in touching or self.relation == "back":
            return "arm" not in touching
        if "table" not in touching or support_of(world, self.object) is not None:
            return False
        at, *others = world.item_positions()[[self.object, *self.places], :2]
        if self.relation == "between":
            line, (x, y) = others[1] - others[0], at - others[0]
            length = np.linalg.norm(line)
            off = abs(line[0] * y - line[1] * x) / length
            return bool(0.15 < line @ [x, y] / length**2 < 0.85 and off < max(0.04, 0.3 * length))
        gap = (
            cdist(*(_outline(world, one) for one in (self.object, *self.places))).min()
            if others
            else 0
        )
        if self.relation not in SIDES:
            return bool(gap < NEXT_TO)
        offset = at - (others[0] if others else start[:2])
        along = offset @ side_vector(world.layout.camera, self.relation)
        angle = np.degrees(np.arccos(np.clip(along / max(np.linalg.norm(offset), 1e-9), -1, 1)))
        if others:
            return bool(angle < 45 and gap < ON_A_SIDE)
        is_far = abs(along / self.distance - 1) < 0.35 if self.distance else along > LEAST_SHIFT
        return bool(angle < 35 and is_far)


def side_vector(camera: Camera, side: str) -> np.ndarray:
    """Return the (2,) unit vector on the table towards a side of the camera's picture."""
    x, y = camera.pose.rotation[:2, 0] / np.linalg.norm(camera.pose.rotation[:2, 0])
    return np.array(dict(zip(SIDES, ([-x, -y], [x, y], [y, -x], [-y, x]), strict=True))[side])


def _outline(world: World, index: int) -> np.ndarray:
    item, angles = world.layout.items[index], np.linspace(0, 2 * np.pi, 64)
    if item.asset:
        return world.pose_of(index).apply(item.asset.surface)[:, :2]
    circle = item.width / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    return world.item_positions()[index, :2] + circle


@dataclass(frozen=True)
class ChoresTask(Task):
    """A sequence of chores.

    It is done when each has held in its turn, and those that no later one undoes still hold.
    """

    chores: tuple[Chore, ...] = ()
    since: float = 0.0  # the simulated time from which they count

    @classmethod
    def of(cls, chores: Sequence[Chore], since: float = 0.0) -> ChoresTask:
        return cls("chores", chores[0].object if chores else 0, None, tuple(chores), since)

    @property
    def named(self) -> set[int | None]:
        return {item for chore in self.chores for item in (chore.object, *chore.places)}

    def achieved(self, world: World) -> bool:
        # Replaying the history is slow, so a last chore that needs none is judged first.
        last = self.chores[-1] if self.chores else None
        if (
            last
            and (last.places or last.relation not in SIDES)
            and not last.holds(world, np.zeros(3))
        ):
            return False
        starts = self._starts(world)
        if len(starts) < len(self.chores):
            return False
        for number, (chore, start) in enumerate(zip(self.chores, starts, strict=True)):
            later = {one.object for one in self.chores[number + 1 :]}
            lasts = later.isdisjoint((chore.object, *chore.places)) and not (
                later and chore.skill == "lift"
            )
            if lasts and not chore.holds(world, start):
                return False
        return True

    def _starts(self, world: World) -> list[np.ndarray]:
        """Replay the history, and return the object's starting position for each chore done."""
        past = [qpos for time, qpos in world.history if time > self.since - 0.3]
        places = []
        for qpos in past:
            with world.rewound(qpos):
                places.append(world.item_positions().copy())
        starts: list[np.ndarray] = []
        began = 0
        for now, (then, after) in enumerate(pairwise(places)):
            while len(starts) < len(self.chores):
                chore = self.chores[len(starts)]
                way = np.array([one[chore.object] for one in places[began : now + 1]])
                is_still = np.linalg.norm(after[chore.object] - then[chore.object]) < _STILL
                was_lifted = chore.skill == "push" and way[:, 2].max() > way[0, 2] + _RAISED
                with world.rewound(past[now]):
                    if was_lifted or not (is_still and chore.holds(world, way[0])):
                        break
                starts.append(way[0])
                began = now
        return starts

    def true_plan(self) -> TaskPlan:
        """Return the chores as a task plan for an oracle. A mention is an item's index."""

        def item(index: int) -> Referent:
            return Referent(f"item {index}", f"item {index}", index)

        return TaskPlan(
            tuple(
                Step(
                    one.skill,
                    item(one.object),
                    one.relation,
                    tuple(map(item, one.places)),
                    one.distance,
                )
                for one in self.chores
            )
        )
