"""An object's solid shape, completed from what one camera sees down to what it rests on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from spatio_perception import SceneObject

WALL, FLOOR = 0.004, 0.005  # metres that a container's are taken to be thick
_CELL, _MOST_CELLS = 0.003, 48  # of the grid of points on its top
_PIECE = 0.025  # metres along a side of an irregular thing's convex pieces
_SECTORS = 16
_FEWEST_POINTS = 30
_FULL = 0.75  # the share of its box's footprint that a box-like thing fills
BOTTLE = 1.6  # the height over the length from which a thing may have a neck
_NECK, _NARROWER = 0.03, 0.8  # its metres from the top, and its most share of the thing's length
_SEEMS_NARROWER = 0.65  # its most share of the thing's width, where RGB gives the points
_MOST_STRETCH = 1.6
_LEAST_OPENING = 0.7  # the share of a container's width, below which its points are not believed


@dataclass(frozen=True, eq=False)
class ObjectShape:
    """An object's shape, in metres in the scene's frame.

    Everything under the surface is solid, down to ``underside``.
    """

    surface: np.ndarray  # (N, 3) points a few millimetres apart, as seen from above
    pieces: list[np.ndarray]  # (N, 3) each, whose convex hulls make it up
    underside: float

    @property
    def centre_of_mass(self) -> np.ndarray:
        """The (2,) x and y of the centre of mass, assuming uniform density."""
        heights = (self.surface[:, 2] - self.underside).clip(min=1e-4)
        return np.average(self.surface[:, :2], axis=0, weights=heights)


def column(tops: np.ndarray, bottom: float) -> np.ndarray:
    """Return points whose hull is solid from (N, 3) tops down to a height, and is never flat."""
    spread = 5e-4 * np.array([[1, 1, 0], [1, -1, 0], [-1, 0, 0]])
    tops = np.vstack([tops, tops[0] + spread])
    tops[:, 2] = tops[:, 2].clip(min=bottom + 0.001)
    outline = cv2.convexHull(tops[:, :2].astype(np.float32))[:, 0]
    return np.vstack([tops, np.insert(outline, 2, bottom, axis=1)])


@lru_cache(maxsize=256)
def shape_of(thing: SceneObject) -> ObjectShape:
    """Return an object's shape: from its points if it is low and irregular, or else its box."""
    thing = without_handle(thing)
    cosine, sine = np.cos(thing.yaw), np.sin(thing.yaw)
    axes = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
    origin = np.append(thing.position[:2], thing.underside)
    seen = np.empty((0, 3)) if thing.points is None else (thing.points - origin) @ axes.T
    if thing.hollow:
        surface, tops = _container(thing, seen)
    elif thing.points is not None and (neck := neck_of(thing)):
        # Its points show where the shoulder ends, and the body is taken to be full up to there.
        wide = np.linalg.norm(thing.points[:, :2] - neck.position[:2], axis=1) > 0.7 * neck.length
        shoulder = thing.points[wide, 2].max(initial=thing.position[2]) - thing.underside
        body = replace(thing, height=min(shoulder, thing.height - _NECK), flat_top=True)
        surface = _plain(body, np.array([7, 7]))
        tops = [surface, (shape_of(neck).surface - origin) @ axes.T]
    elif (surface := _irregular(thing, seen)).size:
        tops = _split(surface)
    else:
        surface = _plain(thing, np.clip(thing.size[:2] / _CELL, 3, _MOST_CELLS).astype(int))
        tops = [_plain(thing, np.array([7, 7] if thing.round else [2, 2]))]
    pieces = [column(top, 0.0) @ axes + origin for top in tops]
    return ObjectShape(surface @ axes + origin, pieces, thing.underside)


@lru_cache(maxsize=256)
def without_handle(thing: SceneObject) -> SceneObject:
    """Return a deep container shrunk to its opening, if its points show the opening.

    The opening is the widest disc that is free of the points in the container's upper third. A
    handle or a thick lip lies outside it. Any other object is returned unchanged.
    """
    is_cup = thing.hollow and not _is_shallow(thing) and thing.length < 1.5 * thing.width
    if not is_cup or thing.points is None:
        return thing
    upper = thing.points[thing.points[:, 2] > thing.top - thing.height / 3, :2]
    if len(upper) < _FEWEST_POINTS:
        return thing
    steps = np.linspace(-1, 1, 15) * (0.05 * thing.width + (thing.length - thing.width) / 2)
    centres = thing.position[:2] + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    radii = np.percentile(np.linalg.norm(centres[:, None] - upper, axis=-1), 2, axis=1)
    width = min(2 * (radii.max() + WALL), thing.width)
    if width < _LEAST_OPENING * thing.width:
        return thing
    position = np.append(centres[radii.argmax()], thing.position[2])
    return replace(thing, position=position, width=width, length=width, round=True)


@lru_cache(maxsize=256)
def neck_of(thing: SceneObject) -> SceneObject | None:
    """Return the top of a tall thing as a cylinder, if its points show that it is narrower there."""
    if thing.hollow or thing.points is None or thing.height < BOTTLE * thing.length:
        return None
    top = thing.points[thing.points[:, 2] > thing.top - _NECK, :2].astype(np.float32)
    if len(top) < _FEWEST_POINTS / 2:
        return None
    centre, radius = cv2.minEnclosingCircle(top)
    width = 2 * radius + _CELL  # Points keep a pixel from the mask's edge.
    if width > _NARROWER * thing.length:
        # From RGB the points are smeared along the rays, and only their spread across is true.
        centre, width = thing.position[:2].tolist(), min(cv2.minAreaRect(top)[1]) + _CELL
        if thing.flat_top or width > _SEEMS_NARROWER * thing.width:
            return None
    return replace(
        thing,
        position=np.array([*centre, thing.top - _NECK / 2]),
        length=width,
        width=width,
        height=_NECK,
        round=True,
        flat_top=True,
        points=None,
    )


def _is_shallow(thing: SceneObject) -> bool:
    return thing.height < 0.55 * thing.width


def floor_of(container: SceneObject) -> float:
    """Return the height in metres of a container's floor above its underside."""
    if container.points is None:
        return FLOOR
    across = np.linalg.norm(container.points[:, :2] - container.position[:2], axis=1)
    middle = container.points[across < 0.15 * container.width, 2] - container.underside
    if len(middle) < 5:
        return FLOOR
    return float(np.clip(np.median(middle), FLOOR, max(FLOOR, container.height / 3)))


def _plain(thing: SceneObject, counts: np.ndarray) -> np.ndarray:
    """Return (N, 3) points on top of a box, a cylinder or, if round with no flat top, a dome."""
    grid = np.stack(np.meshgrid(*(np.linspace(-1, 1, n) for n in counts)), -1).reshape(-1, 2)
    heights = np.full(len(grid), thing.height)
    if thing.round:
        radii = np.linalg.norm(grid, axis=1)
        grid /= radii.clip(min=1)[:, None]
        if not thing.flat_top:
            dome = min(thing.height, thing.width) / 2
            heights -= dome * (1 - np.sqrt(1 - radii.clip(max=1) ** 2))
    return np.column_stack([grid * thing.size[:2] / 2, heights])


def _irregular(thing: SceneObject, seen: np.ndarray) -> np.ndarray:
    """Return the (N, 3) top surface that the points show, or none if the box fits better."""
    if len(seen) < _FEWEST_POINTS or thing.round or thing.height > 0.9 * thing.length:
        return seen[:0]
    # The box also covers the side that is hidden, so the points are stretched to fill it.
    low, high = np.percentile(seen, [0.5, 99.5], axis=0)
    low[2], half = 0.0, thing.size / 2
    stretch = (thing.size / (high - low).clip(min=1e-4)).clip(max=_MOST_STRETCH)
    points = ((seen - (low + high) / 2) * stretch).clip(-half, half)
    points[:, 2] = (seen[:, 2] * stretch[2]).clip(0, thing.height)
    cell = max(_CELL, thing.length / (2 * _MOST_CELLS))
    cells = ((points[:, :2] + half[:2]) / cell).astype(int)
    heights = np.zeros(cells.max(0) + 1, np.float32)
    np.maximum.at(heights, tuple(cells.T), points[:, 2] + 1e-6)
    # The fewer the points for their area, the wider the gaps between them that are filled.
    gap = int(np.clip(np.sqrt(heights.size / len(points)), 1, 3))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * gap + 1,) * 2)
    closed = cv2.morphologyEx(np.pad(heights, gap + 1), cv2.MORPH_CLOSE, disc)
    closed = closed[gap + 1 : -gap - 1, gap + 1 : -gap - 1]
    if thing.flat_top and (closed > 0).mean() > _FULL:
        return seen[:0]
    filled = np.argwhere(closed > 0)
    across = ((filled + 0.5) * cell - half[:2]).clip(-half[:2], half[:2])
    return np.column_stack([across, closed[tuple(filled.T)]])


def _split(surface: np.ndarray) -> list[np.ndarray]:
    """Group (N, 3) points by the cell of a square horizontal grid that they lie in."""
    if not len(surface):
        return []
    side = max(_PIECE, np.sqrt(np.ptp(surface[:, :2], axis=0).prod()) / 5)
    squares = ((surface[:, :2] - surface[:, :2].min(0)) // side) @ [1, 1000]
    return [surface[squares == square] for square in np.unique(squares)]


def _container(thing: SceneObject, seen: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return a container's surface points, and the same surface split into convex pieces.

    The container is a floor, a sloping wall and any handle.
    """
    half = thing.size[:2] / 2
    foot = (0.66 if _is_shallow(thing) else 0.85) if thing.round else 0.88
    angles = np.linspace(0, 2 * np.pi, 8 * _SECTORS + 1)
    outline = np.column_stack([np.cos(angles), np.sin(angles)])
    order = 2 if thing.round else np.inf
    outline /= np.linalg.norm(outline, order, axis=1, keepdims=True)

    def ring(radii: np.ndarray, height: float) -> np.ndarray:
        return np.insert(outline * radii, 2, height, axis=1)

    inner = (half - WALL).clip(min=half / 2)
    rings = np.array(
        [ring(half, thing.height), ring(inner, thing.height), ring(foot * inner, floor_of(thing))]
    )
    walls = [rings[:, 8 * n : 8 * n + 9 : 4].reshape(-1, 3) for n in range(_SECTORS)]
    handle = seen[np.linalg.norm(seen[:, :2] / (half + WALL), order, axis=1) > 1]
    handle = handle[: len(handle) * (len(handle) >= _FEWEST_POINTS / 3)]
    return np.vstack([*rings, handle]), [*walls, rings[2, ::8], *_split(handle)]
