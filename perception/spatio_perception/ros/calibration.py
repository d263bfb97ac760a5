"""A ROS camera's lens and pose, from ``CameraInfo``, its placement and a calibration file."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from spatio_robot import Camera, Pose, SpatioError, load_camera
from spatio_robot.ros.messages import to_seconds
from spatio_robot.ros.parameters import Setting, parameter
from spatio_robot.ros.plumbing import NEWEST, WARN, Problem, info_topics
from spatio_robot.utils.image_messages import from_camera_info, is_rectified
from std_msgs.msg import Header

from spatio_perception.ros.placement import CameraPlacement

_SAME_LENS = 0.003  # radians between two lenses' rays through one pixel: 1.5 mm at half a metre
_SAME_POSE = 1e-3  # metres, and radians


class CameraCalibration:
    def __init__(self, node: Node, image_topic: str) -> None:
        self._placement = CameraPlacement(node)
        self.base_frame = self._placement.base_frame
        kind = parameter(
            node, "image_kind", "auto", "raw, rectified, or auto to go by the topic's name."
        )
        if kind not in ("auto", "raw", "rectified"):
            raise SpatioError(f"image_kind must be auto, raw or rectified, not {kind!r}.")
        self._is_rectified = is_rectified(image_topic) if kind == "auto" else kind == "rectified"
        self._file = Setting(
            node, "calibration", "", "A camera_info YAML, for what TF and camera_info do not give."
        )
        self._loaded: tuple[tuple[Path, int], Camera, Camera] | None = None
        self._infos: dict[str, CameraInfo | None] = dict.fromkeys(info_topics(node, image_topic))
        for topic in self._infos:
            node.create_subscription(
                CameraInfo,
                topic,
                lambda info, topic=topic: self._infos.update({topic: info}),
                NEWEST,
            )

    def camera(self, picture: Header, warnings: list[Problem]) -> Camera | None:
        """Return the camera as it was for the picture with this header, and add to ``warnings``."""
        raw, stored = self._stored()
        pose, mount = self._placement.locate(picture.frame_id, to_seconds(picture.stamp), stored)
        fitted = stored and (pose if stored.mount else stored.base_from_camera)
        info = next(filter(None, self._infos.values()), None)
        if info is None or info.k[0] == 0:
            topic = next(iter(self._infos))
            lack = f"No CameraInfo on {topic}" if info is None else "CameraInfo is uncalibrated"
            instead = "the calibration file's intrinsics" if stored else "the predicted rays"
            warnings.append((WARN, f"{lack}, so {instead} stand in."))
            if stored is None:
                return None
            camera = stored
        elif raw and fitted and pose and _is_same_pose(pose, fitted):
            camera = self._reconciled(info, raw, warnings)
        else:
            camera = from_camera_info(info, self._is_rectified)
        if pose is None:
            where = f"the camera's pose in {self.base_frame}"
            warnings.append((WARN, f"Neither TF nor a calibration file gives {where}."))
        height = stored.table_height if stored else 0.0
        camera = replace(camera, base_from_camera=pose, table_height=height, mount=mount)
        # An arm may well turn its camera away from the table.
        if pose is not None and mount is None:
            camera.check_sees_table()
        return camera

    def _reconciled(self, info: CameraInfo, file: Camera, warnings: list[Problem]) -> Camera:
        """A pose holds only with the lens that it was fitted with, so the file wins a dispute."""
        has_same_size = (info.width, info.height) == (file.width, file.height)
        try:
            told = from_camera_info(info, self._is_rectified)
            apart = min(_angle_between(one, file) for one in (told, from_camera_info(info)))
        except SpatioError as error:
            if self._is_rectified or not has_same_size:
                raise
            warnings.append((WARN, f"{error} The calibration file's lens is used."))
            return file
        if apart <= _SAME_LENS:
            return told
        dispute = f"CameraInfo and the calibration file disagree by {np.degrees(apart):.1f} degrees"
        if abs(info.width * file.height / (info.height * file.width) - 1) > 0.01:
            raise SpatioError(
                f"{dispute}, and are for pictures of different shapes. Calibrate again."
            )
        if self._is_rectified and not file.is_ideal:
            raise SpatioError(
                f"{dispute}, so these images were rectified wrongly. Use the raw topic."
            )
        warnings.append((WARN, f"{dispute}. The pose was fitted with the file, so that is used."))
        return file.resized(info.width, info.height)

    def _stored(self) -> tuple[Camera, Camera] | tuple[None, None]:
        """Return the file's camera, and that of this topic's images. It is read again when it changes."""
        if not (name := self._file.value):
            return None, None
        path = Path(name).expanduser()
        version = path, path.stat().st_mtime_ns if path.exists() else 0
        if self._loaded is None or self._loaded[0] != version:
            self._loaded = version, load_camera(path), load_camera(path, self._is_rectified)
        return self._loaded[1:]


def _is_same_pose(first: Pose, second: Pose) -> bool:
    between = first.inverse() @ second
    return bool(
        max(np.abs(between.translation).max(), np.abs(between.rotation - np.eye(3)).max())
        < _SAME_POSE
    )


def _angle_between(first: Camera, second: Camera) -> float:
    """Return the most radians between two lenses' rays through a pixel, away from the edges."""
    second = second.resized(first.width, first.height)
    shares = np.stack(np.meshgrid(*[np.linspace(0.15, 0.85, 5)] * 2), -1)
    pixels = shares * [first.width, first.height]
    rays = [one.rays(one.undistort_pixels(pixels)) for one in (first, second)]
    one, other = (ray / np.linalg.norm(ray, axis=-1, keepdims=True) for ray in rays)
    return float(np.arccos((one * other).sum(-1).clip(-1, 1)).max())
