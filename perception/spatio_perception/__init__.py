"""SpatioLM, its training, and the geometry that turns its output into a Scene."""

from spatio_perception.answering.answerer import load_answerer
from spatio_perception.io.images import load_image
from spatio_perception.io.visuals import Visuals
from spatio_perception.perceiver import Perceiver, Perception
from spatio_perception.scene.world import Intent, Scene, SceneObject

__all__ = [
    "Intent",
    "Perceiver",
    "Perception",
    "Scene",
    "SceneObject",
    "Visuals",
    "load_answerer",
    "load_image",
]
