"""The perception node's camera: the newest image, with its calibration and its depth."""

from __future__ import annotations

import io
import threading
import time
from collections import deque
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from spatio_robot import Camera, SpatioError, load_camera
from spatio_robot.ros.messages import to_seconds, to_stamp
from spatio_robot.ros.plumbing import ERROR, NEWEST, WARN, Problem, now, parameter
from spatio_robot.ros.transforms import TransformTree
from spatio_robot.utils.image_messages import decode_colour, decode_depth, from_camera_info
from std_msgs.msg import Header

from spatio_perception.geometry.depth_sensor import check_registered
from spatio_perception.io.images import check_rgb, read_image

_DEPTH_SKEW = 0.1  # seconds between a colour image and a depth image that still belong together


@dataclass
class Frame:
    header: Header
    image: np.ndarray
    camera: Camera | None = None
    sensor_depth: np.ndarray | None = None
    warnings: list[Problem] = field(default_factory=list)


class CameraInputs:
    """Callbacks only store messages. ``newest`` decodes one, on the thread that calls it."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.base_frame = parameter(node, "base_frame", "base_link", "The arm's base frame.")
        self._timeout = parameter(
            node,
            "camera_timeout",
            2.0,
            "Seconds without an image after which the camera is silent.",
        )
        self._calibration = parameter(
            node, "calibration", "", "A camera_info YAML, for what TF and camera_info do not give."
        )
        self._from_file: tuple[int, Camera] | None = None
        self._tree = TransformTree()
        self._tree.listen(node)
        self._image: Image | CompressedImage | None = None
        self._info: CameraInfo | None = None
        self._depths: deque[Image] = deque(maxlen=4)
        self._arrived_at = -np.inf
        self.arrived = threading.Event()
        self._topic = node.create_subscription(Image, "image", self._on_image, NEWEST).topic_name
        # As with image_transport, the compressed topic follows a remapping of the plain one.
        node.create_subscription(
            CompressedImage, f"{self._topic}/compressed", self._on_compressed, NEWEST
        )
        node.create_subscription(
            CameraInfo, "camera_info", lambda message: setattr(self, "_info", message), NEWEST
        )
        node.create_subscription(
            Image, "depth_sensor", lambda message: self._depths.append(message), NEWEST
        )

    def _on_image(self, message: Image | CompressedImage) -> None:
        if not to_seconds(message.header.stamp):
            message.header.stamp = to_stamp(now(self._node))
        self._image, self._arrived_at = message, time.monotonic()
        self.arrived.set()

    def _on_compressed(self, message: CompressedImage) -> None:
        # A camera often publishes both, and the plain image is the better one.
        if self.silence() or not isinstance(self._image, Image):
            self._on_image(message)

    def silence(self) -> list[Problem]:
        if time.monotonic() - self._arrived_at < self._timeout:
            return []
        return [
            (ERROR, f"The camera is silent: no image on {self._topic} for {self._timeout:g} s.")
        ]

    def newest_image(self) -> Frame:
        message = self._image
        if message is None or self.silence():
            raise SpatioError(self.silence()[0][1])
        if isinstance(message, CompressedImage):
            return Frame(
                message.header, read_image(io.BytesIO(message.data), name="The compressed image")
            )
        image = decode_colour(message)
        check_rgb(image)
        return Frame(message.header, image)

    def newest(self) -> Frame:
        """Raises ``SpatioError`` if it cannot be used. What is merely missing is a warning."""
        self.arrived.clear()
        frame = self.newest_image()
        frame.camera = self.camera_of(frame)
        stamp = to_seconds(frame.header.stamp)
        for depth in reversed(list(self._depths)):
            if abs(to_seconds(depth.header.stamp) - stamp) < _DEPTH_SKEW:
                try:
                    frame.sensor_depth = check_registered(
                        decode_depth(depth), *frame.image.shape[1::-1]
                    )
                except SpatioError as error:
                    frame.warnings.append((WARN, f"The depth sensor is ignored. {error}"))
                break
        return frame

    def camera_of(self, frame: Frame) -> Camera | None:
        stored, info = self._stored_camera(), self._info
        if info is not None and info.k[0] != 0:
            camera = from_camera_info(info)
        else:
            lack = "No CameraInfo on camera_info" if info is None else "CameraInfo is uncalibrated"
            instead = (
                "the calibration file's intrinsics stand in"
                if stored
                else "the predicted rays stand in"
            )
            frame.warnings.append((WARN, f"{lack}, so {instead}."))
            if stored is None:
                return None
            camera = stored
        pose = (
            self._tree.lookup(self.base_frame, frame.header.frame_id)
            if frame.header.frame_id
            else None
        )
        if frame.header.frame_id.lstrip("/") == self.base_frame:
            pose = None  # a mislabelled image: no camera sits at the base's origin
        pose = pose or (stored.base_from_camera if stored else None)
        if pose is None:
            frame.warnings.append(
                (
                    WARN,
                    f"Neither TF nor a calibration file gives the camera's pose in {self.base_frame}.",
                )
            )
        camera = replace(
            camera, base_from_camera=pose, table_height=stored.table_height if stored else 0.0
        )
        if pose is not None:
            camera.check_sees_table()
        return camera

    def _stored_camera(self) -> Camera | None:
        """Read again whenever it changes, as after a new calibration."""
        if not self._calibration:
            return None
        path = Path(self._calibration).expanduser()
        changed = path.stat().st_mtime_ns if path.exists() else 0
        if self._from_file is None or self._from_file[0] != changed:
            self._from_file = changed, load_camera(path)
        return self._from_file[1]
