"""Commands that are given a photograph, and the calibration of a camera on the arm."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from spatio_cli.common.cameras import camera_without_arm
from spatio_perception.io.images import save_image
from spatio_robot import SO101
from spatio_robot.geometry.camera_file import save_camera
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World
from spatio_sim.world.wrist import wrist_camera

WRIST = wrist_camera(SO101)


@pytest.fixture(autouse=True)
def calibration(tmp_path):
    save_camera(tmp_path / "wrist.yaml", WRIST)
    return tmp_path / "wrist.yaml"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "Give --joints"),
        (["--joints", "0,0,0"], "takes 6 numbers"),
        (["--joints", "0 0 0 0 0 x"], "takes 6 numbers"),
        (["--joints", "0,-40,20,80,0,0"], "shoulder_lift at -40"),
        (["--joints", "0,nan,0,0,0,0"], "shoulder_lift at nan"),
        (["--joints", "0,1.7,0,0,0,0"], "below the table"),
    ],
)
def test_a_plan_needs_sound_joints(command, flags, cause):
    assert cause in command("plan", "a.png", "lift it", "--camera", "wrist.yaml", *flags, status=2)


def test_without_joints_the_pose_is_said_to_be_unknown(calibration, capsys):
    camera = camera_without_arm(calibration)
    assert (camera.fx, camera.base_from_camera) == (WRIST.fx, None)
    assert "pose is taken as unknown" in capsys.readouterr().err


def test_a_stored_job_still_knows_its_camera():
    assert repr(replace(WRIST, mount=None)).endswith("table_height=0.0, fisheye=False)")


@pytest.mark.thorough
def test_joints_place_what_the_wrist_sees_and_nothing_else_does(spatio, tmp_path):
    layout, joints = demo_episode(None, None, "red cube", 0).layout, (0.1, -0.6, 0.1, 1.5, 0, 0.6)
    layout = replace(layout, items=(layout.items[0].at(0.25, 0.03),), joints=joints)
    with closing(World(layout)) as world:
        rgb, depth = world.capture(WRIST)
    save_image(tmp_path / "a.png", rgb)
    np.save(tmp_path / "a.npy", depth)
    flags = "--camera", "wrist.yaml", "--depth", "a.npy", "--json"
    done = spatio("plan", "a.png", "lift the red cube", f"--joints={list(joints)}", *flags)
    (step,) = json.loads(done.stdout)["steps"]
    assert step["object"]["position"] == pytest.approx(layout.items[0].position, abs=0.01)
    done = spatio("perceive", "a.png", "--find", "red cube", *flags)
    assert "pose is taken as unknown" in done.stderr
    assert "optical" in json.loads(done.stdout)[0]["objects"][0]["frame"]
