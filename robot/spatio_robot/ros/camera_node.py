"""Publishing a camera: the part that the simulator shares, and the webcam's node."""

from __future__ import annotations

import threading

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from spatio_robot.drivers.webcam import FROZEN
from spatio_robot.errors import SpatioError
from spatio_robot.geometry.camera import Camera
from spatio_robot.geometry.camera_file import load_camera
from spatio_robot.model.kinematics import TOOL_SITE
from spatio_robot.ros.camera_names import FIXED, WRIST, topic_of
from spatio_robot.ros.images import compress_image, encode_image, to_camera_info
from spatio_robot.ros.messages import header
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import ERROR, Diagnostics, info_topics, now
from spatio_robot.ros.transforms import StaticTransform

_FRAME = "camera_optical_frame"
WRIST_FRAME = f"{WRIST}_{_FRAME}"


def frame_parameters(node: Node) -> tuple[str, str]:
    """Declare and return the images' frame and the arm's base frame."""
    return (
        parameter(node, "camera_frame", _FRAME, "The images' frame."),
        parameter(node, "base_frame", "base_link", "The arm's base frame."),
    )


class CameraPublisher:
    def __init__(self, node: Node, frame: str, base: str, name: str = FIXED) -> None:
        self._frame, self._base = frame, base
        self._images = node.create_publisher(Image, topic_of(name, "image"), 1)
        topic = self._images.topic_name
        self._compressed = node.create_publisher(CompressedImage, f"{topic}/compressed", 1)
        self._infos = [
            node.create_publisher(CameraInfo, one, 1)
            for one in info_topics(node, topic, topic_of(name, "camera_info"))
        ]
        self._transform = StaticTransform(node)
        self._camera: Camera | None = None

    def publish(self, image: np.ndarray, camera: Camera | None, stamp: float) -> None:
        if camera and camera != self._camera:
            self._publish_pose(camera)
        self._camera = camera
        if camera:
            for publisher in self._infos:
                publisher.publish(to_camera_info(camera, header(stamp, self._frame)))
        for publisher, encode in ((self._images, encode_image), (self._compressed, compress_image)):
            if publisher.get_subscription_count():
                publisher.publish(encode(image, header(stamp, self._frame)))

    def _publish_pose(self, camera: Camera) -> None:
        if mount := camera.mount:
            # The tool frame is Spatio's own. A frame of that name in TF would be another.
            if mount.link != TOOL_SITE:
                self._transform.publish(mount.link_from_camera, mount.link, self._frame)
        elif camera.base_from_camera:
            self._transform.publish(camera.base_from_camera, self._base, self._frame)


class CameraNode(Node):
    """A webcam, or a video file played round and round. It reopens a device that goes away."""

    def __init__(self) -> None:
        super().__init__("camera")
        self._device = parameter(
            self, "webcam", "/dev/video0", "A webcam's path or index, or a video file."
        )
        self._rate = parameter(self, "rate", 10.0, "The most images to publish in a second.")
        calibration = parameter(
            self, "calibration", "", "A camera_info YAML. It also sets the image size."
        )
        self._camera = load_camera(calibration) if calibration else None
        frame, base = frame_parameters(self)
        if frame == _FRAME and self._camera and self._camera.mount:
            frame = WRIST_FRAME  # All namespaces share TF, where a fixed camera has the default.
        self._publisher = CameraPublisher(self, frame, base)
        self._problem = ""
        Diagnostics(
            self,
            lambda: ([(ERROR, self._problem)] if self._problem else [], {"device": self._device}),
        )
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stopping.is_set():
            capture = cv2.VideoCapture(
                int(self._device) if self._device.isdigit() else self._device
            )
            try:
                self._stream(capture)
            except SpatioError as error:
                self._problem = str(error)
                self._stopping.wait(1.0)
            finally:
                capture.release()

    def _stream(self, capture: cv2.VideoCapture) -> None:
        if self._camera:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._camera.width)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._camera.height)
        is_file, published = capture.get(cv2.CAP_PROP_FRAME_COUNT) > 0, None
        last: np.ndarray = np.empty(0)
        # A live camera is read at its full rate, or old frames would wait in its buffer.
        while not self._stopping.wait(1 / self._rate if is_file else 0) and capture.grab():
            stamp = now(self)
            if published is None or is_file or stamp - published >= 0.95 / self._rate:
                decoded, bgr = capture.retrieve()
                if not decoded:
                    break
                if self._camera:
                    self._camera.check_size(bgr)
                # A live sensor's noise never repeats. An old picture must not get a new stamp.
                if not is_file and published is not None and np.array_equal(bgr, last):
                    if stamp - published > FROZEN:
                        self._problem = "The camera is frozen: it keeps sending the same picture."
                    continue
                last = bgr
                self._publisher.publish(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), self._camera, stamp)
                published, self._problem = stamp, ""
        if published is None and not self._stopping.is_set():
            raise SpatioError(
                f"The camera {self._device} gives no images. Is it plugged in, and free?"
            )

    def destroy_node(self) -> None:
        self._stopping.set()
        self._thread.join(3.0)
        super().destroy_node()
