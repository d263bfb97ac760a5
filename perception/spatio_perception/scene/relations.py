"""Where things are to one another. Left, right, front and back are the camera's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from spatio_robot import Camera

from spatio_perception.scene.world import SceneObject

TOO_CLOSE_TO_CALL = 0.01  # metres
_TOUCHING = 0.006
# Along the viewer's right, and along the way away from the viewer.
_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "front": (0, -1), "behind": (0, 1)}
_DIRECTIONS |= {"left_of": (-1, 0), "right_of": (1, 0), "in_front_of": (0, -1)}
# Each of these has a value for a place that is aimed at, and one for a place that is accepted.
_NEXT_TO, _ON_A_SIDE = (0.03, 0.05), (0.07, 0.13)  # the widest gaps, in metres
_SPREAD = (0.4, 0.9)  # the tangent of the angle from a side's own direction
_OFF_LINE, _FROM_MIDWAY = (0.1, 0.25), (0.17, 0.32)  # shares of the way between two things


def viewer_axes(camera: Camera) -> np.ndarray:
    """(2, 3) unit vectors to the right and away, in the scene's frame: level, if that is known."""
    if camera.base_from_camera is None:
        return np.array([[1.0, 0, 0], [0, 0, 1]])
    right = camera.pose.rotation[:, 0] * [1, 1, 0]
    right /= max(np.linalg.norm(right), 1e-9)
    return np.array([right, np.cross([0, 0, 1], right)])


def direction_of(side: str, camera: Camera) -> np.ndarray:
    """Return the (3,) unit vector towards a side, such as "left_of"."""
    return np.dot(_DIRECTIONS[side], viewer_axes(camera))


def rests_on(thing: SceneObject, support: SceneObject) -> bool:
    """Return whether the thing lies in the container, or stands on the other object."""
    is_on_rim = thing.width > support.width and thing.underside > support.top - _TOUCHING
    if support.hollow and not is_on_rim:
        low = support.underside < thing.position[2] and thing.underside < support.top + thing.height
        fits = not thing.hollow or thing.width < 0.9 * support.width
        return fits and low and thing.width < support.width and support.covers(thing.position)
    reach = 1 + 0.6 * min(1.0, thing.width / support.width)
    # A small support is mostly hidden, so what is seen of it may lie off the thing's centre.
    shows_beneath = abs(thing.underside - support.top) < min(
        _TOUCHING, support.height / 2
    ) and thing.covers(support.position)
    is_over = support.covers(thing.position, reach) or shows_beneath
    return is_over and thing.underside > support.position[2]


def half_extent(thing: SceneObject, directions: np.ndarray) -> np.ndarray:
    """Return how many metres its footprint reaches from its centre along (..., 2) unit vectors."""
    cosine, sine = np.cos(thing.yaw), np.sin(thing.yaw)
    halves = np.abs(directions @ [[cosine, -sine], [sine, cosine]]) * thing.size[:2] / 2
    return np.linalg.norm(halves, 2 if thing.round else 1, axis=-1)


def gaps_at(thing: SceneObject, centres: np.ndarray, other: SceneObject) -> np.ndarray:
    """Return the metres between two footprints, with the first at each of (N, 2) centres."""
    angles = np.concatenate([one.yaw + np.arange(16) * np.pi / 8 for one in (thing, other)])
    axes = np.column_stack([np.cos(angles), np.sin(angles)])
    apart = (centres - other.position[:2]) @ axes.T
    return (apart - half_extent(thing, axes) - half_extent(other, axes)).max(1)


def gap_between(first: SceneObject, second: SceneObject) -> float:
    return float(gaps_at(first, first.position[None, :2], second)[0])


def misplacement(
    thing: SceneObject,
    centres: np.ndarray,
    relation: str,
    anchors: Sequence[SceneObject],
    camera: Camera | None,
    slack: float,
) -> np.ndarray:
    """Return how badly the thing would be "next_to", "between" or on a side of the anchors.

    There is a value for each of (N, 2) centres, and up to 1 it is so placed. ``slack`` is 0 for
    a place to aim at, and 1 for one to accept.
    """

    def limit(values: tuple[float, float]) -> float:
        return values[0] + slack * (values[1] - values[0])

    offsets = centres - anchors[0].position[:2]
    if relation == "between":
        line = anchors[1].position[:2] - anchors[0].position[:2]
        along, across = np.array([line, line[::-1] * [1, -1]]) @ offsets.T / max(line @ line, 1e-9)
        return np.maximum(abs(along - 0.5) / limit(_FROM_MIDWAY), abs(across) / limit(_OFF_LINE))
    gaps = gaps_at(thing, centres, anchors[0])
    beside = np.where(gaps > -0.01 * slack, gaps.clip(min=0), np.inf)
    if relation == "next_to":
        return beside / limit(_NEXT_TO)
    if camera is None:
        return np.full(len(centres), np.inf)
    x, y, _ = direction_of(relation, camera)
    spread = abs(offsets @ [-y, x]) / (offsets @ [x, y]).clip(min=1e-9) + 2 * (
        offsets @ [x, y] <= 0
    )
    return np.maximum(spread / limit(_SPREAD), beside / limit(_ON_A_SIDE))


def is_placed(
    thing: SceneObject,
    relation: str,
    anchors: Sequence[SceneObject],
    camera: Camera | None,
    slack: float,
) -> bool:
    if len(anchors) != 1 + (relation == "between"):
        return False
    return bool(
        misplacement(thing, thing.position[None, :2], relation, anchors, camera, slack) <= 1
    )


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
            direction = direction_of(relation, camera)
            offsets = [
                (thing, rows)
                for thing, rows in offsets
                if (rows @ direction > TOO_CLOSE_TO_CALL).all()
            ]
        sign = -1 if relation == "farthest" else 1
        costs = [(sign * np.linalg.norm(rows, axis=1).min(), thing) for thing, rows in offsets]
    else:
        direction = direction_of(relation, camera)
        costs = [(-thing.position @ direction, thing) for thing in things]
    costs.sort(key=lambda pair: pair[0])
    if len(costs) > 1 and costs[1][0] - costs[0][0] < TOO_CLOSE_TO_CALL:
        return ()
    return tuple(thing for _, thing in costs[:1])
