"""From an instance in the image to an object in metres."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from spatio_robot import Camera

from spatio_perception.scene.world import SceneObject

if TYPE_CHECKING:
    from spatio_perception.detection.tabletop.instances import Instance
    from spatio_perception.model.config import ModelConfig

FOUND = 0.5  # the least score that counts as a match
_MIN_DESCENT = 0.1  # a ray flatter than this meets the table too far away to trust
_SENSOR_NOISE = 0.012


def place_instance(
    instance: Instance,
    camera: Camera,
    depth: np.ndarray,
    config: ModelConfig,
    sensor: np.ndarray | None = None,
) -> SceneObject:
    """Where the pose is known the table fixes the distance. Otherwise (h, w) ``depth`` does.

    A depth ``sensor``'s image overrules both where it clearly disagrees, as for a held object.
    """
    pixel = instance.centre * [camera.width, camera.height] - 0.5
    ray = camera.rays(pixel)
    size_per_depth = instance.extent * camera.width / camera.fx
    # The centre of a solid lies behind its surface, and that of a container before its floor.
    to_centre = 1 + size_per_depth[1] * (-0.5 if instance.slot else 0.55)
    distance = _depth_at(depth, instance.centre) * to_centre
    yaw, on_table = 0.0, False
    if (pose := camera.base_from_camera) is not None:
        direction = pose.rotation @ ray
        if -direction[2] > _MIN_DESCENT:
            # The centre is (0.5 + lift) heights above the table, and height grows with distance.
            rise = (0.5 + instance.lift) * size_per_depth[1]
            distance = (pose.translation[2] - camera.table_height) / (rise - direction[2])
            on_table = True
        yaw = instance.heading + np.arctan2(direction[1], direction[0])
    measured = np.nan if sensor is None else _depth_at(sensor, instance.centre) * to_centre
    # A container may have something in it, so there the table is the better guide.
    if np.isfinite(measured) and not (
        on_table and (instance.slot or abs(measured - distance) < _SENSOR_NOISE)
    ):
        distance = measured
    width, height = size_per_depth * distance
    kind = config.kinds[instance.kind.argmax()]
    return SceneObject(
        kind=kind,
        colour=config.colours[instance.colour.argmax()] if config.colours else "",
        confidence=instance.presence,
        position=ray * distance if pose is None else pose.apply(ray * distance),
        width=float(width),
        height=float(height),
        yaw=float(yaw),
        pixel=pixel,
        hollow=kind in config.containers,
    )


def _depth_at(depth: np.ndarray, centre: np.ndarray) -> float:
    row, column = np.clip(centre[::-1] * depth.shape, 0, np.subtract(depth.shape, 1)).astype(int)
    return float(depth[row, column])
