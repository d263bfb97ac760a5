"""Several cameras, and one on the arm, from the simulator to the policy."""

import time
from contextlib import closing

import numpy as np
import pytest
import rclpy
from oracle import OBJECTS, PLACE, Oracle
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, Image, JointState
from spatio_policies.ros.topic_cameras import TopicCameras
from spatio_robot import SO101, SpatioError, load_camera
from spatio_robot.geometry.camera_file import save_camera
from spatio_robot.ros.images import encode_image
from spatio_robot.ros.messages import header
from spatio_robot.utils.image_messages import decode_colour
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World
from spatio_sim.world.wrist import wrist_camera
from std_msgs.msg import Header, String
from trajectory_msgs.msg import JointTrajectory


def start_with_oracles(stack, cameras, *names):
    stack.listen("joint_states", JointState)
    file = str(stack.folder / "wrist.yaml")
    stack.start(
        "simulator", cameras=cameras, objects=OBJECTS, camera_rate=2.0, wrist_calibration=file
    )
    stack.start("policy", cameras=cameras)
    return [Oracle(stack, "so101", name) for name in names]


def test_the_arm_does_not_move_on_a_camera_that_is_silent_or_has_no_mount(stack):
    for topic, kind in (("wrist/image", Image), ("wrist/camera_info", CameraInfo)):
        stack.listen(topic, kind)
    stack.listen("camera_info", CameraInfo)
    fixed, wrist = start_with_oracles(stack, "both", "fixed", "wrist")

    picture, camera = stack.first("wrist/image"), load_camera(stack.folder / "wrist.yaml")
    with closing(World(demo_episode(None, None, OBJECTS, 0).layout)) as world:
        assert np.abs(decode_colour(picture).astype(int) - world.photograph(camera)).mean() < 5
        for topic, lens in (("wrist/camera_info", camera), ("camera_info", world.layout.camera)):
            stack.first(topic)
            assert {info.k[0] for info in list(stack.heard[topic])} == {lens.fx}

    stack.listen("joint_trajectory", JointTrajectory)
    for topic in ("scene", "wrist/scene"):
        stack.listen(topic, String)
    posed, fixed.camera = fixed.camera, None
    stack.first("scene", lambda scene: not scene["camera"])
    assert "camera 'fixed' is unknown" in stack.outcome(stack.instruct(PLACE))["detail"]

    fixed.camera = wrist.camera = posed
    stack.next("scene", lambda scene: scene["camera"])
    stack.first("wrist/scene", lambda scene: not scene["camera"]["mount"])
    outcome = stack.outcome(stack.instruct(PLACE))
    assert (outcome["outcome"], "not known to be on the arm" in outcome["detail"]) == (
        "impossible",
        True,
    )

    wrist.is_blind = True
    assert stack.set_parameter("policy", "give_up_after", 0.5).successful
    assert stack.travel(0.6) < 0.005
    outcome = stack.outcome(stack.instruct(PLACE))
    assert outcome["outcome"] == "timeout"
    assert "Camera 'wrist': Perception's heartbeat has stopped" in outcome["detail"]
    assert not stack.heard["joint_trajectory"]


@pytest.mark.parametrize("cameras", ["", "both,wrist", "a/b", ",".join("abcdefghijklmnopq")])
def test_a_bad_list_of_cameras_is_refused(stack, cameras):
    node = rclpy.create_node("eyes", parameter_overrides=[Parameter("cameras", value=cameras)])
    with pytest.raises(SpatioError, match=r"^cameras "):
        TopicCameras(node)
    node.destroy_node()


@pytest.mark.thorough
def test_a_wrist_camera_alone_places_and_the_arm_holds_while_it_is_silent(stack):
    (wrist,) = start_with_oracles(stack, "wrist", "wrist")
    request = stack.instruct(PLACE)
    stack.status(request, "running", words="carrying")
    wrist.is_blind = True
    stack.status(request, "holding", words="Camera 'wrist': Perception's heartbeat has stopped")
    assert stack.travel(1) < 0.005
    wrist.is_blind = False
    assert (stack.outcome(request)["state"], wrist.is_placed) == ("succeeded", True), stack.logs()
    assert not stack.node.count_publishers(f"{stack.namespace}/image")


@pytest.mark.thorough
def test_perception_keeps_its_heartbeat_in_motion_and_loses_it_without_joints(stack):
    camera, arm = wrist_camera(SO101), {"speed": 0.3, "is_heard": True}
    save_camera(stack.folder / "wrist.yaml", camera)
    with closing(World(demo_episode(None, None, OBJECTS, 0).layout)) as world:
        picture = encode_image(world.photograph(camera), Header())
        position = world.joints

    def publish():
        picture.header = header(stamp := time.time(), "lens")
        stack.publisher("image", Image).publish(picture)
        turned = [*position[:4], arm["speed"] * (stamp % 60), position[5]]
        if arm["is_heard"]:
            state = JointState(header=picture.header, name=SO101.joints, position=turned)
            stack.publisher("joint_states", JointState).publish(state)

    stack.every(0.1, publish)
    stack.listen("scene", String)
    stack.listen("heartbeat", Header)
    stack.start("perception", model="tabletop-0.2", calibration=str(stack.folder / "wrist.yaml"))
    stack.diagnostic("perception", "The camera is moving")
    stack.next("heartbeat")
    assert not stack.heard["scene"]

    arm["speed"] = 0.0
    assert stack.first("scene")["camera"]["mount"]["link"] == "tool"

    arm["is_heard"] = False
    stack.diagnostic("perception", "joint_states is stale")
    time.sleep(0.5)
    for topic in ("scene", "heartbeat"):
        stack.heard[topic].clear()
    time.sleep(1)
    assert not stack.heard["scene"] and not stack.heard["heartbeat"]
    arm["is_heard"] = True
    stack.next("heartbeat")


@pytest.mark.thorough
def test_the_default_model_picks_with_both_cameras(stack):
    for topic in ("sim/truth", "wrist/scene"):
        stack.listen(topic, String)
    files = {key: str(stack.folder / f"{key}-file.yaml") for key in ("fixed", "wrist")}
    stack.start(
        "simulator",
        cameras="both",
        objects=OBJECTS,
        camera_rate=2.0,
        calibration=files["fixed"],
        wrist_calibration=files["wrist"],
    )
    stack.start("perception", calibration=files["fixed"])
    joints = {"joint_states": f"{stack.namespace}/joint_states"}
    stack.start("wrist/perception", joints, calibration=files["wrist"])
    stack.start("policy", cameras="both", allow_unfamiliar=True, max_scene_age=60.0)
    stack.first("wrist/scene", timeout=300)
    before = np.array(stack.next("sim/truth")["objects"][0]["position"])

    outcome = stack.outcome(stack.instruct("pick up the red cube"))
    assert outcome["state"] == "succeeded", stack.logs()
    assert stack.next("sim/truth")["objects"][0]["position"][2] > before[2] + 0.03
    scenes = list(stack.heard["wrist/scene"])
    assert {scene["camera"]["mount"]["link"] for scene in scenes} == {"tool"}
    seen = [thing["position"] for scene in scenes for thing in scene["objects"]]
    assert np.linalg.norm(np.subtract(seen, before), axis=1).min() < 0.02
