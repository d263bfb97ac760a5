"""One or two nodes at a time, with the probe standing in for the rest."""

import array
import time
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState, PointCloud2
from spatio_robot import SO101
from spatio_robot.geometry.camera_file import save_camera
from spatio_robot.ros import images
from spatio_robot.ros.messages import header, to_seconds, to_trajectory
from spatio_robot.ros.optional import spatio_services
from spatio_robot.utils import image_messages
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World
from std_msgs.msg import Header, String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray


@pytest.fixture(scope="module")
def table():
    layout = demo_episode(None, None, None, 0).layout
    with closing(World(layout)) as world:
        return layout, world.photograph(), world.render()[1]


class FakeCamera:
    """Publishes whichever of its messages are set, with a fresh stamp, ten times a second."""

    def __init__(self, stack):
        self.messages, self.stamps = {}, set()
        self._stack = stack
        stack.every(0.1, self._publish)

    def _publish(self):
        stamped = header(time.time(), "lens")
        self.stamps.add(to_seconds(stamped.stamp))
        for topic, message in dict(self.messages).items():
            message.header = stamped
            self._stack.publisher(topic, type(message)).publish(message)


def test_perception_names_each_fault_of_its_camera_and_survives(stack, table):
    layout, picture, _ = table
    camera, good = FakeCamera(stack), images.encode_image(picture, Header())
    stack.listen("heartbeat", Header)
    stack.start("perception", model="tabletop-0.2")
    assert stack.diagnostic("perception", "camera is silent").level == DiagnosticStatus.ERROR
    assert not stack.heard["heartbeat"]
    if spatio_services:
        blind = stack.call("find_objects", spatio_services.FindObjects)
        assert (blind.success, "camera is silent" in blind.message) == (False, True)

    camera.messages = {"image": good}
    assert stack.diagnostic("perception", "No CameraInfo").level == DiagnosticStatus.WARN
    bayer, short = images.encode_image(picture, Header()), images.encode_image(picture, Header())
    bayer.encoding, short.data = "bayer_rggb8", array.array("B", bytes(1000))
    small = images.to_camera_info(layout.camera.resized(320, 240), Header())
    for messages, words in (
        ({"image": bayer}, "Unknown image encoding 'bayer_rggb8'"),
        ({"image": short}, "buffer is short"),
        (
            {"image/compressed": CompressedImage(format="jpeg", data=array.array("B", b"junk"))},
            "not an image",
        ),
        ({"image": good, "camera_info": small}, "calibration is for 320x240"),
    ):
        camera.messages = messages
        assert stack.diagnostic("perception", words).level == DiagnosticStatus.ERROR

    camera.messages = {"image": good, "camera_info": images.to_camera_info(layout.camera, Header())}
    figures = {pair.key for pair in stack.diagnostic("perception", "camera's pose").values}
    assert figures == {"rate_hz", "latency_s", "frame_age_s"}
    stack.next("heartbeat")
    assert stack.interrupt() == {"perception": 0}


def test_perception_publishes_everything_from_a_remapped_distorted_compressed_camera(
    stack, table, tmp_path
):
    layout, picture, depth = table
    lens = replace(layout.camera, distortion=(-0.25, 0.0, 0.0, 0.0, 0.0))
    save_camera(tmp_path / "pose.yaml", lens)
    jpeg = cv2.imencode(".jpg", lens.distort(picture)[..., ::-1])[1]
    camera = FakeCamera(stack)
    camera.messages = {
        "front/image_raw/compressed": CompressedImage(format="jpeg", data=images.as_bytes(jpeg)),
        "front/camera_info": images.to_camera_info(lens, Header()),
    }
    kinds = {
        "depth": Image,
        "confidence": Image,
        "overlay": Image,
        "points": PointCloud2,
        "objects": PoseArray,
    }
    for topic, kind in {**kinds, "markers": MarkerArray, "scene": String, "answer": String}.items():
        stack.listen(topic, kind)
    stack.start(
        "perception",
        {"image": "front/image_raw"},
        calibration=str(tmp_path / "pose.yaml"),
        find="green ball",
        autostart=False,
    )
    stack.diagnostic("perception", "not active")
    assert not stack.heard["scene"]
    for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
        assert stack.call(
            "perception/change_state",
            ChangeState,
            ChangeState.Request(transition=Transition(id=step)),
        ).success

    for topic in kinds:
        stamped = stack.first(topic).header
        assert (stamped.frame_id, to_seconds(stamped.stamp) in camera.stamps) == ("lens", True)
    poses = stack.next("objects")
    scene = stack.first("scene", lambda scene: scene["stamp"] == to_seconds(poses.header.stamp))
    ball = poses.poses[[thing["label"] for thing in scene["objects"]].index("green ball")].position
    truth = layout.items[2].position
    assert np.linalg.norm(layout.camera.pose.apply([ball.x, ball.y, ball.z]) - truth) < 0.008
    assert np.linalg.norm(np.subtract(scene["matches"]["green ball"][0]["position"], truth)) < 0.008
    assert "green ball" in [marker.text for marker in stack.first("markers").markers]
    cloud = np.frombuffer(stack.first("points").data, "<f4").reshape(-1, 4)[:, :3]
    assert abs(np.median(layout.camera.pose.apply(cloud)[:, 2])) < 0.005

    def depth_error(message):
        return np.abs(image_messages.decode_depth(message) / lens.distort(depth) - 1).mean()

    unaided = depth_error(stack.first("depth"))
    camera.messages = {
        **camera.messages,
        "depth_sensor": images.encode_image(lens.distort(depth), Header()),
    }
    stack.next("depth", lambda message: depth_error(message) < unaided / 2)

    assert not stack.set_parameter("perception", "find", ",".join(["cube"] * 100)).successful
    assert stack.set_parameter("perception", "find", "the bowl, red cube").successful
    stack.next("scene", lambda scene: set(scene["matches"]) == {"the bowl", "red cube"})
    if spatio_services:
        find, ask = spatio_services.FindObjects, spatio_services.AskQuestion
        found = stack.call("find_objects", find, find.Request(phrase="the green ball"))
        assert (found.success, found.header.frame_id, len(found.objects)) == (True, "base_link", 1)
        centre = found.objects[0].pose.position
        assert np.linalg.norm(np.subtract([centre.x, centre.y, centre.z], truth)) < 0.008
        absent = stack.call("find_objects", find, find.Request(phrase="a banana"))
        assert (absent.success, absent.objects) == (True, [])
        refused = stack.call("ask_question", ask, ask.Request(question="a" * 5000))
        assert (refused.success, "characters" in refused.message) == (False, True)
        question = ask.Request(question="What is the table made of?")
        assert "wood" in stack.call("ask_question", ask, question).answer.lower()

    stack.wait_for(stack.publisher("question", String).get_subscription_count)
    stack.publisher("question", String).publish(
        String(data='{"id": 7, "text": "What is the table made of?"}')
    )
    answer = stack.first("answer")
    assert (answer["id"], "wood" in answer["answer"].lower()) == (7, True)


@pytest.mark.thorough
def test_perception_can_answer_by_measuring_through_its_calibration(stack, table, tmp_path):
    layout, picture, _ = table
    save_camera(tmp_path / "camera.yaml", layout.camera)
    FakeCamera(stack).messages = {"image": images.encode_image(picture, Header())}
    for topic in ("scene", "answer"):
        stack.listen(topic, String)
    stack.start(
        "perception",
        calibration=str(tmp_path / "camera.yaml"),
        answerer="scene",
        model="tabletop-0.2",
    )
    stack.first("scene")
    stack.wait_for(stack.publisher("question", String).get_subscription_count)
    stack.publisher("question", String).publish(String(data="How far is the ball from the bowl?"))
    truth = np.linalg.norm(np.subtract(layout.items[2].position, layout.items[4].position))
    assert float(stack.first("answer")["answer"].removesuffix(" cm")) == pytest.approx(
        100 * truth, abs=0.5
    )


def test_the_camera_node_plays_a_video_with_its_calibration(stack, table, tmp_path):
    layout, picture, _ = table
    video = cv2.VideoWriter(
        str(tmp_path / "table.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480)
    )
    video.write(picture[..., ::-1].copy())
    video.release()
    save_camera(tmp_path / "lens.yaml", layout.camera)
    stack.listen("image", Image)
    stack.listen("camera_info", CameraInfo)
    stack.start(
        "camera", webcam=str(tmp_path / "table.avi"), calibration=str(tmp_path / "lens.yaml")
    )
    assert (
        np.abs(image_messages.decode_colour(stack.first("image")).astype(int) - picture).mean() < 5
    )
    assert stack.first("camera_info").k[0] == layout.camera.fx
    (tmp_path / "table.avi").unlink()
    stack.diagnostic("camera", "gives no images")
    assert stack.interrupt() == {"camera": 0}


def test_the_simulator_guards_its_commands_holds_without_them_and_latches_a_stop(stack):
    stack.listen("joint_states", JointState)
    stack.listen("arm_status", String)
    stack.start("simulator")
    commands, target = stack.publisher("joint_trajectory", JointTrajectory), [None]
    stack.every(
        1 / 30,
        lambda: (
            target[0]
            and commands.publish(to_trajectory(SO101.joints, np.array(target[0]), 0, 0.03))
        ),
    )

    def pan():
        return stack.next("joint_states").position[0]

    for bad, words in (([45.0, 0, 0, 0, 0, 0], "outside its range"), ([np.nan] * 6, "not finite")):
        target[0] = bad
        stack.next("arm_status", lambda status, words=words: words in status["reason"])
        assert abs(pan()) < 0.01

    assert stack.call("estop").success
    target[0] = [1.9, *SO101.home[1:]]
    time.sleep(1)
    assert (abs(pan()) < 0.01, stack.next("arm_status")["state"]) == (True, "estop")
    target[0] = None
    stack.call("reset")
    commands.publish(to_trajectory(SO101.joints, np.array([1.9, *SO101.home[1:]]), 0, 0.03))
    stack.first("arm_status", lambda status: "Commands have stopped" in status["reason"])
    time.sleep(0.5)
    assert 0.05 < pan() < 1.3


def test_a_bad_parameter_ends_the_node_with_one_error(stack):
    stack.start("policy", max_scene_age="soon")
    assert stack.processes["policy"].wait(60) == 2
    assert "max_scene_age must be of type float" in stack.logs()
    assert "Traceback" not in stack.logs()
