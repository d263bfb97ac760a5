"""The perception node's camera: the newest image, with its calibration and its depth."""

from __future__ import annotations

import io
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from spatio_robot import Camera, SpatioError
from spatio_robot.ros.messages import to_seconds, to_stamp
from spatio_robot.ros.parameters import Setting, parameter
from spatio_robot.ros.plumbing import ERROR, NEWEST, WARN, Problem, now
from spatio_robot.utils.image_messages import (
    DEPTH_SKEW,
    decode_colour,
    decode_compressed_depth,
    decode_depth,
    newest_pair,
)
from std_msgs.msg import Header

from spatio_perception.geometry.depth_sensor import check_registered
from spatio_perception.io.images import check_rgb, read_image
from spatio_perception.ros.calibration import CameraCalibration

_KEPT = 12  # messages of each stream, since either may run behind the other
_DEPTH_WAIT = 0.3  # seconds for which a picture waits for its depth

Message: TypeAlias = Image | CompressedImage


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
        self._timeout = Setting(
            node,
            "camera_timeout",
            2.0,
            "Seconds without an image after which the camera is silent.",
        )
        only_compressed = parameter(
            node, "compressed", False, "Read the compressed topics alone, as over a network."
        )
        self._images: deque[Message] = deque(maxlen=_KEPT)  # since the last that was used
        self._depths: deque[Message] = deque(maxlen=_KEPT)
        self._image: Message | None = None
        self._arrived_at = self._depth_arrived_at = -np.inf
        self._news, self.arrived = threading.Condition(), threading.Event()
        image, depth = map(node.resolve_topic_name, ("image", "depth_sensor"))
        self.calibration = CameraCalibration(node, image)
        # As with image_transport, a compressed topic follows a remapping of the plain one.
        self._topic = f"{image}/compressed" if only_compressed else image
        node.create_subscription(
            CompressedImage, f"{image}/compressed", self._on_compressed, NEWEST
        )
        if only_compressed:
            node.create_subscription(
                CompressedImage, f"{depth}/compressedDepth", self._on_depth, qos_profile_sensor_data
            )
        else:
            node.create_subscription(Image, "image", self._on_image, NEWEST)
            node.create_subscription(Image, "depth_sensor", self._on_depth, qos_profile_sensor_data)

    def _on_image(self, message: Message) -> None:
        if not to_seconds(message.header.stamp):
            message.header.stamp = to_stamp(now(self._node))
        with self._news:
            self._images.append(message)
            self._image, self._arrived_at = message, time.monotonic()
            self._news.notify()
        self.arrived.set()

    def _on_compressed(self, message: CompressedImage) -> None:
        # A camera often publishes both, and the plain image is the better one.
        if self.silence() or not isinstance(self._image, Image):
            self._on_image(message)

    def _on_depth(self, message: Message) -> None:
        with self._news:
            self._depths.append(message)
            self._depth_arrived_at = time.monotonic()
            self._news.notify()

    def silence(self) -> list[Problem]:
        if time.monotonic() - self._arrived_at < (timeout := self._timeout.value):
            return []
        return [(ERROR, f"The camera is silent: no image on {self._topic} for {timeout:g} s.")]

    def newest_image(self) -> Frame:
        return self._decoded(self._image)

    def _decoded(self, message: Message | None) -> Frame:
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
        has_depth = time.monotonic() - self._depth_arrived_at < self._timeout.value
        with self._news:
            pair = has_depth and self._news.wait_for(
                lambda: newest_pair(self._images, self._depths), _DEPTH_WAIT
            )
            image, depth = pair or (self._image, None)
            while self._images and self._images.popleft() is not image:
                pass
            self.arrived.clear()
        frame = self._decoded(image)
        frame.camera = self.calibration.camera(frame.header, frame.warnings)
        try:
            if depth is not None:
                decode = decode_depth if isinstance(depth, Image) else decode_compressed_depth
                frame.sensor_depth = check_registered(decode(depth), *frame.image.shape[1::-1])
            elif has_depth:
                raise SpatioError(f"Its stamps are over {DEPTH_SKEW:g} s from the pictures'.")
        except SpatioError as error:
            frame.warnings.append((WARN, f"The depth sensor is ignored. {error}"))
        return frame
