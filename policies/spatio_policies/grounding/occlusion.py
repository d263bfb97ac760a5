"""From one RGB picture, a thing behind another can look as if it stood on it, nearer the camera."""

from __future__ import annotations

from dataclasses import replace

from spatio_perception import Scene, SceneObject

from spatio_policies.grounding.watching import with_moved

_RAISED = 0.012  # metres above the table


def on_the_table(thing: SceneObject, scene: Scene) -> Scene | None:
    """Return the scene with a raised thing slid along the camera's rays, until it stands on the table.

    Return None if it stands there already, or a depth sensor has measured its place.
    """
    if scene.camera is None or scene.error < Scene.error:
        return None
    eye = scene.camera.pose.translation
    if not scene.table_height + _RAISED < thing.underside < eye[2]:
        return None
    scale = (eye[2] - scene.table_height) / (eye[2] - thing.underside)
    lowered = replace(
        thing,
        position=eye + scale * (thing.position - eye),
        length=scale * thing.length,
        width=scale * thing.width,
        height=scale * thing.height,
        points=None if thing.points is None else eye + scale * (thing.points - eye),
        region=None if thing.region is None else eye + scale * (thing.region - eye),
    )
    return with_moved(scene, thing, lowered)
