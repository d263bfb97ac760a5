"""Point clouds with Open3D: from depth, onto the calibrated table, and into files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from spatio_robot import Camera, SpatioError
from spatio_robot.utils.storage import atomic_path

INSTALL_COMMAND = "sudo apt-get install -y libegl1 libgl1 libx11-6 libudev1 libusb-1.0-0 libgomp1"
WORK_RADIUS = 0.6  # of the table round the arm's base
_PLANE_TOLERANCE = 0.006
_MIN_TABLE_POINTS = 50
_MAX_DEPTH = 100.0
_PLY_POINT_BYTES = 3 * 8 + 3


def import_open3d() -> Any:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise SpatioError(
            f"Open3D cannot load ({error}). Install its libraries: {INSTALL_COMMAND}"
        ) from error
    return open3d


def depth_to_cloud(depth: np.ndarray, camera: Camera) -> Any:
    """Return an optical-frame Open3D cloud, a point per pixel, from (h, w) depth in metres.

    The depth map may have any resolution.
    """
    o3d = import_open3d()
    small = camera.resized(depth.shape[1], depth.shape[0])
    intrinsics = o3d.camera.PinholeCameraIntrinsic(
        small.width, small.height, small.fx, small.fy, small.cx, small.cy
    )
    image = o3d.geometry.Image(np.ascontiguousarray(depth, dtype=np.float32))
    return o3d.geometry.PointCloud.create_from_depth_image(
        image, intrinsics, depth_scale=1.0, depth_trunc=_MAX_DEPTH, project_valid_depth_only=False
    )


def table_plane(rays: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Return the calibrated table's inverse depth along (..., 3) rays, and a mask.

    The mask marks the rays that meet the table near the arm.
    """
    pose = camera.pose
    # A plane's inverse depth is linear in the ray.
    inverse = rays @ pose.rotation[2] / (camera.table_height - pose.translation[2])
    reach = pose.apply(rays / inverse.clip(min=1e-6)[..., None])
    return inverse, (inverse > 0) & (np.linalg.norm(reach[..., :2], axis=-1) < WORK_RADIUS)


def heights_above_table(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """Return each pixel's metres above the calibrated table, from (h, w) depth at any size."""
    rays = camera.resized(depth.shape[1], depth.shape[0]).ray_grid()
    return camera.pose.apply(rays * depth[..., None])[..., 2] - camera.table_height


def align_to_table(depth: np.ndarray, camera: Camera) -> np.ndarray | None:
    """Correct the depth so that its table is the calibrated one. None if it shows no table.

    Each pixel is scaled by the ratio of the calibrated plane's depth to the fitted plane's along
    its ray, which mends scale and tilt together and keeps the relief.
    """
    pose = camera.pose
    rays = camera.resized(depth.shape[1], depth.shape[0]).ray_grid()
    calibrated, over_table = table_plane(rays, camera)
    if over_table.sum() < _MIN_TABLE_POINTS:
        return None
    cloud = depth_to_cloud(depth, camera).select_by_index(np.flatnonzero(over_table))
    import_open3d().utility.random.seed(0)
    # Without early stopping, the result does not depend on how Open3D's threads are scheduled.
    plane, inliers = cloud.segment_plane(_PLANE_TOLERANCE, 3, 100, probability=1.0)
    if len(inliers) < _MIN_TABLE_POINTS or abs(plane[:3] @ pose.rotation[2]) < np.cos(
        np.radians(35)
    ):
        return None
    fitted = rays @ plane[:3] / -plane[3]
    typical = np.median((fitted / calibrated.clip(min=1e-6))[over_table])
    # Towards the horizon the two planes' ratio runs away, so bound it.
    ratio = (fitted.clip(min=1e-6) / calibrated.clip(min=1e-6)).clip(0.75 * typical, 1.33 * typical)
    return (depth * ratio).astype(np.float32)


def write_ply(path: Path, depth: np.ndarray, image: np.ndarray, camera: Camera) -> None:
    """Write a coloured PLY cloud of at most 640 points a side.

    It is in the base frame if the camera's pose is known, and otherwise in the optical frame.
    """
    o3d = import_open3d()
    scale = min(1.0, 640 / max(depth.shape))
    size = max(1, round(depth.shape[1] * scale)), max(1, round(depth.shape[0] * scale))
    cloud = depth_to_cloud(cv2.resize(depth, size, interpolation=cv2.INTER_AREA), camera)
    cloud.colors = o3d.utility.Vector3dVector(
        cv2.resize(image, size, interpolation=cv2.INTER_AREA).reshape(-1, 3) / 255
    )
    if camera.base_from_camera is not None:
        cloud.points = o3d.utility.Vector3dVector(camera.pose.apply(np.asarray(cloud.points)))
    with atomic_path(path) as scratch:
        written = o3d.io.write_point_cloud(str(scratch), cloud.remove_non_finite_points())
        # Open3D reports success on a full disk too.
        body = scratch.read_bytes().partition(b"end_header\n")[2] if written else b""
        if len(body) < max(1, _PLY_POINT_BYTES * len(cloud.points)):
            raise SpatioError(f"Cannot write {path}. Check the folder and the free space.")
