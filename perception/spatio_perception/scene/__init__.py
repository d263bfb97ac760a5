"""What the robot knows about its table, and how that is tracked and sent."""

from spatio_perception.scene.world import BASE_FRAME, OPTICAL_FRAME, Intent, Scene, SceneObject

__all__ = ["BASE_FRAME", "OPTICAL_FRAME", "Intent", "Scene", "SceneObject"]
