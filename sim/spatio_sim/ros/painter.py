"""Simulated cameras that do not hold up the physics."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor

import mujoco
import numpy as np
from rclpy.node import Node
from spatio_robot import Camera, Kinematics, SpatioError
from spatio_robot.ros.camera_names import FIXED, WRIST, camera_names
from spatio_robot.ros.camera_node import WRIST_FRAME, CameraPublisher, frame_parameters

from spatio_sim.world.layout import Layout
from spatio_sim.world.world import World
from spatio_sim.world.wrist import wrist_camera

# A process has one OpenGL context, which stays with the thread that first used it.
_THREAD = ThreadPoolExecutor(1)


def camera_publishers(node: Node) -> dict[str, CameraPublisher]:
    """Return a publisher for each camera that the parameter ``cameras`` names."""
    names, (frame, base) = camera_names(node), frame_parameters(node)
    frames = {FIXED: frame, WRIST: WRIST_FRAME}
    if unknown := [name for name in names if name not in frames]:
        raise SpatioError(f"No camera {unknown[0]!r} is simulated. Choose fixed, wrist or both.")
    return {name: CameraPublisher(node, frames[name], base, name) for name in names}


def simulated_camera(layout: Layout, name: str) -> Camera:
    return wrist_camera(layout.arm) if name == WRIST else layout.camera


class Painter:
    """Renders and publishes a copy of the world, on the one thread that may use OpenGL.

    If the physics waited for a render, the arm would then lunge, or fall behind its commands.
    """

    def __init__(
        self, world: World, publishers: dict[str, CameraPublisher], layout: Layout
    ) -> None:
        """Set up the cameras from ``layout``, the world's before any camera body was added."""
        self._world, self._copy = world, World(world.layout)
        self._cameras = [
            (simulated_camera(layout, name), publisher) for name, publisher in publishers.items()
        ]
        # The thread that draws needs its own, since posing an arm writes to its kinematics.
        self._copy.kinematics = Kinematics(world.layout.arm)
        self._painting: Future[object] = _THREAD.submit(self._copy.photograph)
        self._painting.result()

    def publish(self, stamp: float) -> None:
        """Start rendering and publishing a frame, unless the last is still being drawn."""
        if self._painting.done():
            self._painting.result()
            state = self._world.data.qpos.copy(), self._world.time
            self._painting = _THREAD.submit(self._paint, *state, stamp)

    def _paint(self, qpos: np.ndarray, time: float, stamp: float) -> None:
        self._copy.data.qpos[:], self._copy.data.time = qpos, time
        mujoco.mj_forward(self._copy.model, self._copy.data)
        for camera, publisher in self._cameras:
            publisher.publish(self._copy.photograph(camera), camera, stamp)

    def close(self) -> None:
        _THREAD.submit(self._copy.close).result()
