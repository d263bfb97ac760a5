"""A simulated camera that does not hold up the physics."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor

import mujoco
import numpy as np
from spatio_robot.ros.camera_node import CameraPublisher

from spatio_sim.world.world import World

# A process has one OpenGL context, which stays with the thread that first used it.
_THREAD = ThreadPoolExecutor(1)


class Painter:
    """An arm that stood still during a render would then lunge, or fall behind its commands.

    So a copy of the world is drawn, on the one thread that may use OpenGL.
    """

    def __init__(self, world: World, camera: CameraPublisher) -> None:
        self._world, self._camera = world, camera
        self._copy = World(world.layout)
        self._painting: Future[object] = _THREAD.submit(self._copy.photograph)
        self._painting.result()

    def publish(self, stamp: float) -> None:
        """A frame is dropped if the last is still being drawn."""
        if self._painting.done():
            self._painting.result()
            state = self._world.data.qpos.copy(), self._world.time
            self._painting = _THREAD.submit(self._paint, *state, stamp)

    def _paint(self, qpos: np.ndarray, time: float, stamp: float) -> None:
        self._copy.data.qpos[:], self._copy.data.time = qpos, time
        mujoco.mj_forward(self._copy.model, self._copy.data)
        self._camera.publish(self._copy.photograph(), self._copy.layout.camera, stamp)

    def close(self) -> None:
        _THREAD.submit(self._copy.close).result()
