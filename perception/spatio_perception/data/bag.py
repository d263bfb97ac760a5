"""A ROS 2 bag as footage, read with no ROS."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from spatio_robot import Camera, SpatioError
from spatio_robot.utils.image_messages import (
    DEPTH_ENCODINGS,
    DEPTH_SKEW,
    decode_colour,
    decode_depth,
    from_camera_info,
    info_beside,
    is_rectified,
    skew,
)

from spatio_perception.data.footage import Choice, Footage, Shot, choose_stream, file_identity
from spatio_perception.io.images import read_image

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    try:
        # Bags from before Iron do not hold their messages' definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield reader
    except SpatioError:
        raise
    except Exception as error:  # its storage back ends share no base class
        raise SpatioError(f"{path} is not a whole, readable ROS 2 bag: {error}") from error


def _messages(path: Path, topic: str) -> Iterator[Any]:
    with _reading(path) as reader:
        for connection, _, raw in reader.messages(
            [c for c in reader.connections if c.topic == topic]
        ):
            yield reader.deserialize(raw, connection.msgtype)


def open_bag(path: Path, choice: Choice, camera: Camera | None = None) -> Footage:
    """Open a ROS 2 bag as footage.

    With no ``camera``, the calibration comes from the CameraInfo topic beside the pictures' topic,
    if there is one.
    """
    with _reading(path) as reader:
        topics = {
            name: (info.msgtype, info.msgcount)
            for name, info in reader.topics.items()
            if info.msgcount
        }
    firsts = {
        name: next(_messages(path, name)) for name, (kind, _) in topics.items() if kind in _IMAGES
    }
    depths = [
        name for name, first in firsts.items() if getattr(first, "encoding", "") in DEPTH_ENCODINGS
    ]
    colours = [
        name
        for name, first in firsts.items()
        if name not in depths and "Depth" not in getattr(first, "format", "")
    ]
    topic = choose_stream(choice.stream, colours, "--stream")
    depth_topic = choice.depth_stream and choose_stream(
        choice.depth_stream, depths, "--depth-stream"
    )
    info_topic = info_beside(topic)
    info = next(_messages(path, info_topic)) if info_topic in topics else None
    numbers = set(choice.numbers(topics[topic][1]))

    def shots() -> Iterator[Shot]:
        sensor = _messages(path, depth_topic) if depth_topic else iter(())
        depth, later = next(sensor, None), next(sensor, None)
        for number, message in enumerate(_messages(path, topic)):
            while later and abs(skew(later, message)) <= abs(skew(depth, message)):
                depth, later = later, next(sensor, None)
            if number in numbers:
                in_time = depth is not None and abs(skew(depth, message)) < DEPTH_SKEW
                yield Shot(
                    partial(_decode, message),
                    "",
                    number,
                    partial(decode_depth, depth) if in_time else None,
                )

    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    if camera is None and info is not None and info.k[0]:
        camera = from_camera_info(info, is_rectified(topic))
    elif camera is not None and is_rectified(topic) and not camera.is_ideal:
        raise SpatioError(
            f"{topic} is rectified already, and this calibration would undistort it again. Choose the "
            "raw topic, or give the rectified pictures' calibration."
        )
    return Footage(file_identity(files, whole=False), shots, len(numbers), topics[topic][1], camera)


def _decode(message: Any) -> np.ndarray:
    if hasattr(message, "encoding"):
        return decode_colour(message)
    return read_image(io.BytesIO(message.data), name="The compressed image")
