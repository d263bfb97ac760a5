"""Images and calibrations as ``sensor_msgs``, without cv_bridge."""

from __future__ import annotations

import array

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from spatio_robot.geometry.camera import Camera

_JPEG_QUALITY = 95


def as_bytes(values: np.ndarray) -> array.array[int]:
    """Return an array's bytes in the one type that rclpy does not copy byte by byte."""
    return array.array("B", values.tobytes())


def encode_image(pixels: np.ndarray, header: Header) -> Image:
    """Return an image message: rgb8 for uint8 RGB, or 32FC1 for a two-dimensional map."""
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


def compress_image(rgb: np.ndarray, header: Header) -> CompressedImage:
    """Return uint8 RGB as a JPEG, labelled as image_transport labels it."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    return CompressedImage(header=header, format="rgb8; jpeg compressed bgr8", data=as_bytes(jpeg))


def to_camera_info(camera: Camera, header: Header) -> CameraInfo:
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model=camera.distortion_model,
        d=camera.coefficients.astype(float).tolist(),
        k=camera.matrix.ravel().tolist(),
        r=np.eye(3).ravel().tolist(),
        p=np.column_stack([camera.matrix, np.zeros(3)]).ravel().tolist(),
    )
