"""Textured triangle meshes, made by lofting and sweeping. Lengths are in metres."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Surface:
    vertices: np.ndarray  # (N, 3)
    faces: np.ndarray  # (M, 3)
    uv: np.ndarray  # (N, 2)

    def moved(self, offset: ArrayLike = 0.0, rotation: np.ndarray | None = None) -> Surface:
        """Return the surface turned by a (3, 3) rotation, and then shifted."""
        turned = self.vertices if rotation is None else self.vertices @ rotation.T
        return replace(self, vertices=turned + np.asarray(offset))


def join(surfaces: Sequence[Surface]) -> Surface:
    starts = np.cumsum([0, *(len(surface.vertices) for surface in surfaces)])
    return Surface(
        np.concatenate([surface.vertices for surface in surfaces]),
        np.concatenate([one.faces + start for one, start in zip(surfaces, starts, strict=False)]),
        np.concatenate([surface.uv for surface in surfaces]),
    )


def _sheet(grid: np.ndarray, planar: bool = False, span: ArrayLike = (0, 1)) -> Surface:
    """Triangulate (rings, around, 3) points. A ``planar`` texture is laid on from above."""
    rings, around = grid.shape[:2]
    corner = (np.arange(rings - 1)[:, None] * around + np.arange(around - 1)).reshape(-1, 1)
    faces = (corner + np.array([0, 1, around + 1, 0, around + 1, around])).reshape(-1, 3)
    vertices, (low, high) = grid.reshape(-1, 3), np.asarray(span)
    if planar:
        uv = 0.5 + 0.5 * vertices[:, :2] / np.abs(vertices[:, :2]).max(0)
    else:
        along = np.linalg.norm(np.diff(grid[rings // 2], axis=0), axis=1).cumsum()
        across = np.append(0, 2 * along / along[-1])
        uv = np.stack(np.meshgrid(across, np.linspace(-low, -high, rings)), -1).reshape(-1, 2)
    return Surface(vertices, faces, uv)


def ellipse(length: float, width: float, segments: int = 24) -> np.ndarray:
    """Return a closed (N, 2) outline."""
    angles = np.linspace(0, 2 * np.pi, segments + 1)
    return np.column_stack([length * np.cos(angles), width * np.sin(angles)]) / 2


def rectangle(length: float, width: float, rounding: float) -> np.ndarray:
    """Return a closed (N, 2) outline, whose rounded corners take ``rounding`` of the short side."""
    radius = max(rounding * min(length, width) / 2, 2e-4)
    angles = (np.arange(4)[:, None] + [0, 0.03, 0.5, 0.97, 1]) * np.pi / 2
    centres = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * (
        np.array([length, width]) / 2 - radius
    )
    points = (centres[:, None] + radius * np.dstack([np.cos(angles), np.sin(angles)])).reshape(
        -1, 2
    )
    return np.vstack([points, points[:1]])


def loft(outline: np.ndarray, *strips: ArrayLike) -> Surface:
    """Stack scaled copies of an outline. Each strip is a smooth run of (scale, z) points.

    The strips go up the outside and then inwards, and meet at sharp edges.
    """
    profiles = [np.asarray(strip, float) for strip in strips]
    top = max(profile[:, 1].max() for profile in profiles)
    sheets = []
    for profile in profiles:
        flat = profile[:, :1, None].clip(min=0.01) * outline
        heights = np.broadcast_to(profile[:, 1, None, None], (*flat.shape[:2], 1))
        level = np.ptp(profile[:, 1]) < 0.3 * np.ptp(profile[:, 0]) * np.abs(outline).max()
        sheets.append(_sheet(np.dstack([flat, heights]), level, profile[[0, -1], 1] / top))
    return join(sheets)


def faceted(outline: np.ndarray, profile: Sequence[tuple[float, float]]) -> Surface:
    """Loft with a sharp edge at every point of the profile."""
    return loft(outline, *pairwise(profile))


def prism(outline: np.ndarray, height: float, taper: float = 1.0) -> Surface:
    return faceted(outline, [(0, 0), (1, 0), (taper, height), (0, height)])


def dome(outline: np.ndarray, height: float, fullness: float = 1.0, lean: float = 0.0) -> Surface:
    """Loft a ball. A ``fullness`` below 1 makes a cushion of it, and ``lean`` a pear."""
    angles = np.linspace(0, np.pi, 13)
    scale = np.sin(angles).clip(min=0) ** fullness * (1 + lean * np.cos(angles))
    return loft(outline, np.column_stack([scale, height * (1 - np.cos(angles)) / 2]))


def tube(path: np.ndarray, radii: ArrayLike, flatness: float = 1.0) -> Surface:
    """Sweep an ellipse along an (N, 3) path that lies about level, and close its ends."""
    tangents = np.gradient(path, axis=0)
    sideways = np.cross([0, 0, 1], tangents)
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    circle = ellipse(2, 2 * flatness, 10)
    offsets = circle[:, :1] * sideways[:, None] + circle[:, 1:] * np.array([0, 0, 1])
    sized = np.broadcast_to(radii, len(path))[:, None, None] * offsets
    capped = np.concatenate([0.02 * sized[:1], sized, 0.02 * sized[-1:]])
    return _sheet(np.vstack([path[:1], path, path[-1:]])[:, None] + capped)
