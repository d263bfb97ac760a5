from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from spatio_robot import SO101, Mount, Pose, SpatioError
from spatio_robot.calibration import sheets
from spatio_robot.calibration.eye_in_hand import fit_eye_in_hand
from spatio_robot.calibration.file import load_calibration, save_calibration
from spatio_robot.calibration.lens import without_strays
from spatio_robot.calibration.wrist_procedure import calibrate_wrist, viewing_poses
from spatio_robot.drivers.webcam import Webcam
from spatio_robot.errors import PoorFitError
from spatio_sim.demo import demo_episode
from spatio_sim.emulator.operator import EmulatedOperator, calibration_layout
from spatio_sim.emulator.rehearsal import connected, flawed, flawed_wrist
from spatio_sim.emulator.rig import Rig
from spatio_sim.world.wrist import wrist_camera

WRIST = wrist_camera(SO101)
LENS = replace(WRIST, mount=None)
BOARD = Pose(Rotation.from_euler("z", -1.5).as_matrix(), np.array([0.27, 0.01, -0.012]))
CORNERS = np.array([(x, y, 0) for x in np.arange(-2.5, 3) for y in np.arange(-1.5, 2)]) * 0.035


def turned(axis, angle, translation=(0, 0, 0)):
    return Pose(Rotation.from_euler(axis, angle).as_matrix(), np.array(translation))


def apart(one, other):
    """Metres and degrees between two poses."""
    gap = one.inverse() @ other
    angle = Rotation.from_matrix(gap.rotation.copy()).magnitude()
    return np.linalg.norm(gap.translation), np.degrees(angle)


def fit(kinematics, camera=WRIST, offsets=(0,) * 6, poses=None, known=False, **faults):
    """Fit to what a camera sees of the board. The ``faults`` are a careless person's."""
    poses = list(viewing_poses(kinematics))[::2] if poses is None else poses
    size, rng, boards = faults.get("size", 1), np.random.default_rng(0), []
    for number, joints in enumerate(poses):
        board = BOARD @ turned("z", 0, [faults.get("slip", 0) * (number > len(poses) / 2), 0, 0])
        seen = kinematics.placed(camera, joints + offsets).pose.inverse() @ board
        pixels = camera.project(seen.apply(size * CORNERS))
        boards.append(sheets.Sighting(CORNERS, rng.normal(pixels, 0.1)))
    tip = np.multiply(size, sheets.TOUCHED_CORNER) + np.array([0, 0, SO101.gripper.tip_length])
    tool = BOARD @ turned("z", 0, tip) @ faults.get("touch", turned("z", 0))
    start = kinematics.facing(kinematics.bearing(tool.translation), SO101.ready)
    start[4] = faults.get("roll", 0)
    touch = kinematics.solve(tool, start) - offsets
    return fit_eye_in_hand(kinematics, LENS, poses, boards, touch, known)


@pytest.mark.parametrize(
    ("roll", "moved"),
    [(0.03, turned("z", 0)), (1.5, turned("xz", [-0.4, np.pi], [0.01, -0.02, 0.01]))],
)
def test_sightings_give_back_the_mount_the_offsets_and_the_table(kinematics, roll, moved):
    mount = Mount("tool", WRIST.mount.link_from_camera @ moved)
    offsets = np.array([0, 0.05, -0.04, 0.03, roll, 0])
    found = fit(kinematics, replace(WRIST, mount=mount), offsets)
    metres, degrees = apart(found.camera.mount.link_from_camera, mount.link_from_camera)
    assert metres < 5e-4 and degrees < 0.2
    np.testing.assert_allclose(found.joint_offsets, offsets, atol=0.003)
    assert found.camera.table_height == pytest.approx(-0.012, abs=5e-4)
    assert found.camera.base_from_camera is None


def test_known_offsets_are_kept_and_the_touch_only_checks_them(kinematics):
    found = fit(kinematics, known=True, touch=turned("z", 0.08))
    assert not any(found.joint_offsets)
    assert apart(found.camera.mount.link_from_camera, WRIST.mount.link_from_camera)[1] < 0.2
    with pytest.raises(PoorFitError, match="turned by 29 degrees"):
        fit(kinematics, known=True, touch=turned("z", 0.5))


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ({"slip": 0.02}, "Did the board move"),
        ({"size": 0.96}, "96 % of its proper size"),
        ({"touch": turned("z", np.pi, [0.035, 0, 0]), "roll": 2}, "19 mm beside its corner"),
        ({"touch": turned("z", 0, [0, 0, 0.015])}, "15 mm off the board"),
    ],
)
def test_inconsistent_data_is_refused(kinematics, faults, cause):
    with pytest.raises(PoorFitError, match=cause):
        fit(kinematics, **faults)


@pytest.mark.parametrize("spread", [(0.3, 0, 0, 0, 0, 0), (0.3, 0.1, 0.1, 0.1, 0, 0), (0,) * 6])
def test_poses_that_cannot_fix_the_mount_are_refused(kinematics, spread):
    poses = [0, -0.4, 0.3, 1.3, 0, 0] + np.random.default_rng(1).uniform(-1, 1, (12, 6)) * spread
    with pytest.raises(PoorFitError, match="too alike"):
        fit(kinematics, poses=poses)
    with pytest.raises(PoorFitError, match="only 11 poses"):
        fit(kinematics, poses=poses[1:])


def test_a_corner_that_a_finger_pulled_aside_is_dropped():
    pixels = LENS.project(turned("x", 2.7, [0, 0, 0.3]).apply(CORNERS))
    pixels[3] += 5
    kept = without_strays(sheets.Sighting(CORNERS, pixels), LENS)
    np.testing.assert_array_equal(kept.points, np.delete(CORNERS, 3, 0))
    shaken = np.random.default_rng(0).normal(pixels, 5)
    assert without_strays(sheets.Sighting(CORNERS, shaken), LENS) is None


def test_nobody_is_asked_to_move_an_arm_that_has_torque(rig, arm):
    arm.engage()
    arm.close()
    with connected(rig, None) as devices, pytest.raises(SpatioError, match="must be limp"):
        calibrate_wrist(*devices, None)


@pytest.mark.thorough
def test_the_command_finds_the_emulators_hidden_mount(command, tmp_path):
    result = command("arm", "calibrate-camera", "--wrist", "--rehearse")
    found, true = load_calibration(tmp_path / "calibration.yaml"), flawed_wrist(0)
    flaws = flawed(demo_episode(None, None, None, 0).layout, 0)[1]
    assert result["link"] == found.camera.mount.link == "tool"
    assert apart(WRIST.mount.link_from_camera, true.mount.link_from_camera)[0] > 0.006
    metres, degrees = apart(found.camera.mount.link_from_camera, true.mount.link_from_camera)
    # The touch, which fixes the roll, is itself a degree or two off.
    assert metres < 0.005 and degrees < 3
    assert np.abs(np.subtract(found.joint_offsets, flaws.offsets))[1:4].max() < np.radians(1.2)
    assert abs(found.camera.table_height) < 0.005
    assert found.camera.fx == pytest.approx(true.fx, rel=0.01)


@pytest.mark.thorough
def test_the_command_keeps_the_offsets_of_another_camera(command, tmp_path):
    layout, flaws = flawed(demo_episode(None, None, None, 0).layout, 0)
    # Gravity takes up the backlash, which a calibration counts as offset. The base's is always 0.
    offsets = np.add(flaws.offsets, np.multiply(flaws.backlash, [0, 1, 1, 0, 0, 0])) * [
        0,
        1,
        1,
        1,
        1,
        0,
    ]
    with closing(Rig(layout, flaws)) as rig:
        fixed = replace(rig.true_calibration(), joint_offsets=tuple(offsets.tolist()))
    save_calibration(tmp_path / "fixed.yaml", fixed)
    command("arm", "calibrate-camera", "--wrist", "--rehearse", "--joints-from", "fixed.yaml")
    found = load_calibration(tmp_path / "calibration.yaml")
    assert found.joint_offsets == fixed.joint_offsets
    true = flawed_wrist(0).mount.link_from_camera
    metres, degrees = apart(found.camera.mount.link_from_camera, true)
    assert metres < 0.005 and degrees < 1


@pytest.mark.thorough
def test_a_fixed_camera_is_not_taken_for_one_on_the_wrist():
    layout = calibration_layout(demo_episode(None, None, None, 0).layout)
    with closing(Rig(layout)) as rig, connected(rig, None) as (arm, _):
        operator = EmulatedOperator(rig, np.random.default_rng(0))
        with pytest.raises(PoorFitError):
            calibrate_wrist(arm, Webcam(rig.camera, rig), operator, layout.camera)
        assert not arm.engaged
