"""From an instance in the image to an object in metres."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spatio_perception.scene import SceneObject
from spatio_robot import Camera

if TYPE_CHECKING:
    from spatio_perception.model.config import ModelConfig
    from spatio_perception.model.instances import Instance

_MIN_DESCENT = 0.1  # a ray flatter than this meets the table too far away to trust


def place_instance(instance: Instance, camera: Camera, depth: np.ndarray, config: ModelConfig) -> SceneObject:
    """Where the pose is known the table fixes the distance. Otherwise (h, w) ``depth`` does."""
    pixel = instance.centre * [camera.width, camera.height] - 0.5
    ray = camera.rays(pixel)
    size_per_depth = instance.extent * camera.width / camera.fx
    row, column = np.clip(instance.centre[::-1] * depth.shape, 0, np.subtract(depth.shape, 1)).astype(int)
    # The centre lies half the object's height behind the surface.
    distance = depth[row, column] * (1 + size_per_depth[1] / 2)
    position, yaw = ray * distance, 0.0
    if (pose := camera.base_from_camera) is not None:
        direction = pose.rotation @ ray
        if -direction[2] > _MIN_DESCENT:
            # The centre is (0.5 + lift) heights above the table, and height grows with distance.
            rise = (0.5 + instance.lift) * size_per_depth[1]
            distance = (pose.translation[2] - camera.table_height) / (rise - direction[2])
        position = pose.apply(ray * distance)
        yaw = instance.heading + np.arctan2(direction[1], direction[0])
    width, height = size_per_depth * distance
    return SceneObject(
        kind=config.kinds[instance.kind.argmax()],
        colour=config.colours[instance.colour.argmax()],
        confidence=instance.presence,
        position=position,
        width=float(width),
        height=float(height),
        yaw=float(yaw),
        pixel=pixel,
    )
