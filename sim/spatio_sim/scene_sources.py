"""Where a simulated policy's scenes come from: the model, or the truth for an oracle."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import numpy as np
from spatio_perception import Intent, Perceiver, Perception, Scene, SceneObject
from spatio_perception.scene.world import BASE_FRAME
from spatio_policies.executor.interfaces import LATENCY
from spatio_robot import Camera

from spatio_sim.tasks.tasks import SortTask, Task
from spatio_sim.world.world import World


class CameraSource:
    """The model on a camera's pictures. It is given a way to take one, and never the world."""

    def __init__(
        self,
        perceiver: Perceiver,
        photograph: Callable[[], np.ndarray],
        camera: Camera,
        features: Sequence[str] = (),
        spent_ahead: float = 0.0,
    ) -> None:
        """``spent_ahead`` is the seconds that went into the first picture before it was asked for."""
        self._features, self._owed = features, spent_ahead
        self._perceiver, self._photograph, self._camera = perceiver, photograph, camera
        self.looks: list[Perception] = []
        self.seconds = 0.0  # that the model took over the last

    def look(self, instruction: str, since: float) -> Scene:
        # Simulated time stands still meanwhile, so the picture is of the moment asked for.
        image, started = self._photograph(), time.perf_counter()
        self.looks.append(
            self._perceiver.perceive(
                image, self._camera, instruction=instruction, stamp=since, features=self._features
            )
        )
        self.seconds, self._owed = time.perf_counter() - started + self._owed, 0.0
        return self.looks[-1].scene


class OracleSource:
    """True poses and the task's true meaning: the ceiling for the skills."""

    seconds = 0.0

    def __init__(self, world: World, task: Task) -> None:
        self._world, self._task = world, task

    def look(self, instruction: str, since: float) -> Scene:
        objects = tuple(
            true_object(self._world, index) for index in range(len(self._world.layout.items))
        )
        obstacles = _true_obstacles(self._world)
        if isinstance(self._task, SortTask):
            found, steps = {}, []
            for number, clause in enumerate(self._task.clauses):
                steps.append(Intent(instruction, "put", f"object {number}", f"place {number}"))
                found[f"object {number}"] = tuple(objects[index] for index in clause.objects)
                found[f"place {number}"] = (objects[clause.destination],)
            sort = Intent(instruction, "sort", None, None, steps=tuple(steps))
            return Scene(self._world.time, BASE_FRAME, objects, found, obstacles, sort)
        matches = {"object": (objects[self._task.object],)}
        intent = Intent(instruction, "lift", "object", None)
        if self._task.destination is not None:
            matches["destination"] = (objects[self._task.destination],)
            intent = Intent(instruction, "put", "object", "destination")
        return Scene(self._world.time, BASE_FRAME, objects, matches, obstacles, intent)


class TimedSource:
    """Eyes that can watch while the arm moves, and so have to take simulated time.

    Where things move, each scene comes as late as the model really was. Elsewhere a look is
    instant and a glance takes ``LATENCY``, so that an episode depends on its seed alone.
    """

    def __init__(self, eyes: CameraSource | OracleSource, world: World) -> None:
        self._eyes, self._now = eyes, lambda: world.time
        self._measured = world.layout.hand is not None
        self._coming: tuple[Scene, float] | None = None

    def look(self, instruction: str, since: float) -> Scene | None:
        if not self._measured:
            self._coming = None
            return self._eyes.look(instruction, since)
        scene = self.glance(instruction)
        return scene if scene and scene.stamp >= since else None

    def glance(self, instruction: str) -> Scene | None:
        if self._coming is None:
            scene = self._eyes.look(instruction, self._now())
            self._coming = scene, self._now() + (self._eyes.seconds if self._measured else LATENCY)
        scene, due = self._coming
        if self._now() < due:
            return None
        self._coming = None
        return scene


def _true_obstacles(world: World) -> np.ndarray:
    """Rings round each upright piece of clutter that is within reach."""
    angles, rings = np.linspace(0, 2 * np.pi, 16, endpoint=False), [np.empty((0, 3))]
    for thing in world.layout.clutter:
        x, y, middle = thing.position
        for z in np.arange(2 * middle, 0.015, -0.015) if np.hypot(x, y) < 0.35 else ():
            around = thing.radius * np.array([np.cos(angles), np.sin(angles)]).T
            rings.append(np.column_stack([around + np.array([x, y]), np.full(len(angles), z)]))
    return np.concatenate(rings)


def true_object(world: World, index: int) -> SceneObject:
    item, camera = world.item(index), world.layout.camera
    pixel = camera.project(camera.pose.inverse().apply(item.position))
    return SceneObject(
        item.kind,
        item.colour,
        1.0,
        np.array(item.position),
        item.width,
        item.height,
        item.yaw,
        pixel,
        item.hollow,
        id=index,
        length=item.length,
        round=item.round,
        flat_top=item.flat_top,
    )
