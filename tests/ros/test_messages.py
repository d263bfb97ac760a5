import array

import numpy as np
import pytest
from sensor_msgs.msg import Image
from spatio_robot import Camera, Pose, SpatioError
from spatio_robot.ros import images
from spatio_robot.ros.messages import read_request
from spatio_robot.ros.transforms import TransformTree, to_transform
from spatio_robot.utils import image_messages
from std_msgs.msg import Header, String

RGB = np.random.default_rng(0).integers(0, 256, (4, 6, 3), dtype=np.uint8)
ALPHA = np.full((4, 6, 1), 255, np.uint8)


def padded(pixels, encoding, **fields):
    rows = np.pad(
        np.frombuffer(pixels.tobytes(), np.uint8).reshape(len(pixels), -1),
        ((0, 0), (0, 5)),
        constant_values=77,
    )
    return Image(
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        step=rows.shape[1],
        data=array.array("B", rows.tobytes()),
        **fields,
    )


@pytest.mark.parametrize(
    ("encoding", "pixels", "expected"),
    [
        ("rgb8", RGB, RGB),
        ("bgr8", RGB[..., ::-1], RGB),
        ("rgba8", np.dstack([RGB, ALPHA]), RGB),
        ("bgra8", np.dstack([RGB[..., ::-1], ALPHA]), RGB),
        ("mono8", RGB[..., :1], RGB[..., :1].repeat(3, 2)),
    ],
)
def test_colour_encodings_with_padded_rows(encoding, pixels, expected):
    np.testing.assert_array_equal(image_messages.decode_colour(padded(pixels, encoding)), expected)


@pytest.mark.parametrize(
    ("encoding", "order"),
    [("yuyv", "yuyv"), ("yuv422_yuy2", "yuyv"), ("yuv422", "uyvy"), ("uyvy", "uyvy")],
)
def test_packed_yuv_red_is_red(encoding, order):
    red = {"y": 81, "u": 90, "v": 240}  # ITU-R BT.601
    pixels = np.tile(np.array([red[letter] for letter in order], np.uint8), 12).reshape(4, 6, 2)
    assert (
        np.abs(
            image_messages.decode_colour(padded(pixels, encoding)).astype(int) - [255, 0, 0]
        ).max()
        <= 2
    )


def test_depth_is_metres_with_nan_in_its_holes():
    millimetres = np.array([[0, 1500]], ">u2")
    np.testing.assert_allclose(
        image_messages.decode_depth(padded(millimetres, "16UC1", is_bigendian=1)),
        [[np.nan, 1.5]],
        rtol=1e-6,
    )
    metres = np.array([[np.inf, 0.25]], np.float32)
    np.testing.assert_array_equal(
        image_messages.decode_depth(images.encode_image(metres, Header())), [[np.nan, 0.25]]
    )


def test_a_calibration_survives_camera_info():
    camera = Camera(640, 480, 500.0, 510.0, 320.0, 240.0, (-0.1, 0.01, 0.0, 0.0, 0.0))
    assert image_messages.from_camera_info(images.to_camera_info(camera, Header())) == camera


def test_transforms_are_chained_up_one_branch_and_down_another():
    world_from_base, world_from_mount, mount_from_camera = (
        Pose.looking_at([index, 2, 3], [0, 0, 0], index) for index in range(3)
    )
    tree = TransformTree()
    tree.add(
        [
            to_transform(world_from_base, "world", "base_link", 0),
            to_transform(mount_from_camera, "/mount", "camera", 0),
        ]
    )
    assert tree.lookup("base_link", "camera") is None
    tree.add([to_transform(world_from_mount, "world", "mount", 0)])
    point = [0.1, 0.2, 0.3]
    in_world = world_from_mount.apply(mount_from_camera.apply(point))
    np.testing.assert_allclose(
        world_from_base.apply(tree.lookup("base_link", "camera").apply(point)), in_world
    )


@pytest.mark.parametrize(
    "text", ["{broken", '{"id": 1}', '{"text": "a", "format_version": 2}', "a" * 5000]
)
def test_a_malformed_request_is_refused(text):
    with pytest.raises(SpatioError):
        read_request(String(data=text), "x")
