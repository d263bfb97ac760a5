"""SpatioLM, its training, and the geometry that turns its output into a Scene."""

from spatio_perception.io.images import load_image
from spatio_perception.io.visuals import Visuals
from spatio_perception.loading import load_answerer
from spatio_perception.perceiver import Perceiver
from spatio_perception.scene.perception import Perception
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
