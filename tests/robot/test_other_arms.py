from pathlib import Path

import numpy as np
import pytest
import yaml
from spatio_robot import SO101, JointState, Kinematics, SafetyStopError, SpatioError, load_arm
from spatio_robot.safety.supervisor import Supervisor

EXAMPLE = Path(__file__).parents[2] / "launch/config/example_arm.yaml"


def edited(folder, **changes):
    content = {
        **yaml.safe_load(EXAMPLE.read_text()),
        "model": str(EXAMPLE.with_suffix(".urdf")),
        **changes,
    }
    (folder / "arm.yaml").write_text(yaml.safe_dump(content))
    return folder / "arm.yaml"


def test_a_urdf_arm_has_the_kinematics_that_trigonometry_gives():
    waist, shoulder, elbow, pitch = 0.4, 0.3, 1.2, 0.9
    angles, lengths = np.cumsum([shoulder, elbow, pitch]), np.array([0.22, 0.2, 0.12])
    reach, height = lengths @ np.sin(angles), 0.12 + lengths @ np.cos(angles)
    tool = Kinematics(load_arm(EXAMPLE)).tool_pose([waist, shoulder, elbow, 0, pitch, 0.7, 0])
    np.testing.assert_allclose(
        tool.translation, [reach * np.cos(waist), reach * np.sin(waist), height], atol=1e-5
    )


@pytest.mark.parametrize(
    ("file", "link"), [("so101_new_calib.urdf", "gripper_link"), ("so101_new_calib.xml", "gripper")]
)
def test_the_makers_files_load_without_their_meshes(
    reference_data, kinematics, tmp_path, file, link
):
    arm = edited(
        tmp_path,
        model=str(reference_data / "so101" / file),
        joints=list(SO101.joints),
        tool={"link": link, "xyz": [-0.0079, -0.0002, -0.0954]},
        home=list(SO101.home),
        ready=list(SO101.ready),
        without_shapes=True,
    )
    theirs = Kinematics(load_arm(arm)).tool_pose(SO101.home)
    np.testing.assert_allclose(
        theirs.translation, kinematics.tool_pose(SO101.home).translation, atol=1e-4
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model": "missing.urdf"}, "missing.urdf"),
        ({"joints": ["waist", "knee"]}, "no joint 'knee'"),
        ({"tool": {"link": "paw"}}, "no link 'paw'"),
        ({"tool": {"link": "hand"}}, "must point up"),
        ({"home": [0, -30, 80, 0, 90, 0, 0]}, "radians"),
        ({"ready": [0, 0]}, "2 values"),
        ({"max_speed": 120}, "max_speed"),
        ({"max_sped": 1}, "max_sped"),
    ],
)
def test_a_bad_arm_file_is_refused_by_cause(tmp_path, changes, cause):
    with pytest.raises(SpatioError, match=cause):
        load_arm(edited(tmp_path, **changes))


def test_a_burst_of_commands_does_not_beat_the_speed_limit(kinematics):
    home = np.array(SO101.home)
    supervisor = Supervisor(kinematics, home, command_timeout=0.3)
    supervisor.tick(JointState(home, 0), 0)
    for now in np.linspace(0, 0.1, 200):
        supervisor.command([1.5, *home[1:]], home, now)
        sent = supervisor.tick(JointState(home, 0), now)
    assert sent[0] == pytest.approx(SO101.max_acceleration * 0.1**2 / 2, abs=2e-3)


def test_an_emergency_stop_keeps_the_grip_and_forgets_the_target(kinematics):
    gripping, measured = np.array([*SO101.home[:5], -0.15]), np.array([0.1, *SO101.home[1:5], 0.2])
    supervisor = Supervisor(kinematics, gripping, command_timeout=0.3)
    supervisor.stop(SafetyStopError("Emergency stop."), measured)
    supervisor.command([1.5, *SO101.home[1:]], measured, 0.0)
    supervisor.reset()
    np.testing.assert_array_equal(
        supervisor.tick(JointState(measured, 0), 0.01), [*measured[:5], -0.15]
    )
