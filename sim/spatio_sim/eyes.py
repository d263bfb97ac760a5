"""Where a simulated policy's scenes come from: the model, or the truth for an oracle."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from spatio_perception import Intent, Perceiver, Perception, Scene, SceneObject
from spatio_perception.scene import BASE_FRAME
from spatio_robot import Camera

from spatio_sim.catalogue import CONTAINERS
from spatio_sim.tasks import Task
from spatio_sim.world import World


class CameraEyes:
    """The model on a camera's pictures. It is given a way to take one, and never the world."""

    def __init__(
        self,
        perceiver: Perceiver,
        photograph: Callable[[], np.ndarray],
        camera: Camera,
        features: Sequence[str] = (),
    ) -> None:
        self._features = features
        self._perceiver, self._photograph, self._camera = perceiver, photograph, camera
        self.looks: list[Perception] = []

    def look(self, instruction: str, since: float) -> Scene:
        # Simulated time stands still meanwhile, so the picture is of the moment asked for.
        self.looks.append(
            self._perceiver.perceive(
                self._photograph(),
                self._camera,
                instruction=instruction,
                stamp=since,
                features=self._features,
            )
        )
        return self.looks[-1].scene


class OracleEyes:
    """True poses and the task's true meaning: the ceiling for the skills."""

    def __init__(self, world: World, task: Task) -> None:
        self._world, self._task = world, task

    def look(self, instruction: str, since: float) -> Scene:
        objects = tuple(
            true_object(self._world, index) for index in range(len(self._world.layout.items))
        )
        matches = {"object": (objects[self._task.object],)}
        intent = Intent(instruction, "lift", "object", None)
        if self._task.destination is not None:
            matches["destination"] = (objects[self._task.destination],)
            intent = Intent(instruction, "put", "object", "destination")
        return Scene(self._world.time, BASE_FRAME, objects, matches, intent=intent)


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
        item.kind in CONTAINERS,
    )
