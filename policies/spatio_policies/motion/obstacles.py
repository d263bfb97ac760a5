"""What stands in the arm's way, as convex pieces: objects, unnamed points and hidden space."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from spatio_perception import Scene, SceneObject

from spatio_policies.motion.shape import column, shape_of

_LEAST_PADDING = 0.001
_CELL, _MOST_CELLS = 0.025, 120  # metres along a side of an unnamed piece, and their most
_FLATTENED = 4  # times the scene's error by which depth may make an unnamed thing seem too low
_LOWEST_SCREEN = 0.025  # a lower thing hides nothing that a passing arm could hit
_LONGEST_SHADOW = 0.4
# In RGB from above, a thing that seems at least so many metres high may be twice as high.
_DOUBTED_HEIGHT = 0.04


@dataclass(frozen=True, eq=False)
class Obstacle:
    points: np.ndarray  # (N, 3) metres in the base frame, whose convex hull it is
    padding: float = 0.0  # metres by which it may be larger, or elsewhere
    owner: SceneObject | None = None
    hidden: bool = False  # whether it is space that the camera cannot see into
    unlikely: bool = False  # whether it is hidden space to avoid only where a route round it exists


def spread(thing: SceneObject) -> float:
    """Return the horizontal radius in metres of the object's region of uncertainty."""
    if thing.region is None:
        return 0.0
    return float(np.linalg.norm(thing.region[:, :2] - thing.position[:2], axis=1).max(initial=0))


def padding_of(thing: SceneObject, scene: Scene) -> float:
    typical = (thing.length * thing.width * thing.height) ** (1 / 3)
    return max(spread(thing), _LEAST_PADDING + scene.error * typical)


def obstacles_in(
    scene: Scene, things: Sequence[SceneObject], unnamed: np.ndarray
) -> list[Obstacle]:
    """Return obstacles for ``things``, for (N, 3) unnamed points, and for the space they hide.

    Unnamed points are solid down to the table.
    """
    solids = [
        Obstacle(piece, padding_of(thing, scene), thing)
        for thing in things
        for piece in shape_of(thing).pieces
    ]
    taller = unnamed.copy()
    taller[:, 2] += _FLATTENED * scene.error * (unnamed[:, 2] - scene.table_height)
    columns = columns_under(taller, scene.table_height, _LEAST_PADDING + 0.06 * scene.error)
    if scene.camera is None:
        return solids + columns
    screens = [np.vstack(shape_of(thing).pieces) for thing in things]
    screens += [one.points for one in columns]
    eye, table = scene.camera.pose.translation, scene.table_height
    shadows = [
        Obstacle(_shadow(points, eye, table), hidden=True)
        for points in screens
        if points[:, 2].max() > table + _LOWEST_SCREEN
    ]
    return solids + columns + shadows


def headroom_over(scene: Scene, things: Sequence[SceneObject]) -> list[Obstacle]:
    """Return the space that tall objects would fill if twice as high with the same image.

    These are obstacles marked ``unlikely``, and are made only where depth is imprecise.
    """
    if scene.camera is None or scene.error < Scene.error:
        return []
    spaces, eye = [], scene.camera.pose.translation
    for thing in things:
        if thing.height > _DOUBTED_HEIGHT and eye[2] > thing.top + 2 * thing.height:
            points = np.vstack(shape_of(thing).pieces)
            nearer = (points[:, 2:] - thing.underside) / (eye[2] - points[:, 2:]) * (eye - points)
            grown = column(np.vstack([points, points + nearer]), thing.underside)
            spaces.append(Obstacle(grown, padding_of(thing, scene), hidden=True, unlikely=True))
    return spaces


def columns_under(points: np.ndarray, table: float, padding: float = 0.0) -> list[Obstacle]:
    """Return pieces that are solid from (N, 3) points down to the table."""
    cell = _CELL
    while len(cells := np.unique(squares := points[:, :2] // cell @ [1, 1e4])) > _MOST_CELLS:
        cell *= 1.4
    return [Obstacle(column(points[squares == one], table), padding) for one in cells]


def _shadow(points: np.ndarray, eye: np.ndarray, table: float) -> np.ndarray:
    """Return the points, and where the camera's rays past them meet the table."""
    rays = points - eye
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    lengths = (points[:, 2] - table).clip(min=0) / (-rays[:, 2]).clip(min=1e-6)
    return column(
        np.vstack([points, points + rays * lengths.clip(max=_LONGEST_SHADOW)[:, None]]), table
    )
