"""Triangle meshes, and the few ways of making them that the everyday objects need."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles whose corners run anticlockwise when they are seen from outside."""

    vertices: np.ndarray  # (N, 3)
    faces: np.ndarray  # (F, 3) indices of vertices
    uv: np.ndarray | None = None  # (F, 3, 2) for each corner, from the texture's top left

    def moved(self, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Mesh:
        return replace(self, vertices=self.vertices + np.array([x, y, z]))

    def scaled(self, factors: ArrayLike) -> Mesh:
        return replace(self, vertices=self.vertices * np.asarray(factors))

    def rotated(self, matrix: np.ndarray) -> Mesh:
        return replace(self, vertices=self.vertices @ matrix.T)

    def turned(self, axis: str, degrees: float) -> Mesh:
        return self.rotated(Rotation.from_euler(axis, degrees, degrees=True).as_matrix())

    def sample(self, count: int, from_above: bool = False) -> np.ndarray:
        """Return (count, 3) points, even over the surface or over its shadow on the table."""
        rng, corners = np.random.default_rng(0), self.vertices[self.faces]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        areas = (np.abs(normals[:, 2]) if from_above else np.linalg.norm(normals, axis=1)) + 1e-18
        chosen = np.repeat(corners, rng.multinomial(count, areas / areas.sum()), axis=0)
        return np.einsum("nc,ncd->nd", rng.dirichlet(np.ones(3), count), chosen)


def join(meshes: Sequence[Mesh]) -> Mesh:
    """Merge meshes into one, which has no texture coordinates."""
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
    )


def smooth(rows: ArrayLike, count: int = 28) -> np.ndarray:
    """Return ``count`` rows of a smooth curve through the given rows, which never overshoots."""
    table = np.asarray(rows, float)
    return PchipInterpolator(np.linspace(0, 1, len(table)), table)(np.linspace(0, 1, count))


def loft(rings: np.ndarray, along: np.ndarray | None = None) -> Mesh:
    """Skin (R, S, 3) anticlockwise rings, and close both ends.

    A texture's width goes round the rings. ``along`` is each ring's place down the texture.
    """
    along = np.linspace(0, 1, len(rings)) if along is None else along
    along = np.pad(along, 1, mode="edge").clip(0.01, 0.99)
    ends = np.broadcast_to(rings[[0, -1]].mean(axis=1, keepdims=True), rings[:2].shape)
    rings = np.concatenate([ends[:1], rings, ends[1:]])
    count, sides, _ = rings.shape
    ring, side = np.mgrid[: count - 1, :sides].reshape(2, -1, 1)
    ring = (ring + np.array([0, 0, 1, 0, 1, 1])).reshape(-1, 3)
    side = (side + np.array([0, 1, 1, 0, 1, 0])).reshape(-1, 3)
    uv = np.stack([side / sides, along[ring]], axis=-1)
    return Mesh(rings.reshape(-1, 3), ring * sides + side % sides, uv)


def lathe(profile: ArrayLike, sides: int = 32) -> Mesh:
    """Revolve (radius, z) points about the z axis. A texture wraps around like a label."""
    radius, z = np.asarray(profile, float).T[:, :, None]
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    rings = np.broadcast_arrays(radius * np.cos(angles), radius * np.sin(angles), z)
    return loft(np.stack(rings, axis=-1), (z.max() - z[:, 0]) / np.ptp(z))


def rod(profile: ArrayLike, sides: int = 20) -> Mesh:
    """Revolve (radius, x) points about the x axis."""
    return lathe(profile, sides).turned("y", 90)


def ellipsoid(radii: ArrayLike, sides: int = 24) -> Mesh:
    angles = np.linspace(0.05, np.pi - 0.05, sides // 2 + 2)
    return lathe(np.column_stack([np.sin(angles), -np.cos(angles)]), sides).scaled(radii)


def sweep(sections: ArrayLike, sides: int = 12) -> Mesh:
    """Make a roughly level tube from rows of x, y, z, half width and half height."""
    table = np.asarray(sections, float)
    across = np.cross([0, 0, 1], ahead := np.gradient(table[:, :3], axis=0))
    up = np.cross(ahead, across)
    across *= table[:, 3:4] / np.linalg.norm(across, axis=1, keepdims=True)
    up *= table[:, 4:5] / np.linalg.norm(up, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
    return loft(
        table[:, None, :3] + np.cos(angles) * across[:, None] + np.sin(angles) * up[:, None]
    )


def hoop(x_radius: float, y_radius: float, thickness: float, degrees: float = 360) -> Mesh:
    """Make a level ring, or that many degrees of one, centred on the x axis."""
    angles = np.radians(np.linspace(-degrees / 2, degrees / 2, 25))
    path = [(x_radius * np.cos(a), y_radius * np.sin(a), 0) for a in angles]
    return sweep(np.column_stack([path, np.full((len(path), 2), thickness / 2)]))


def rounded_rectangle(length: float, width: float, radius: float, z: float) -> np.ndarray:
    """Return the (20, 3) points of a level ring."""
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, 5)).ravel() * np.pi / 2
    corners = np.repeat([(1, 1), (-1, 1), (-1, -1), (1, -1)], 5, axis=0)
    xy = corners * (np.array([length, width]) / 2 - radius)
    xy += radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.column_stack([xy, np.full(len(xy), z)])


def rounded_box(length: float, width: float, height: float, radius: float) -> Mesh:
    """Make a box that stands on z = 0. A texture is laid on it from above."""
    angles = np.linspace(0, np.pi / 2, 4)
    lower = [(radius * 0.99 * (1 - np.sin(a)), radius * (1 - np.cos(a))) for a in angles]
    steps = [*lower, *((inset, height - z) for inset, z in reversed(lower))]
    rings = [rounded_rectangle(length - 2 * d, width - 2 * d, radius - d, z) for d, z in steps]
    box = loft(np.array(rings))
    return replace(box, uv=0.5 + box.vertices[box.faces, :2] * [0.99 / length, -0.99 / width])
