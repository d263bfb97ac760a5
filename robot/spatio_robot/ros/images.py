"""Images and calibrations, to and from ``sensor_msgs``, without cv_bridge."""

from __future__ import annotations

import array

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from spatio_robot.camera import Camera
from spatio_robot.camera_file import camera_from_info
from spatio_robot.errors import SpatioError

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
_DEPTH = {"32FC1": ("f4", 1.0), "16UC1": ("u2", 0.001), "mono16": ("u2", 0.001)}


def _rows(message: Image, pixel_bytes: int) -> np.ndarray:
    """(height, width * pixel_bytes) uint8, without the rows' padding."""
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


def decode_colour(message: Image) -> np.ndarray:
    """(H, W, 3) uint8 RGB."""
    if message.encoding not in _COLOUR:
        raise SpatioError(
            f"Unknown image encoding {message.encoding[:40]!r}. Use one of {', '.join(_COLOUR)}."
        )
    pixel_bytes, conversion = _COLOUR[message.encoding]
    if pixel_bytes == 2 and message.width % 2:
        raise SpatioError(f"A {message.encoding} image needs an even width, not {message.width}.")
    pixels = _rows(message, pixel_bytes).reshape(message.height, message.width, pixel_bytes)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_depth(message: Image) -> np.ndarray:
    """(H, W) float32 metres, NaN where invalid."""
    if message.encoding not in _DEPTH:
        raise SpatioError(f"Unknown depth encoding {message.encoding[:40]!r}. Use 32FC1 or 16UC1.")
    code, unit = _DEPTH[message.encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + code)
    depth = _rows(message, dtype.itemsize).view(dtype).astype(np.float32) * np.float32(unit)
    return np.where(np.isfinite(depth) & (depth > 0), depth, np.float32("nan"))


def as_bytes(values: np.ndarray) -> array.array[int]:
    """Any other type of value makes rclpy copy a message's data byte by byte."""
    return array.array("B", values.tobytes())


def encode_image(pixels: np.ndarray, header: Header) -> Image:
    """uint8 RGB as rgb8, and a two-dimensional map as 32FC1."""
    encoding = "rgb8" if pixels.ndim == 3 else "32FC1"
    pixels = pixels.astype("u1" if pixels.ndim == 3 else "<f4", copy=False)
    height, width = pixels.shape[:2]
    return Image(
        header=header,
        height=height,
        width=width,
        encoding=encoding,
        step=pixels[0].nbytes,
        data=as_bytes(pixels),
    )


def to_camera_info(camera: Camera, header: Header) -> CameraInfo:
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob" if len(camera.distortion) <= 5 else "rational_polynomial",
        d=[float(value) for value in camera.distortion or (0,) * 5],
        k=camera.matrix.ravel().tolist(),
        r=np.eye(3).ravel().tolist(),
        p=np.column_stack([camera.matrix, np.zeros(3)]).ravel().tolist(),
    )


def from_camera_info(message: CameraInfo) -> Camera:
    fields = {name: getattr(message, name) for name in ("width", "height", "distortion_model")}
    try:
        if max(message.binning_x, message.binning_y) > 1 or message.roi.width not in (
            0,
            message.width,
        ):
            raise SpatioError("binning and regions of interest are not supported.")
        return camera_from_info({**fields, "k": list(message.k), "d": list(message.d)})
    except SpatioError as error:
        raise SpatioError(f"CameraInfo: {error}") from error
