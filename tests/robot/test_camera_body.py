import numpy as np
import pytest
from spatio_robot import (
    SO101,
    Guard,
    Kinematics,
    Mount,
    Pose,
    SpatioError,
    UnsafeCommandError,
    load_arm,
)
from spatio_robot.model.camera_body import with_camera_body

POSE = Pose.looking_at([0.01, 0.06, 0.09], [0, 0, -0.2], roll=0.3)


@pytest.mark.parametrize(
    ("name", "link"), [("so101", "tool"), ("so101", "wrist"), ("ur5e", "tool")]
)
def test_the_box_is_behind_the_lens_and_the_arm_is_otherwise_as_it_was(name, link):
    arm = load_arm(name)
    plain, fitted = Kinematics(arm), Kinematics(with_camera_body(arm, Mount(link, POSE)))
    joints = np.random.default_rng(0).uniform(plain.lower, plain.upper)
    before = np.array([hull.mean(0) for hull in plain.hulls(joints)])
    (box,) = (
        hull
        for hull in fitted.hulls(joints)
        if np.linalg.norm(before - hull.mean(0), axis=1).min() > 1e-4
    )
    optical = (plain.link_pose(link, joints) @ POSE).inverse().apply(box)
    np.testing.assert_allclose(optical.min(0), [-0.018, -0.018, -0.025], atol=1e-4)
    np.testing.assert_allclose(optical.max(0), [0.018, 0.018, 0.005], atol=1e-4)
    np.testing.assert_allclose(fitted.lower, plain.lower, atol=1e-4)


def test_the_guard_keeps_the_camera_off_the_table(kinematics):
    def roll(kinematics):
        # The gripper is level and low, and the roll takes its side from up to down.
        guard = Guard(kinematics, [0, 0.6, 0.7, -1.3, -1.5, 0.0])
        for _ in range(90):
            guard.admit([0, 0.6, 0.7, -1.3, 1.5, 0.0])
        return guard.last[4]

    assert roll(kinematics) == pytest.approx(1.5)
    with pytest.raises(UnsafeCommandError, match="into the table"):
        roll(Kinematics(with_camera_body(SO101, Mount("tool", POSE))))


def test_a_link_that_the_arm_lacks_is_named():
    with pytest.raises(SpatioError, match="'hand', which this arm lacks"):
        with_camera_body(SO101, Mount("hand", POSE))
