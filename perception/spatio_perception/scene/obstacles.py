"""Occupied space that belongs to no object."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from spatio_robot import Camera

from spatio_perception.geometry.cloud import WORK_RADIUS, depth_to_cloud
from spatio_perception.scene.world import SceneObject

_OBSTACLE_HEIGHT = 0.015
_VOXEL = 0.01
_BEYOND = 0.25  # metres past the farthest object, up to which obstacles are kept
_OBSTACLE_SIDE = 320  # the most pixels that they are found in


def find_obstacles(depth: np.ndarray, camera: Camera, objects: Sequence[SceneObject]) -> np.ndarray:
    """(N, 3) base-frame points of aligned depth that stand above the table and have no name."""
    step = -(-max(depth.shape) // _OBSTACLE_SIDE)
    depth = cv2.resize(depth, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_NEAREST_EXACT)
    # Pixels across a depth edge float between the two surfaces.
    jump = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0.08 * depth
    cloud = depth_to_cloud(depth, camera).select_by_index(np.flatnonzero(~jump))
    points = camera.pose.apply(np.asarray(cloud.voxel_down_sample(_VOXEL).points))
    reach = max([WORK_RADIUS, *(np.linalg.norm(one.position[:2]) + _BEYOND for one in objects)])
    keep = (points[:, 2] > camera.table_height + _OBSTACLE_HEIGHT) & (
        np.linalg.norm(points[:, :2], axis=1) < reach
    )
    for thing in objects:
        if thing.mask is not None:  # then its depth ends where it does, and its box is tight
            keep &= ~thing.holds(points)
            continue
        across = np.linalg.norm(points[:, :2] - thing.position[:2], axis=1)
        keep &= (across > 0.71 * thing.length + _VOXEL) | (points[:, 2] > thing.top + 2 * _VOXEL)
    return points[keep][np.lexsort(points[keep].T)]
