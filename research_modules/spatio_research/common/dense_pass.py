"""An open-vocabulary model's pass as far as its dense head, without other detectors or names."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from spatio_perception.geometry.plane import Plane
from spatio_perception.model.heads.dense import Maps
from spatio_perception.model.open import OpenModel, propose_boxes
from spatio_perception.model.spatiolm import States
from spatio_perception.model.streaming.memory import Memory, own_modes
from spatio_robot import Camera

FOUND = 0.3  # the score from which a box of the dense head counts as an object
_MOST_BOXES = 64


class DensePass(NamedTuple):
    states: States
    head: Callable[[], Maps]  # runs the dense head's second half, each time that it is called


@own_modes()
def dense_pass(model: OpenModel, image: np.ndarray, camera: Camera | None) -> DensePass:
    """Encode and survey an undistorted (H, W, 3) uint8 picture."""
    states = Memory(model).look(image, camera, None).states
    features, view = model.survey(states, image, camera)
    camera = camera or view.camera(*image.shape[1::-1])
    plane = Plane.of(camera) or view.plane()
    return DensePass(states, partial(model.maps, features, image, camera, plane))


def found_boxes(maps: Maps) -> np.ndarray:
    """Return the (N, 4) boxes, in pixels, that the dense head takes for objects."""
    return propose_boxes(maps, FOUND, _MOST_BOXES)[0]
