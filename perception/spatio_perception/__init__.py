"""SpatioLM, its training, and the geometry that turns its output into a Scene."""

from spatio_perception.images import load_image
from spatio_perception.perceiver import Perceiver, Perception
from spatio_perception.scene import Intent, Scene, SceneObject

__all__ = ["Intent", "Perceiver", "Perception", "Scene", "SceneObject", "load_image"]
