from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from spatio_policies.runtime.hardware import carry_out
from spatio_robot import Pose, SpatioError, load_camera
from spatio_robot.calibration import sheets
from spatio_robot.calibration.file import load_calibration, save_calibration
from spatio_robot.calibration.hand_eye import fit_hand_eye, tool_from_card
from spatio_robot.calibration.lens import fit_lens
from spatio_robot.calibration.procedure import marker_poses
from spatio_robot.errors import PoorFitError
from spatio_sim.demo import demo_episode
from spatio_sim.emulator.rehearsal import connected, flawed
from spatio_sim.emulator.rig import Rig
from spatio_sim.tasks.judges import Task

LAYOUT = demo_episode(None, None, None, 0).layout
CAMERA = LAYOUT.camera


def as_picture(sheet):
    return np.dstack([sheet[::4, ::4]] * 3)


def sighting(points, base_from_sheet):
    return sheets.Sighting(
        points, CAMERA.project((CAMERA.pose.inverse() @ base_from_sheet).apply(points))
    )


def exact_fit(kinematics, offsets, slip=0.0, face=1, every=1):
    marker = sheets.find_marker(as_picture(sheets.marker_image())).points
    board = sheets.find_board(as_picture(sheets.board_image())).points
    readings = list(marker_poses(kinematics))[::every]
    markers = [
        sighting(
            marker,
            kinematics.tool_pose(joints + offsets)
            @ tool_from_card((0.004 + slip * (number % 2), -0.003), 0.1, face),
        )
        for number, joints in enumerate(readings)
    ]
    lying = sighting(board, Pose(np.eye(3), np.array([0.25, 0, -0.012])))
    return fit_hand_eye(
        kinematics, replace(CAMERA, base_from_camera=None), readings, markers, lying
    )


@pytest.mark.parametrize(("roll", "face"), [(0.03, 1), (-0.6, 1), (3.0, -1)])
def test_exact_sightings_give_back_the_camera_the_offsets_and_the_table(kinematics, roll, face):
    offsets = np.array([0, 0.05, -0.04, 0.03, roll, 0])
    fit = exact_fit(kinematics, offsets, face=face)
    np.testing.assert_allclose(fit.joint_offsets, offsets, atol=1e-4)
    np.testing.assert_allclose(fit.camera.pose.translation, CAMERA.pose.translation, atol=1e-4)
    assert fit.camera.table_height == pytest.approx(-0.012, abs=1e-4)


def test_a_poor_fit_is_refused(kinematics):
    with pytest.raises(PoorFitError, match=r"residual is \d+\.\d mm"):
        exact_fit(kinematics, np.zeros(6), slip=0.015)
    with pytest.raises(PoorFitError, match="seen in only"):
        exact_fit(kinematics, np.zeros(6), every=4)
    board, rng = (
        sheets.find_board(as_picture(sheets.board_image())).points,
        np.random.default_rng(0),
    )
    facing = Rotation.from_euler("x", np.pi).as_matrix()
    views = [
        sighting(board, CAMERA.pose @ Pose(facing, np.array([x, 0, 0.45])))
        for x in np.linspace(-0.1, 0.1, 15)
    ]
    untilted = [view._replace(pixels=rng.normal(view.pixels, 0.2)) for view in views]
    with pytest.raises(PoorFitError, match="too alike"):
        fit_lens(untilted, 640, 480)


def test_the_sheets_print_at_their_stated_size(spatio, tmp_path):
    assert spatio("arm", "calibrate-camera", "--sheets-only").returncode == 0
    pdf = (tmp_path / "calibration-sheets.pdf").read_bytes()
    assert pdf.count(b"/MediaBox [ 0 0 765.35") == 2  # 270 mm, in points
    corners = sheets.find_marker(np.dstack([sheets.marker_image()] * 3)).pixels
    assert np.ptp(corners[:, 0]) / sheets.PIXELS_PER_METRE == pytest.approx(0.06, abs=2e-4)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("elbow_flex: 0.0", "elbow_flex: 2.5", "elbow_flex is implausible"),
        ("elbow_flex: 0.0", "elbow_flex: .nan", "joint_offsets.elbow_flex"),
        ("elbow_flex", "elbow", "'elbow', which is no joint"),
        ("joint_offsets", "offsets", "calibrate-camera"),
        ("format_version: 1", "format_version: 2", "format_version"),
    ],
)
def test_a_doubtful_calibration_file_is_refused(rig, tmp_path, old, new, cause):
    file = tmp_path / "calibration.yaml"
    save_calibration(file, rig.true_calibration())
    assert load_camera(file).fx == CAMERA.fx
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(SpatioError, match=cause):
        load_calibration(file)


@pytest.mark.thorough
def test_the_commands_calibration_alone_lets_a_flawed_arm_place_over_a_noisy_line(
    spatio, tmp_path, shipped
):
    done = spatio("arm", "calibrate-camera", "--rehearse")
    assert done.returncode == 0, done.stderr
    assert "exists" in spatio("arm", "calibrate-camera", "--rehearse").stderr
    found = load_calibration(tmp_path / "calibration.yaml")
    layout, flaws = flawed(LAYOUT, 0)
    assert np.abs(flaws.offsets).max() > np.radians(2)
    # Gravity takes up the backlash one way, and the fit rightly counts that as offset.
    assert np.abs(np.subtract(found.joint_offsets, flaws.offsets))[1:5].max() < np.radians(1)
    with closing(Rig(layout, flaws)) as rig:
        rig.line.noise = 0.05
        with connected(rig, found) as devices:
            report = carry_out(
                "put the red cube in the bowl", shipped, *devices, found.camera, patience=None
            )
        assert report.outcome.code == "done", report.outcome
        assert Task("place", 0, 4).achieved(rig.world)
