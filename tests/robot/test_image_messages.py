"""What camera drivers publish, with plain objects in place of the messages."""

import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from spatio_robot import SpatioError
from spatio_robot.utils import image_messages

K = [130.0, 0, 80, 0, 130, 60, 0, 0, 1]
P = [112.0, 0, 82, 0, 0, 113, 61, 0, 0, 0, 1, 0]


def info(p):
    plain = {"binning_x": 0, "binning_y": 0, "roi": SimpleNamespace(width=0)}
    lens = {"distortion_model": "plumb_bob", "d": [-0.3, 0.1, 0, 0, 0], "k": K, "p": p}
    return SimpleNamespace(width=160, height=120, **lens, **plain)


def test_rectified_images_go_with_p_and_no_distortion():
    raw, rectified = (image_messages.from_camera_info(info(P), one) for one in (False, True))
    assert (raw.fx, raw.distortion[0]) == (130, -0.3)
    assert (rectified.fx, rectified.fy, rectified.cx, rectified.is_ideal) == (112, 113, 82, True)
    assert image_messages.from_camera_info(info([0.0] * 12), True).fx == 130


@pytest.mark.parametrize(
    ("topic", "is_rectified"),
    [
        ("/cam/image_rect", True),
        ("/cam/image_rect_color/compressed", True),
        ("/camera/color/image_rect_raw", True),
        ("/zed/rgb/rect/image", True),
        ("/cam/image_raw", False),
        ("/rect_cam/image_raw", False),
        ("/rectory/image_corrected", False),
    ],
)
def test_a_topics_name_tells_whether_it_is_rectified(topic, is_rectified):
    assert image_messages.is_rectified(topic) == is_rectified


def stamped(*milliseconds):
    stamps = (
        SimpleNamespace(sec=100 + ms // 1000, nanosec=ms % 1000 * 10**6) for ms in milliseconds
    )
    return [SimpleNamespace(header=SimpleNamespace(stamp=stamp)) for stamp in stamps]


@pytest.mark.parametrize(
    ("images", "depths", "pair"),
    [
        ((966, 999, 1032), (966, 999), (1, 1)),  # the depth runs a frame behind
        ((966, 999), (966, 999, 1032, 1065), (1, 1)),  # or ahead
        ((966, 999), (976, 1009), (1, 1)),  # the sensors are not synchronised
        ((999,), (966,), None),  # its own may yet come
        ((999,), (500, 1500), None),
    ],
)
def test_depth_is_paired_with_its_picture_by_stamp(images, depths, pair):
    images, depths = stamped(*images), stamped(*depths)
    expected = pair and (images[pair[0]], depths[pair[1]])
    assert image_messages.newest_pair(images, depths) == expected


def test_compressed_depth_is_metres_with_nan_in_its_holes():
    def message(encoding, values, scale=0.0, offset=0.0):
        png = cv2.imencode(".png", np.array([values], np.uint16))[1].tobytes()
        data = struct.pack("<iff", 0, scale, offset) + png
        return SimpleNamespace(format=f"{encoding}; compressedDepth png", data=data)

    decode = image_messages.decode_compressed_depth
    np.testing.assert_allclose(decode(message("16UC1", [0, 1500])), [[np.nan, 1.5]], rtol=1e-6)
    # With a range of 10 m and a quantisation of 100, half a metre is stored as 10100 / 0.5 - 1009.
    inverse = message("32FC1", [0, 19191], 10100, -1009)
    np.testing.assert_allclose(decode(inverse), [[np.nan, 0.5]], rtol=1e-6)
    with pytest.raises(SpatioError, match="not a compressedDepth PNG"):
        decode(SimpleNamespace(format="16UC1; compressedDepth rvl", data=bytes(40)))
