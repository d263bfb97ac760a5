"""Signs of how well a thing was seen, for the uncertainty modules to learn from."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from spatio_robot import Camera

if TYPE_CHECKING:
    from spatio_perception.detection.tabletop.instances import Instance
    from spatio_perception.detection.tabletop.model import Sight

_TINY = 1e-6


def cues_of(
    instance: Instance, position: np.ndarray, sight: Sight, image: np.ndarray, camera: Camera
) -> dict[str, float]:
    pose = camera.base_from_camera
    ray = position - (0 if pose is None else pose.translation)
    distance = float(np.linalg.norm(ray))
    shape = sight.confidence.shape
    row, column = np.clip(instance.centre[::-1] * shape, 0, np.subtract(shape, 1)).astype(int)
    cues = {
        "range": distance,
        "steepness": 0.0 if pose is None else -ray[2] / max(distance, _TINY),
        "log_pixels": np.log(instance.extent[0] * camera.width),
        "presence_doubt": _doubt(instance.presence),
        "kind_doubt": _doubt(instance.kind.max()),
        "colour_doubt": _doubt(instance.colour.max(initial=0.0)),
        "dissent": instance.dissent,
        "lift": instance.lift,
        "depth_confidence": sight.confidence[row, column],
        "brightness": image[::16, ::16].mean() / 255,
        "novelty": min(sight.novelty, 10.0),
    }
    return {name: round(float(value), 5) for name, value in cues.items()}


def _doubt(probability: float) -> float:
    return float(np.log10(1 - probability + _TINY))
