"""The table as a camera sees it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from spatio_robot import Camera, Pose

MIN_DESCENT = 0.15  # of a ray, per unit of depth. A flatter one counts as this steep.
_FEWEST_POINTS = 50


@dataclass(frozen=True, eq=False)
class Plane:
    up: np.ndarray  # (3,) its unit normal, in the optical frame
    distance: float  # metres from the camera down to it

    @classmethod
    def of(cls, camera: Camera) -> Plane | None:
        """Return the calibrated table, or None if the camera's pose is unknown."""
        if (pose := camera.base_from_camera) is None:
            return None
        return cls(pose.rotation[2], max(float(pose.translation[2] - camera.table_height), 1e-3))

    def depth_along(self, rays: np.ndarray) -> np.ndarray:
        """Return the plane's depth in metres along (..., 3) rays with z = 1."""
        return self.distance / (-rays @ self.up).clip(min=MIN_DESCENT)

    def tilt_from(self, other: Plane) -> float:
        """Return the angle between the two planes, in radians."""
        return float(np.arccos(np.clip(self.up @ other.up, -1, 1)))

    def table_from_camera(self) -> Pose:
        """Return a frame on the table under the camera, with z up and x to the camera's right."""
        right = np.array([1.0, 0, 0]) - self.up[0] * self.up
        right /= max(np.linalg.norm(right), 1e-9)
        rotation = np.array([right, np.cross(self.up, right), self.up])
        return Pose(rotation, np.array([0, 0, self.distance]))


def fit_plane(rays: np.ndarray, depths: np.ndarray) -> Plane | None:
    """Fit a plane robustly to (N, 3) rays and their (N,) depths.

    Return None if too few are known.
    """
    known = np.isfinite(depths)
    if known.sum() < _FEWEST_POINTS:
        return None
    rays, inverse = rays[known], 1 / depths[known]
    close = np.ones(len(rays), bool)
    for _ in range(6):
        # A plane's inverse depth is linear in the ray.
        normal = np.linalg.lstsq(rays[close], inverse[close], rcond=None)[0]
        errors = np.abs(rays @ normal - inverse)
        close = errors <= np.quantile(errors, 0.6)
    return Plane(-normal / np.linalg.norm(normal), float(1 / np.linalg.norm(normal)))
