"""The arm's outline in a picture, as its joints place it."""

from __future__ import annotations

import cv2
import numpy as np
from spatio_robot import Camera, Kinematics

_SUBPIXELS = 16
_SIDE, _SLACK = 160, 3  # pixels along a picture, and round the outline, when points are tested


def silhouette(
    hulls: list[np.ndarray], camera: Camera, border: int, nearest: float = 0.05
) -> np.ndarray:
    """Return the picture of (N, 3) hulls in the optical frame, with a border of so many pixels.

    Corners within ``nearest`` metres of the lens's plane are left out.
    """
    mask = np.zeros((camera.height + 2 * border, camera.width + 2 * border), np.float32)
    for hull in hulls:
        if len(in_front := hull[hull[:, 2] > nearest]) >= 3:
            pixels = ((camera.project(in_front) + border) * _SUBPIXELS).clip(-1e6, 1e6)
            cv2.fillConvexPoly(mask, cv2.convexHull(pixels.astype(np.int32)), 1.0, shift=4)
    return mask


class GripperOutline:
    """Where a camera on the arm sees its own gripper."""

    def __init__(self, kinematics: Kinematics, camera: Camera, joints: np.ndarray) -> None:
        self._camera = camera.resized(_SIDE, round(_SIDE * camera.height / camera.width))
        self._camera_from_base, hulls = camera.pose.inverse(), kinematics.hulls(joints)
        own = [
            self._camera_from_base.apply(hulls[n]) for n in np.flatnonzero(kinematics.gripper_geoms)
        ]
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _SLACK + 1,) * 2)
        self._mask = cv2.dilate(silhouette(own, self._camera, 0, 0.015), disc) > 0

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Return whether each of (N, 3) base-frame points appears in that outline."""
        pixels = self._camera.project(self._camera_from_base.apply(points)).round()
        u, v = pixels.clip(0, np.array(self._mask.shape[::-1]) - 1).astype(int).T
        return self._mask[v, u]
