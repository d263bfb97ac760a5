"""A Scene, with the picture and the maps that it was made from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from spatio_robot import Camera, Pose

from spatio_perception.scene.world import Scene


@dataclass(frozen=True, eq=False)
class Perception:
    """One pass. The maps have the image's size."""

    scene: Scene
    image: np.ndarray  # (H, W, 3) uint8, undistorted
    camera: Camera  # the calibration, or else the one that fits the predicted rays
    depth: np.ndarray  # (H, W) float32 metres, aligned to the table or a sensor if the scene is
    raw_depth: np.ndarray  # as the model gave it
    confidence: np.ndarray  # (H, W) float32 from 0 to 1
    novelty: float  # how doubtful the picture's geometry is; up to 1 is familiar
    instances: tuple[Any, ...] = ()  # what the model said of each of the scene's objects
    encoded: float = 1.0  # the share of the picture that was encoded afresh; 1 is a full pass
    table_from_camera: Pose | None = None  # to a frame on the table that the model found, with z up
