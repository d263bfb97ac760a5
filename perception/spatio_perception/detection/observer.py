"""The seam between a model's heads and the Scene that is made of what they find."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from spatio_robot import Camera, Pose

from spatio_perception.language.reading import Phrase
from spatio_perception.model.streaming.memory import Pass
from spatio_perception.scene.world import SceneObject


@dataclass(frozen=True, eq=False)
class Observation:
    """What is known of one undistorted picture before any words. The maps may have any size."""

    image: np.ndarray
    camera: Camera  # the calibration, or else the one that fits the predicted rays
    depth: np.ndarray  # metres, aligned to the table or a sensor if the observation is
    raw_depth: np.ndarray
    confidence: np.ndarray
    objects: tuple[SceneObject, ...]
    instances: tuple[Any, ...]  # what the heads said of each object
    aligned: bool
    novelty: float  # up to 1, its geometry can be trusted
    doubt: str  # why it cannot, if so
    cells: Mapping[str, np.ndarray] = field(default_factory=dict)  # a learned policy's features
    arm_mask: np.ndarray | None = None
    table_from_camera: Pose | None = None


class Observer(Protocol):
    # Whether it takes any name. Then a phrase that fits two things as well is ambiguous.
    is_open: bool

    def fork(self) -> Observer:
        """Return one that shares the models, for a camera whose objects are tracked."""

    def observe(
        self,
        encoded: Pass,
        image: np.ndarray,
        camera: Camera | None,
        sensor: np.ndarray | None,
        features: Sequence[str],
    ) -> Observation:
        """``sensor`` is a depth camera's undistorted metres, with NaN in its holes."""

    def name(self, observation: Observation) -> Observation:
        """Fill in the kinds and colours of objects that now have their ids."""

    def read_name(self, name: str) -> Phrase | None:
        """Return what it makes of a name such as "the red mug", or None if it cannot read that."""

    def rate(self, observation: Observation, phrase: Phrase) -> np.ndarray:
        """Return how well each object fits the phrase's name, from 0 to 1. From 0.5 it is a match."""

    def match(self, observation: Observation, phrase: Phrase) -> tuple[SceneObject, ...]:
        """Return the objects that fit the phrase's name, wherever they are, best first."""
