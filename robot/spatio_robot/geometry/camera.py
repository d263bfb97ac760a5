"""The pinhole camera, in OpenCV's conventions: pixel (0, 0) is the centre of the top-left pixel."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from spatio_robot.errors import SpatioError
from spatio_robot.geometry.frames import Pose

_NEAR_BASE = 1.0  # metres


@dataclass(frozen=True)
class Mount:
    """Where a camera rides on the arm. ``link`` is a link's name, or "tool" for the tool frame."""

    link: str
    link_from_camera: Pose


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels and, where known, the optical frame's pose in the arm's base frame.

    ``distortion`` holds OpenCV's coefficients (k1, k2, p1, p2, k3, ...), or for a ``fisheye`` lens
    those of its equidistant model (k1 to k4). ``project`` and ``rays`` work in the ideal image that
    ``undistort`` returns. ``table_height`` is the z of the table's top in the base frame, in metres.
    A camera with a ``mount`` moves with the arm, and ``Kinematics.placed`` gives it its pose.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    base_from_camera: Pose | None = None
    table_height: float = 0.0
    fisheye: bool = False
    # Stored jobs know their camera by its repr, which must stay as it was.
    mount: Mount | None = field(default=None, repr=False)

    @classmethod
    def from_field_of_view(
        cls, width: int, height: int, horizontal: float, base_from_camera: Pose | None = None
    ) -> Camera:
        """Return an ideal camera with square pixels, given its horizontal view in radians."""
        focal = float(width / (2 * np.tan(horizontal / 2)))
        return cls(
            width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, (), base_from_camera
        )

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def coefficients(self) -> np.ndarray:
        """``distortion``, as OpenCV takes it."""
        return np.array(self.distortion or (0.0,) * (4 if self.fisheye else 5))

    @property
    def distortion_model(self) -> str:
        """The name that ROS has for its lens model."""
        if self.fisheye:
            return "equidistant"
        return "plumb_bob" if len(self.distortion) <= 5 else "rational_polynomial"

    @property
    def is_ideal(self) -> bool:
        return not (self.fisheye or any(self.distortion))

    @property
    def pose(self) -> Pose:
        """The camera's ``base_from_camera``. Raises ``SpatioError`` if that is unknown."""
        if self.base_from_camera is None and self.mount:
            raise SpatioError("The camera rides on the arm, so its pose is unknown without joints.")
        if self.base_from_camera is None:
            raise SpatioError(
                "The camera's pose is unknown: add base_from_camera to its calibration."
            )
        return self.base_from_camera

    def check_sees_table(self) -> None:
        """Refuse a pose that aims above the horizon, unless it still shows the table near the base."""
        shares = np.stack(np.meshgrid(*[np.linspace(0, 1, 17)] * 2), -1).reshape(-1, 2)
        rays = self.rays(shares * [self.width, self.height]) @ self.pose.rotation.T
        down, eye = rays[rays[:, 2] < 0], self.pose.translation
        spots = eye[:2] + down[:, :2] * (self.table_height - eye[2]) / down[:, 2:]
        if self.pose.rotation[2, 2] > 0 and not (np.linalg.norm(spots, axis=1) < _NEAR_BASE).any():
            raise SpatioError(
                "this camera looks away from the table. Check that its quaternion is in the order "
                "x, y, z, w, and that its frame is the optical one: x right, y down and z forward."
            )

    def project(self, points: ArrayLike) -> np.ndarray:
        """Project (..., 3) points in the optical frame to (..., 2) pixels [u, v]."""
        xyz = np.asarray(points)
        return xyz[..., :2] / xyz[..., 2:] * [self.fx, self.fy] + [self.cx, self.cy]

    def rays(self, pixels: ArrayLike) -> np.ndarray:
        """Return the (..., 3) optical-frame rays of (..., 2) pixels.

        Each has z = 1, so a ray times its depth is the point.
        """
        xy = (np.asarray(pixels) - [self.cx, self.cy]) / [self.fx, self.fy]
        return np.concatenate([xy, np.ones_like(xy[..., :1])], axis=-1)

    def ray_grid(self) -> np.ndarray:
        """The (height, width, 3) rays of all pixels."""
        rays = np.ones((self.height, self.width, 3))
        rays[..., 0] = (np.arange(self.width) - self.cx) / self.fx
        rays[..., 1] = (np.arange(self.height)[:, None] - self.cy) / self.fy
        return rays

    def _pixel_grid(self) -> np.ndarray:
        columns, rows = (np.arange(count, dtype=np.float32) for count in (self.width, self.height))
        return np.stack(np.meshgrid(columns, rows), axis=-1)

    def contains(self, pixels: ArrayLike) -> np.ndarray:
        """Whether each of (..., 2) pixels lies in the image."""
        uv = np.asarray(pixels)
        return np.all((uv >= 0) & (uv <= [self.width - 1, self.height - 1]), axis=-1)

    def resized(self, width: int, height: int) -> Camera:
        """Return the camera for the same picture stretched to another size."""
        x, y = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * x,
            fy=self.fy * y,
            cx=(self.cx + 0.5) * x - 0.5,
            cy=(self.cy + 0.5) * y - 0.5,
        )

    def check_size(self, image: np.ndarray) -> None:
        height, width = image.shape[:2]
        if (width, height) != (self.width, self.height):
            raise SpatioError(
                f"The calibration is for {self.width}x{self.height} images, but this image is "
                f"{width}x{height}. Capture at the calibrated size, or calibrate at this one."
            )

    def undistort(self, image: np.ndarray) -> np.ndarray:
        """Return the image that an ideal lens with the same intrinsics would have taken."""
        if self.is_ideal:
            return image
        size = (self.width, self.height)
        make_maps = (cv2.fisheye if self.fisheye else cv2).initUndistortRectifyMap
        x, y = make_maps(self.matrix, self.coefficients, np.eye(3), self.matrix, size, cv2.CV_32FC1)
        return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def distort(self, ideal: np.ndarray) -> np.ndarray:
        """Warp an undistorted image or map so that it aligns with the raw picture."""
        if self.is_ideal:
            return ideal
        x, y = self.undistort_pixels(self._pixel_grid()).transpose(2, 0, 1).copy()
        return cv2.remap(ideal, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def undistort_pixels(self, taken: np.ndarray) -> np.ndarray:
        """Return where (..., 2) pixels of the raw picture lie in the undistorted image."""
        undistort = (cv2.fisheye if self.fisheye else cv2).undistortPoints
        return undistort(
            np.ascontiguousarray(taken).reshape(-1, 1, 2),
            self.matrix,
            self.coefficients,
            P=self.matrix,
        ).reshape(taken.shape)

    def distort_pixel(self, ideal: ArrayLike) -> np.ndarray:
        """Return where a pixel [u, v] of the undistorted image lies in the raw picture."""
        project = (cv2.fisheye if self.fisheye else cv2).projectPoints
        return project(
            self.rays(ideal)[None, None], np.zeros(3), np.zeros(3), self.matrix, self.coefficients
        )[0].ravel()
