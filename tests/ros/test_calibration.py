"""Which lens and pose the perception node takes, when its sources disagree."""

from dataclasses import replace

import pytest
import rclpy
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo
from spatio_perception.ros.calibration import CameraCalibration
from spatio_robot import Camera, Pose, SpatioError
from spatio_robot.geometry.camera_file import save_camera
from spatio_robot.ros.images import to_camera_info
from std_msgs.msg import Header

POSE = Pose.looking_at([0.5, 0, 0.4], [0.2, 0, 0])
FITTED = Camera(640, 480, 530.0, 530.0, 320.0, 240.0, (-0.1, 0.0, 0.0, 0.0, 0.0), POSE)
# The sample that usb_cam's launch file publishes for any webcam.
SAMPLE = Camera(640, 480, 438.8, 437.3, 305.6, 243.7, (-0.36, 0.11, 0.0, 0.0, 0.0))


@pytest.fixture
def camera_from(stack, tmp_path):
    def camera_from(image, info, file=FITTED):
        """Returns the camera and its warnings, once the info has come on the topic beside the image."""
        save_camera(tmp_path / "file.yaml", file)
        overrides = [Parameter("calibration", value=str(tmp_path / "file.yaml"))]
        node = rclpy.create_node("eye", namespace=stack.namespace, parameter_overrides=overrides)
        try:
            calibration = CameraCalibration(node, f"{stack.namespace}/front/{image}")

            def attempt():
                stack.publisher("front/camera_info", CameraInfo).publish(info)
                rclpy.spin_once(node, timeout_sec=0.05)
                camera = calibration.camera(Header(frame_id="lens"), warnings := [])
                said = " ".join(text for _, text in warnings)
                return "No CameraInfo" not in said and (camera, said)

            return stack.wait_for(attempt, 20)
        finally:
            node.destroy_node()

    return camera_from


def test_the_file_that_the_pose_was_fitted_with_wins_over_a_drivers_sample(camera_from):
    camera, said = camera_from("image_raw", to_camera_info(SAMPLE, Header()))
    assert (camera.fx, camera.distortion[0], "disagree" in said) == (530, -0.1, True)
    assert (
        camera_from("image_raw", to_camera_info(SAMPLE, Header()), FITTED.resized(1280, 960))[0].fx
        == 530
    )
    with pytest.raises(SpatioError, match="different shapes"):
        camera_from("image_raw", to_camera_info(SAMPLE, Header()), FITTED.resized(1280, 720))


def test_camera_info_that_agrees_or_that_faces_no_pose_is_used(camera_from):
    assert camera_from("image_raw", to_camera_info(replace(FITTED, fx=530.4), Header()))[1] == ""
    half = to_camera_info(FITTED.resized(320, 240), Header())
    camera, said = camera_from("image_raw", half)
    assert (camera.width, camera.fx, said) == (320, 265, "")
    unposed = replace(FITTED, base_from_camera=None)
    assert camera_from("image_raw", to_camera_info(SAMPLE, Header()), unposed)[0].fx == 438.8


def test_a_rectified_topic_takes_p_unless_it_was_rectified_for_another_lens(camera_from):
    info = to_camera_info(FITTED, Header())
    info.p[0] = 500.0
    camera, said = camera_from("image_rect_color", info)
    assert (camera.fx, camera.is_ideal, said) == (500, True, "")
    with pytest.raises(SpatioError, match="rectified wrongly"):
        camera_from("image_rect_color", to_camera_info(SAMPLE, Header()))
