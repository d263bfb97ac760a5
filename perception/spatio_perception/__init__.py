"""SpatioLM, its training, and the geometry that turns its output into a Scene."""

from spatio_perception.answering.answerer import load_answerer
from spatio_perception.images import load_image
from spatio_perception.perceiver import Perceiver, Perception
from spatio_perception.scene import Intent, Scene, SceneObject
from spatio_perception.visuals import Visuals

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
