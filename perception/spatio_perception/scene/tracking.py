"""Giving the objects in one camera's successive scenes ids that last."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from spatio_perception.geometry.boxes import overlaps
from spatio_perception.scene.world import LOOK_ALIKE, Scene, SceneObject

MAX_TRACKS = 256  # beyond which those that were seen longest ago are forgotten
_ALIKE_IN_PLACE, _ALIKE_ELSEWHERE = 0.7, LOOK_ALIKE  # cosines between appearances
_RESIZE = 1.5  # the most by which a moved thing may seem to have grown or shrunk
_SAME_BOX = 0.6
_STALE = 0.05  # metres that are added to the way of a thing that the last scene did not show


@dataclass
class _Track:
    last: SceneObject
    seen: int  # the number of the update


class ObjectTracker:
    """An object keeps the id of the one that looked like it and stood in its place.

    Failing that, it takes the id of the nearest that looked like it and has left its place. A hidden
    object is remembered, and anything else is new.
    """

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._ids, self._updates = itertools.count(), 0

    def update(self, objects: Sequence[SceneObject]) -> tuple[SceneObject, ...]:
        """Return the objects of a new picture, in order, with their ids."""
        ids: dict[int, int] = {}
        for cost in (self._cost_in_place, self._cost_elsewhere):
            ids |= self._match(objects, ids, cost)
        self._updates += 1
        tracked = []
        for row, thing in enumerate(objects):
            number = ids[row] if row in ids else next(self._ids)
            tracked.append(replace(thing, id=number))
            self._tracks.pop(number, None)  # so that the latest come last
            self._tracks[number] = _Track(tracked[-1], self._updates)
        self._tracks = dict(list(self._tracks.items())[-max(MAX_TRACKS, len(objects)) :])
        return tuple(tracked)

    def identify(self, scene: Scene) -> Scene:
        """Return a scene from any source with this tracker's ids, in its matches too."""
        pairs = list(zip(scene.objects, self.update(scene.objects), strict=True))

        def tracked(match: SceneObject) -> SceneObject:
            return replace(
                match, id=next((new.id for old, new in pairs if old.is_same(match)), None)
            )

        matches = {phrase: tuple(map(tracked, things)) for phrase, things in scene.matches.items()}
        return replace(scene, objects=tuple(new for _, new in pairs), matches=matches)

    def _match(
        self,
        objects: Sequence[SceneObject],
        ids: dict[int, int],
        cost: Callable[[SceneObject, _Track], float],
    ) -> dict[int, int]:
        """Return ids by row, for objects and tracks that are not in ``ids``, at the least total cost."""
        rows, taken = [row for row in range(len(objects)) if row not in ids], set(ids.values())
        free = [number for number in self._tracks if number not in taken]
        costs = np.reshape(
            [cost(objects[row], self._tracks[number]) for row in rows for number in free],
            (len(rows), len(free)),
        )
        pairs = zip(*linear_sum_assignment(costs.clip(max=1e3)), strict=True)
        return {rows[row]: free[column] for row, column in pairs if np.isfinite(costs[row, column])}

    def _way(self, thing: SceneObject, track: _Track) -> float:
        distance = float(np.linalg.norm(thing.position - track.last.position))
        return distance + _STALE * (track.seen < self._updates)

    def _cost_in_place(self, thing: SceneObject, track: _Track) -> float:
        last = track.last
        if _likeness(thing, last) < _ALIKE_IN_PLACE or _resize(thing, last) > _RESIZE**2:
            return np.inf
        is_there = np.linalg.norm(thing.position - last.position) < last.width / 2 or (
            thing.box is not None
            and last.box is not None
            and overlaps(thing.box[None], last.box[None]).item() > _SAME_BOX
        )
        return self._way(thing, track) if is_there else np.inf

    def _cost_elsewhere(self, thing: SceneObject, track: _Track) -> float:
        fits = (
            _likeness(thing, track.last) >= _ALIKE_ELSEWHERE
            and _resize(thing, track.last) < _RESIZE
        )
        return self._way(thing, track) if fits else np.inf


def look_alike(first: SceneObject, second: SceneObject) -> bool:
    return _likeness(first, second) >= _ALIKE_ELSEWHERE


def _likeness(first: SceneObject, second: SceneObject) -> float:
    """From 0 to 1. A closed vocabulary's label is all that it tells of a thing's looks."""
    if first.appearance is None or second.appearance is None:
        return float(first.label == second.label)
    return float(first.appearance @ second.appearance)


def _resize(first: SceneObject, second: SceneObject) -> float:
    sizes = sorted(max(thing.length, thing.height, 1e-6) for thing in (first, second))
    return sizes[1] / sizes[0]
