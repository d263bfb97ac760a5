from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from spatio_robot import SO101, Pose


def urdf_poses(urdf, angles):
    """Each joint's child frame, by multiplying out the URDF with no help from MuJoCo."""
    frames, joints = {"base_link": np.eye(4)}, urdf.findall("joint")
    by_joint = {}
    while len(by_joint) < len(joints):
        for joint in joints:
            if (parent := joint.find("parent").get("link")) in frames:
                origin, step = joint.find("origin"), np.eye(4)
                turn = Rotation.from_euler("z", angles.get(joint.get("name"), 0.0))
                step[:3, :3] = (
                    Rotation.from_euler("xyz", np.array(origin.get("rpy").split(), float)) * turn
                ).as_matrix()
                step[:3, 3] = np.array(origin.get("xyz").split(), float)
                frames[joint.find("child").get("link")] = by_joint[joint.get("name")] = (
                    frames[parent] @ step
                )
    return by_joint


def test_every_link_is_within_a_tenth_of_a_millimetre_of_the_makers_urdf(
    reference_data, kinematics
):
    urdf = ElementTree.parse(reference_data / "so101" / "so101_new_calib.urdf").getroot()
    model = mujoco.MjModel.from_xml_string(SO101.mjcf)
    data = mujoco.MjData(model)
    for joints in np.random.default_rng(0).uniform(kinematics.lower, kinematics.upper, (100, 6)):
        data.qpos[:] = joints
        mujoco.mj_kinematics(model, data)
        theirs = urdf_poses(urdf, dict(zip(SO101.joints, joints, strict=True)))
        for name in SO101.joints:
            body = data.body(int(model.joint(name).bodyid[0]))
            np.testing.assert_allclose(body.xpos, theirs[name][:3, 3], atol=1e-4)
            np.testing.assert_allclose(body.xmat.reshape(3, 3), theirs[name][:3, :3], atol=5e-4)


def test_limits_masses_and_servos_are_the_makers(reference_data):
    root = ElementTree.parse(reference_data / "so101" / "so101_new_calib.xml").getroot()
    root.remove(root.find("asset"))
    for body in root.iter("body"):
        for geom in body.findall("geom"):
            body.remove(geom)
    theirs = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, encoding="unicode"))
    ours = mujoco.MjModel.from_xml_string(SO101.mjcf)
    for field in (
        "jnt_range",
        "body_mass",
        "body_inertia",
        "dof_damping",
        "dof_armature",
        "dof_frictionloss",
        "actuator_gainprm",
        "actuator_biasprm",
    ):
        np.testing.assert_allclose(
            getattr(ours, field), getattr(theirs, field), rtol=1e-4, err_msg=field
        )
    np.testing.assert_array_equal(ours.actuator_forcerange[:5], theirs.actuator_forcerange[:5])


def test_inverse_kinematics_finds_poses_that_the_arm_can_take(kinematics):
    for joints in SO101.ready + np.random.default_rng(1).uniform(-0.3, 0.3, (20, 6)):
        target = kinematics.tool_pose(joints)
        reached = kinematics.tool_pose(kinematics.solve(target, SO101.ready))
        assert np.linalg.norm(reached.translation - target.translation) < 0.001


@pytest.mark.parametrize("position", [(0.6, 0, 0.02), (0.36, 0, 0.02), (0.2, 0, 0.2)])
def test_a_near_miss_is_not_passed_off_as_a_solution(kinematics, position):
    assert kinematics.solve(Pose(np.eye(3), np.array(position)), SO101.ready) is None
