"""``--cameras`` in the benchmark and the demo."""

import json
from contextlib import closing

import av
import numpy as np
import pytest
from spatio_perception import Perceiver
from spatio_policies.interfaces import CameraRig
from spatio_robot import load_camera
from spatio_sim.benchmarks.eval_policies import Trial, load_eval_policy
from spatio_sim.demo import Demo, demo_episode
from spatio_sim.rendering.video import write_video
from spatio_sim.rollout import Snapshot
from spatio_sim.world.world import World


@pytest.mark.parametrize("start", [["demo"], ["bench", "sim", "--task", "lift"]])
def test_cameras_that_cannot_be_used_are_refused(command, start):
    assert "Unknown cameras" in command(*start, "--cameras", "head", status=2)
    assert "skills alone" in command(*start, "--cameras", "both", "--policy", "learned", status=2)


def test_both_cameras_reach_the_policy_and_the_video(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("spatio_policies.PolicyFactory.start", lambda _, arm, eyes, text: eyes)
    perceiver, episode = Perceiver.load(tiny_model, "cpu"), demo_episode(None, "lift", None, 0)
    with closing(World(episode.layout)) as world:

        def enter(cameras):
            evaluated = load_eval_policy("skills", lambda _: perceiver, "cpu", cameras=cameras)
            return evaluated.enter([Trial(episode, 0, world)])[0]

        assert not isinstance(enter("fixed").policy, CameraRig)
        alone, (rig, looks) = enter("wrist").policy, enter("both")
        assert [(len(one.fixed), len(one.carried)) for one in (alone, rig)] == [(0, 1), (1, 1)]
        rig.fixed[0].look(episode.instruction, 0.0)
        world.step(np.array(world.layout.arm.ready), 1.0)
        camera = rig.carried[0].look(episode.instruction, world.time).camera
        tool = world.data.site("tool")
        offset = tool.xmat.reshape(3, 3) @ camera.mount.link_from_camera.translation
        assert camera.pose.translation == pytest.approx(tool.xpos + offset, abs=1e-3)

        for look, colour in zip(looks, ((200, 0, 0), (0, 0, 200)), strict=True):
            look.image[:] = colour
        last = [Snapshot(world.time, world.data.qpos.copy(), "looking")]
        write_video(tmp_path / "both.mp4", world, last, looks, "lift it", False, "", 0.2)
    with av.open(str(tmp_path / "both.mp4")) as film:
        frame = next(film.decode(video=0)).to_ndarray(format="rgb24")
    panels = frame[130:330, 950:1170], frame[450:650, 950:1170]
    assert [np.median(panel, axis=(0, 1)).argmax() for panel in panels] == [0, 2]


@pytest.mark.thorough
def test_a_seed_is_the_same_episode_with_any_cameras(command, tiny_model, tmp_path):
    bench = ["bench", "sim", "--task", "lift", "--episodes", 1, "--clips", 0, "--model", tiny_model]
    rows = {}
    for cameras in ("fixed", "wrist", "both"):
        assert command(*bench, "--cameras", cameras, "--out", cameras)["cameras"] == cameras
        row = json.loads((tmp_path / cameras / "episodes.jsonl").read_text())
        rows[row["cameras"]] = row["instruction"], row["objects"]
    assert rows["fixed"] == rows["wrist"] == rows["both"]
    assert "(cameras)" in command(*bench, "--cameras", "both", "--out", "fixed", status=2)


@pytest.mark.thorough
def test_the_demo_saves_a_wrist_picture_with_the_pose_that_it_was_taken_from(tiny_model, tmp_path):
    episode, perceiver = demo_episode(None, None, None, 0), Perceiver.load(tiny_model, "cpu")
    with closing(Demo(episode.layout, perceiver, cameras="wrist")) as demo:
        result = demo.follow(episode.instruction, tmp_path)
    camera = load_camera(result["camera"])
    assert (result["cameras"], camera.mount) == ("wrist", None)
    assert np.linalg.norm(camera.pose.translation - episode.layout.camera.pose.translation) > 0.1
    camera.check_sees_table()
