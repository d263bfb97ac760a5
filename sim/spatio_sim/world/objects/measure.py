"""What an object's geometry says of it: its footprint, its top, and whether it is hollow."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from spatio_sim.world.objects.meshes import Mesh

_CELLS = 36
_SAMPLES = 16_000
# A hollow thing holds water this deep, over this much of its footprint and this many square metres.
_DEPTH, _SHARE, _AREA = 0.005, 0.25, 0.025**2
_LEVEL = 0.002


@dataclass(frozen=True, eq=False)
class Cavity:
    """The space in a container, in the container's frame, in metres."""

    rim: np.ndarray  # (N, 2) the convex outline of its opening
    floor: float  # the z of its bottom

    @property
    def centre(self) -> np.ndarray:
        return (self.rim.min(axis=0) + self.rim.max(axis=0)) / 2

    def contains(self, xy: np.ndarray) -> bool:
        edges = ConvexHull(self.rim).equations
        return bool((edges @ [*xy, 1] <= 0).all())


class HeightMap:
    """The top surface of a mesh, on a grid over its footprint."""

    def __init__(self, mesh: Mesh) -> None:
        points = np.concatenate(
            [mesh.vertices, mesh.sample(_SAMPLES), mesh.sample(_SAMPLES, from_above=True)]
        )
        self._low = points.min(axis=0)
        self._cell = np.ptp(points[:, :2], axis=0) / (_CELLS - 1e-6)
        cells = ((points - self._low)[:, :2] / self._cell).astype(int) + 1
        # The border stays empty, so that water can run off.
        self._heights = np.full((_CELLS + 2, _CELLS + 2), -1.0)
        np.maximum.at(self._heights, tuple(cells.T), points[:, 2] - self._low[2])
        self._covered = self._heights >= 0

    def cavity(self) -> Cavity | None:
        """Return the largest pool that water poured on it would form, or None if too small."""
        water = np.where(self._covered, self._heights.max(), -1.0)
        while True:
            drained = ndimage.grey_erosion(water, footprint=ndimage.generate_binary_structure(2, 1))
            drained = np.maximum(drained, self._heights)
            if np.array_equal(drained, water):
                break
            water = drained
        deep = water - self._heights >= _DEPTH
        pools, _ = ndimage.label(water > self._heights)
        if not deep.any():
            return None
        pool = pools == np.bincount(pools[deep]).argmax()
        cells = (pool & deep).sum()
        if cells < _SHARE * self._covered.sum() or cells * self._cell.prod() < _AREA:
            return None
        opening = self._low[:2] + (np.argwhere(ndimage.binary_dilation(pool)) - 0.5) * self._cell
        floor = self._low[2] + np.percentile(self._heights[pool], 10)
        return Cavity(opening[ConvexHull(opening).vertices], float(floor))

    def has_flat_top(self) -> bool:
        """Whether most of its top is at one level, near its highest point."""
        heights = self._heights[self._covered]
        level = np.median(heights)
        flat = np.mean(np.abs(heights - level) < min(_LEVEL, 0.04 * heights.max()))
        solid = self._covered.sum() > 0.7 * _CELLS**2
        return bool(solid and flat > 0.55 and heights.max() - level < 3 * _LEVEL)


def heading_of(points: np.ndarray) -> float:
    """Return the yaw of the long side of the narrowest box around (N, 3) points.

    The x or y axis is preferred if it is nearly as good, so a symmetric object keeps its own axes.
    """
    outline = points[ConvexHull(points[:, :2]).vertices, :2]
    edges = np.roll(outline, 1, axis=0) - outline
    yaws = np.array([0, np.pi / 2, *np.arctan2(edges[:, 1], edges[:, 0])])
    widths = np.ptp(outline @ np.array([-np.sin(yaws), np.cos(yaws)]), axis=0)
    own = widths[:2].argmin()
    return float(yaws[own if widths[own] < 1.03 * widths.min() else widths.argmin()])


def is_round(points: np.ndarray) -> bool:
    """Whether the footprint of (N, 3) points is close to a disc."""
    _, radius = cv2.minEnclosingCircle(1000 * points[:, :2].astype(np.float32))
    return bool(ConvexHull(1000 * points[:, :2]).volume > 0.86 * np.pi * radius**2)
