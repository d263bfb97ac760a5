"""What the arm knows of the things that it has moved, which a picture may show poorly or not at all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from spatio_perception import Scene, SceneObject
from spatio_perception.scene.tracking import look_alike

from spatio_policies.grounding.goals import Goal, other_objects
from spatio_policies.motion.approach import turn_about

_ON_THE_RAY = 0.4  # of its width, by which a thing may be seen off the ray to where it was put


def moved_to(thing: SceneObject, position: np.ndarray, turn: float = 0.0) -> SceneObject:
    """Return the thing at a (3,) position, and turned by so many radians about the vertical."""
    rotation = turn_about((0, 0, 1), turn)

    def moved(points: np.ndarray | None) -> np.ndarray | None:
        return None if points is None else (points - thing.position) @ rotation.T + position

    return replace(
        thing,
        position=position,
        yaw=thing.yaw + turn,
        points=moved(thing.points),
        region=moved(thing.region),
        box=None,
        mask=None,
    )


def labelled_as(seen: SceneObject, thing: SceneObject) -> SceneObject:
    """Return a sighting with the words that the thing was asked for by."""
    return replace(seen, kind=thing.kind, colour=thing.colour, misfits=thing.misfits)


def off_ray(seen: SceneObject, point: np.ndarray, scene: Scene) -> float:
    """Return the metres from a point to the camera's ray through the thing, along which RGB errs."""
    offset = point - seen.position
    if scene.camera is not None:
        ray = seen.position - scene.camera.pose.translation
        offset = offset - ray * (offset @ ray) / (ray @ ray)
    return float(np.linalg.norm(offset))


def is_seen_at(seen: SceneObject, expected: SceneObject, scene: Scene) -> bool:
    """A sighting of only a part of the thing may lie further off."""
    unseen = max(0.0, expected.length - seen.length)
    return off_ray(seen, expected.position, scene) <= _ON_THE_RAY * expected.width + unseen


def _without(scene: Scene, thing: SceneObject) -> Scene:
    return replace(_with(scene, thing, {}), objects=tuple(other_objects(scene, [thing])))


def _with(scene: Scene, thing: SceneObject, fits: Mapping[str, float]) -> Scene:
    """Return the scene with this as the object of its id, fitting these phrases so well, and no others."""
    matches = {}
    for name, found in scene.matches.items():
        own = [replace(thing, confidence=fits[name])] if name in fits else []
        others = [one for one in found if not one.is_same(thing)]
        matches[name] = tuple(sorted(own + others, key=lambda one: -one.confidence))
    return replace(scene, objects=(*other_objects(scene, [thing]), thing), matches=matches)


class _Move(NamedTuple):
    thing: SceneObject  # as it stands now
    fits: dict[str, float]  # how well it fitted each phrase while it was in plain view
    support: SceneObject | None


class Memory:
    def __init__(self) -> None:
        self._moves: dict[int | None, _Move] = {}
        self._ids = frozenset[int | None]()  # of everything that a move was planned among
        self.held: SceneObject | None = None  # as it stood before it was lifted

    def copy(self) -> Memory:
        twin = Memory()
        twin._moves, twin._ids, twin.held = dict(self._moves), self._ids, self.held
        return twin

    def note(self, goal: Goal, moved: SceneObject, before: Scene) -> None:
        """Remember a move. ``moved`` has the id under which the thing was seen to arrive."""
        self.forget(goal.object)
        self._ids |= {moved.id, *(one.id for one in before.objects)}
        matches = ((name, one) for name, found in before.matches.items() for one in found)
        fits = {name: one.confidence for name, one in matches if one.is_same(goal.object)}
        self._moves[moved.id] = _Move(moved, fits, goal.destination)

    def forget(self, thing: SceneObject) -> None:
        self._moves.pop(thing.id, None)

    def predict(self, scene: Scene) -> Scene:
        """Return a scene from before the moves as it would be after them."""
        for move in self._moves.values():
            scene = _with(scene, move.thing, move.fits)
        return scene

    def complete(self, scene: Scene, tool: np.ndarray) -> Scene:
        """Return a later scene with what is known added. ``tool`` is the gripper's (3,) position."""
        for thing, fits, support in self._moves.values():
            seen = next((one for one in scene.objects if one.is_same(thing)), None)
            if seen is None and support is None:
                continue  # Nothing hides it, so it has been taken away.
            if seen and not is_seen_at(seen, thing, scene):
                # It has rolled or been moved, so the picture knows better.
                matched = (one for found in scene.matches.values() for one in found)
                thing = labelled_as(
                    next((one for one in matched if one.is_same(thing)), seen), thing
                )
            for other in other_objects(scene, [thing]):
                # A newcomer in its very place is a part of it, which the masks have split off.
                is_new = other.id not in self._ids and other.length < thing.length
                if is_new and off_ray(other, thing.position, scene) < thing.length / 2:
                    scene = _without(scene, other)
            scene = _with(scene, thing, fits)
        if held := self.held:
            for seen in scene.objects:
                is_raised = (
                    seen.underside > held.top or look_alike(seen, held) or seen.is_same(held)
                )
                if is_raised and off_ray(seen, tool, scene) < held.length / 2 + 0.02:
                    scene = _without(scene, seen)
            scene = _with(scene, held, {})
        return scene
