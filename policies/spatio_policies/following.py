"""Keeping to the look-alike that was chosen by its place.

Once "the cube nearest the bowl" has been moved, those words may fit another cube.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from spatio_perception import Scene, SceneObject

from spatio_policies.goals import Goal


@dataclass(frozen=True)
class Choice:
    goal: Goal
    scene: Scene  # in which it was chosen

    def follow(self, later: Scene) -> Scene:
        """The later scene, with the phrases matching the same things. If in doubt, nothing.

        The object is the one of its sort that is not where another stood. The destination stays put.
        """
        intent, thing, destination = later.intent, self.goal.object, self.goal.destination
        if intent is None or intent.object is None:
            return later
        others = [
            other
            for other in _alike(self.scene, thing)
            if not np.array_equal(other.position, thing.position)
        ]
        moved = [
            seen
            for seen in _alike(later, thing)
            if not any(_is_at(seen, other) for other in others)
        ]
        matches = {intent.object: tuple(moved) if len(moved) == 1 else ()}
        if destination and intent.destination:
            matches[intent.destination] = tuple(
                seen for seen in _alike(later, destination) if _is_at(seen, destination)
            )
        return replace(later, matches=matches)


def _alike(scene: Scene, thing: SceneObject) -> list[SceneObject]:
    return [other for other in scene.objects if other.label == thing.label]


def _is_at(seen: SceneObject, earlier: SceneObject) -> bool:
    return bool(np.linalg.norm(seen.position - earlier.position) < earlier.width / 2)
