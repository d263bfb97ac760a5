"""Telling look-alikes apart by where they are. Left, right, front and back are the camera's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from spatio_robot import Camera

from spatio_perception.scene.world import SceneObject

TOO_CLOSE_TO_CALL = 0.01  # metres
# Along the viewer's right, and along the way away from the viewer.
_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "front": (0, -1), "behind": (0, 1)}


def viewer_axes(camera: Camera) -> np.ndarray:
    """(2, 3) unit vectors to the right and away, in the scene's frame: level, if that is known."""
    if camera.base_from_camera is None:
        return np.array([[1.0, 0, 0], [0, 0, 1]])
    right = camera.pose.rotation[:, 0] * [1, 1, 0]
    right /= max(np.linalg.norm(right), 1e-9)
    return np.array([right, np.cross([0, 0, 1], right)])


def by_place(
    things: Sequence[SceneObject],
    relation: str,
    anchors: Sequence[SceneObject] | None,
    camera: Camera,
) -> tuple[SceneObject, ...]:
    """The one thing that the relation picks out. Where two fit about as well, none.

    Of several on the named side of an anchor, it is the nearest. With no ``anchors`` it is the
    thing furthest to that side.
    """
    if anchors is not None:
        # A thing is not near itself, but "the cube left of the cube" can only mean the other one.
        pairs = [(thing, [a.position for a in anchors if not a.is_same(thing)]) for thing in things]
        offsets = [(thing, thing.position - np.array(places)) for thing, places in pairs if places]
        if relation in _DIRECTIONS:
            direction = np.dot(_DIRECTIONS[relation], viewer_axes(camera))
            offsets = [
                (thing, rows)
                for thing, rows in offsets
                if (rows @ direction > TOO_CLOSE_TO_CALL).all()
            ]
        sign = -1 if relation == "farthest" else 1
        costs = [(sign * np.linalg.norm(rows, axis=1).min(), thing) for thing, rows in offsets]
    else:
        direction = np.dot(_DIRECTIONS[relation], viewer_axes(camera))
        costs = [(-thing.position @ direction, thing) for thing in things]
    costs.sort(key=lambda pair: pair[0])
    if len(costs) > 1 and costs[1][0] - costs[0][0] < TOO_CLOSE_TO_CALL:
        return ()
    return tuple(thing for _, thing in costs[:1])
