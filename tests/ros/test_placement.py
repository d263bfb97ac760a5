"""A camera's pose at a picture's stamp, from joint states and from TF."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
import rclpy
from rclpy.parameter import Parameter
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from spatio_perception.ros.placement import CameraPlacement, MovingError
from spatio_robot import SO101, Camera, Mount, Pose, SpatioError
from spatio_robot.ros.history import History, NoReadingError
from spatio_robot.ros.messages import header
from spatio_robot.ros.optional import tf2_messages
from spatio_robot.ros.transforms import TransformTree, to_transform

MOUNT = Mount("gripper", Pose.looking_at([0, 0.06, -0.01], [0, 0, -0.3]))
LENS = Camera.from_field_of_view(640, 480, 1.4)
WRIST = replace(LENS, mount=MOUNT)
FIXED = Pose.looking_at([0.5, 0, 0.4], [0.2, 0, 0])
MODEL = mujoco.MjModel.from_xml_string(SO101.mjcf)
# On the arm's clock, which is not the node's. It rests, swings from 101 s to 102 s, and rests.
STAMPS = np.arange(100, 103.01, 0.1)


def gripper_pose(stamp):
    data = mujoco.MjData(MODEL)
    for name, value in zip(SO101.joints, joints_at(stamp), strict=True):
        data.joint(name).qpos = value
    mujoco.mj_kinematics(MODEL, data)
    return Pose(data.body("gripper").xmat, data.body("gripper").xpos)


def joints_at(stamp):
    return np.add(SO101.ready, 0.3 * np.clip(stamp - 101, 0, 1)).tolist()


def assert_same(pose, other):
    np.testing.assert_allclose(pose.apply(np.eye(3)), other.apply(np.eye(3)), atol=1e-6)


def assert_follows_the_arm(placement, file):
    for stamp in (100.55, 102.55):
        pose, mount = placement.locate("lens", stamp, file)
        assert_same(pose, gripper_pose(stamp) @ MOUNT.link_from_camera)
        assert_same(mount.link_from_camera, MOUNT.link_from_camera)
        assert mount.link == "gripper"
    for stamp in (101.5, 102.05):  # A picture may be exposed a little before its stamp.
        with pytest.raises(MovingError):
            placement.locate("lens", stamp, file)
    with pytest.raises(NoReadingError, match=r"pose is unknown.* is stale"):
        placement.locate("lens", 103.2, file)


@pytest.fixture
def placement(stack):
    overrides = [Parameter("rename_joints", value="gripper=jaw")]
    node = rclpy.create_node("eye", namespace=stack.namespace, parameter_overrides=overrides)
    placement = CameraPlacement(node)
    placement.spin = lambda: rclpy.spin_once(node, timeout_sec=0.02)
    yield placement
    node.destroy_node()


def test_a_mounted_camera_is_placed_by_the_joints_at_the_pictures_stamp(stack, placement):
    with pytest.raises(SpatioError, match="'hand', which this arm lacks"):
        placement.locate("lens", 100.5, replace(WRIST, mount=replace(MOUNT, link="hand")))
    with pytest.raises(NoReadingError, match="No joint_states"):
        placement.locate("lens", 100.5, WRIST)
    publisher, names = stack.publisher("joint_states", JointState), [*SO101.joints[:-1], "jaw"]
    stack.wait_for(publisher.get_subscription_count)
    for stamp in (*[STAMPS[0]] * 10, *STAMPS):
        publisher.publish(JointState(header=header(stamp), name=names, position=joints_at(stamp)))
        placement.spin()
        placement.spin()
    assert_follows_the_arm(placement, WRIST)


@pytest.mark.parametrize("file", [None, WRIST], ids=["mount from TF", "mount from the file"])
def test_a_camera_on_a_link_in_tf_is_placed_at_the_pictures_stamp(stack, placement, file):
    def send(transform, is_static=False):
        if not tf2_messages or is_static:
            return placement.tree.add([transform], is_static)
        publisher = stack.publisher("/tf", tf2_messages.TFMessage)
        stack.wait_for(publisher.get_subscription_count)
        publisher.publish(tf2_messages.TFMessage(transforms=[transform]))
        placement.spin()
        return placement.spin()

    # A robot's description often has a camera's nominal pose, which a calibration improves on.
    send(to_transform(FIXED if file else MOUNT.link_from_camera, "gripper", "lens", 5), True)
    for stamp in (*[STAMPS[0]] * 10, *STAMPS):
        send(to_transform(gripper_pose(stamp), "base_link", "gripper", stamp))
    assert_follows_the_arm(placement, file)


def test_a_camera_off_the_arm_keeps_its_last_pose_unless_that_was_changing(placement):
    moved = Pose(FIXED.rotation, FIXED.translation + 0.1)
    placement.tree.add([to_transform(FIXED, "base_link", "lens", 10)])
    pose, mount = placement.locate("lens", 500, None)
    assert_same(pose, FIXED)
    assert mount is None
    placement.tree.add([to_transform(moved, "base_link", "lens", 11)])
    with pytest.raises(NoReadingError, match="TF from base_link to lens is stale"):
        placement.locate("lens", 500, None)
    placement.tree.add([to_transform(moved, "base_link", "lens", 13)])
    assert_same(placement.locate("lens", 500, None)[0], moved)


def test_a_transform_between_two_stamps_is_on_the_way_whatever_the_quaternions_signs():
    random = np.random.default_rng(0)
    for number in range(20):
        start, turn = Rotation.random(random_state=number), random.normal(0, 0.03, 3)
        way, share, tree = random.normal(size=3), random.uniform(), TransformTree()

        def pose(share, start=start, turn=turn, way=way):
            return Pose((start * Rotation.from_rotvec(share * turn)).as_matrix(), share * way)

        first, last = (to_transform(pose(end), "a", "b", 7 + end / 10) for end in (0, 1))
        for part in "xyzw" * (number % 2):
            setattr(last.transform.rotation, part, -getattr(last.transform.rotation, part))
        tree.add([first, last])
        found = tree.lookup("a", "b", 7 + share / 10)
        np.testing.assert_allclose(found.apply(np.eye(3)), pose(share).apply(np.eye(3)), atol=1e-4)


def test_a_history_covers_a_fast_arm_and_guesses_nothing():
    history = History("it")
    for stamp in np.arange(0, 10, 0.001):
        history.add(stamp, (2 * stamp,))
    assert history.at(7.6003) == pytest.approx([15.2006])
    history.add(11, (0,))
    for stamp, words in ((1, "reach back"), (10.5, "gap"), (11.01, "stale")):
        with pytest.raises(NoReadingError, match=words):
            history.at(stamp)
    history.add(1, (5,))  # A simulator has started again.
    assert history.at(1) == [5]
