"""Reading ``sensor_msgs`` images and calibrations, from rclpy or from a bag, without cv_bridge."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from spatio_robot.errors import SpatioError
from spatio_robot.geometry.camera import Camera
from spatio_robot.geometry.camera_file import camera_from_info

# Bytes a pixel, and the conversion to RGB. Despite its name, ROS's "yuv422" is UYVY.
_COLOUR = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUYV),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUYV),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
}
# The type of a pixel, and metres per unit.
DEPTH_ENCODINGS = {"32FC1": ("f4", 1.0), "16UC1": ("u2", 0.001), "mono16": ("u2", 0.001)}
DEPTH_SKEW = 0.05  # the most seconds between a picture and a depth image of one moment
_SAME_STAMP = 0.002
_DEPTH_HEADER = struct.Struct("<iff")


def _rows(message: Any, pixel_bytes: int) -> np.ndarray:
    """Return an image's bytes as (height, width * pixel_bytes) uint8, without row padding."""
    width, height, step = message.width, message.height, message.step
    if not width or not height or step < width * pixel_bytes:
        raise SpatioError(
            f"The image's step of {step} bytes does not fit {width}x{height} {message.encoding}."
        )
    if len(message.data) < height * step:
        raise SpatioError(
            f"The image's buffer is short: {len(message.data)} bytes for {height} rows of {step}."
        )
    rows = np.frombuffer(message.data, np.uint8, height * step).reshape(height, step)
    return np.array(rows[:, : width * pixel_bytes])


def decode_colour(message: Any) -> np.ndarray:
    """Decode an image message to (H, W, 3) uint8 RGB."""
    if message.encoding not in _COLOUR:
        raise SpatioError(
            f"Unknown image encoding {message.encoding[:40]!r}. Use one of {', '.join(_COLOUR)}."
        )
    pixel_bytes, conversion = _COLOUR[message.encoding]
    if pixel_bytes == 2 and message.width % 2:
        raise SpatioError(f"A {message.encoding} image needs an even width, not {message.width}.")
    pixels = _rows(message, pixel_bytes).reshape(message.height, message.width, pixel_bytes)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_depth(message: Any) -> np.ndarray:
    """Decode a depth message to (H, W) float32 metres, with NaN where it is invalid."""
    if message.encoding not in DEPTH_ENCODINGS:
        raise SpatioError(f"Unknown depth encoding {message.encoding[:40]!r}. Use 32FC1 or 16UC1.")
    code, unit = DEPTH_ENCODINGS[message.encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + code)
    depth = _rows(message, dtype.itemsize).view(dtype).astype(np.float32) * np.float32(unit)
    return np.where(np.isfinite(depth) & (depth > 0), depth, np.float32("nan"))


def decode_compressed_depth(message: Any) -> np.ndarray:
    """Return (H, W) float32 metres, NaN where invalid, from image_transport's compressedDepth PNG."""
    encoding, data = message.format.partition(";")[0].strip(), bytes(message.data)
    png = np.frombuffer(data[_DEPTH_HEADER.size :], np.uint8)
    pixels = cv2.imdecode(png, cv2.IMREAD_UNCHANGED) if len(png) else None
    if encoding not in DEPTH_ENCODINGS or pixels is None or pixels.dtype != np.uint16:
        raise SpatioError(f"The depth in {message.format[:60]!r} is not a compressedDepth PNG.")
    values = np.where(pixels > 0, pixels, np.nan).astype(np.float32)
    if encoding != "32FC1":
        return values * np.float32(DEPTH_ENCODINGS[encoding][1])
    # Floats are stored as quantised inverse depth.
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    return np.float32(scale) / (values - np.float32(offset))


def skew(first: Any, second: Any) -> float:
    """Return the seconds by which the first message's stamp is later than the second's."""
    a, b = first.header.stamp, second.header.stamp
    return float(a.sec - b.sec + (a.nanosec - b.nanosec) / 1e9)


def newest_pair(images: Sequence[Any], depths: Sequence[Any]) -> tuple[Any, Any] | None:
    """Return the newest image that has a depth image of the same moment, and that depth image.

    An image that is newer than every depth image is passed over, as its own may be on its way.
    """
    for image in reversed(images):
        if any(skew(depth, image) > -_SAME_STAMP for depth in depths):
            gaps = [abs(skew(depth, image)) for depth in depths]
            if min(gaps) <= DEPTH_SKEW:
                return image, depths[gaps.index(min(gaps))]
    return None


def is_rectified(topic: str) -> bool:
    """Return whether an image topic is named as image_proc and the drivers name undistorted ones."""
    *folders, name = topic.removesuffix("/compressed").split("/")
    return bool({"rect", "rectified"} & {*folders[-1:], *name.split("_")})


def info_beside(topic: str) -> str:
    """Return the topic on which an image topic's CameraInfo is by convention."""
    return topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"


def from_camera_info(message: Any, rectified: bool = False) -> Camera:
    """Return the camera of the raw images, or of the ``rectified`` ones, which P describes."""
    fields = {name: getattr(message, name) for name in ("width", "height", "distortion_model")}
    try:
        if max(message.binning_x, message.binning_y) > 1 or message.roi.width not in (
            0,
            message.width,
        ):
            raise SpatioError("binning and regions of interest are not supported.")
        matrices = {name: list(getattr(message, name)) for name in "kdp"}
        return camera_from_info(fields | matrices, rectified)
    except SpatioError as error:
        raise SpatioError(f"CameraInfo: {error}") from error
