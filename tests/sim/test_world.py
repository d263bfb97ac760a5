import os
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from spatio_policies import Outcome, SkillsPolicy
from spatio_robot import SO101, Camera, JointState, SpatioError
from spatio_sim.rendering import opengl
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.judges import Task
from spatio_sim.tasks.tasks import ACTIONS, sample_episode
from spatio_sim.world.catalogue import SHAPES, parse_items, sample_item
from spatio_sim.world.layout import Layout, sample_camera
from spatio_sim.world.world import World


@pytest.mark.parametrize("name", ["Lift", "Place", "Stack"])
def test_the_environments_pass_gymnasiums_checks(name):
    with gymnasium.make(f"spatio/{name}-v0", render_mode="rgb_array") as env:
        check_env(env.unwrapped)


def test_an_environment_rewards_a_finished_task_and_holds_on_a_bad_action(kinematics):
    with gymnasium.make("spatio/Lift-v0", image_size=(64, 64)) as env:
        observation, info = env.reset(seed=0)
        table = env.unwrapped
        assert "finite" in env.step(np.full(6, np.nan, np.float32))[4]["refused"]
        policy = SkillsPolicy(
            kinematics, OracleSource(table.world, table.episode.task), info["instruction"]
        )
        rewards, done, truncated = [], False, False
        while not (done or truncated):
            result = policy.step(JointState(observation["agent_pos"], table.world.time))
            if not isinstance(result, Outcome):
                action = table.action_for(result)
            observation, reward, done, truncated, info = env.step(action)
            rewards.append(reward)
    assert (sum(rewards), rewards[-1], info["is_success"]) == (1, 1, True)


@given(st.sampled_from(ACTIONS), st.integers(0, 2**32))
def test_episodes_keep_to_their_stated_ranges(task, seed):
    episode = sample_episode(task, np.random.default_rng(seed))
    items, pose = episode.layout.items, episode.layout.camera.pose
    assert episode == sample_episode(task, np.random.default_rng(seed))
    assert 3 <= sum(item.kind in SHAPES for item in items) <= 5
    assert len({item.name for item in items}) == len(items)
    assert 35 <= np.degrees(np.arcsin(-pose.rotation[2, 2])) <= 70
    assert items[episode.task.object].kind in episode.instruction
    assert not episode.task.achieved(World(episode.layout))


@pytest.mark.parametrize(
    ("support", "x", "underside", "done"),
    [
        ("bowl", 0.2, 0.01, True),
        ("bowl", 0.28, 0.0, False),
        ("plate", 0.21, 0.01, True),
        ("cube", 0.2, 0.04, True),
        ("cube", 0.228, 0.04, False),
    ],
)
def test_success_is_judged_once_things_have_settled(support, x, underside, done):
    rng = np.random.default_rng(0)
    items = (sample_item(rng, "cube").at(x, 0, underside), sample_item(rng, support).at(0.2, 0))
    world, task = World(Layout(items, SO101.home, sample_camera(rng), None)), Task("place", 0, 1)
    world.step(np.array(SO101.home), 2)
    assert task.achieved(world) == done


def test_rendered_depth_agrees_with_ray_casting_for_an_off_centre_camera():
    layout = sample_episode("place", np.random.default_rng(0)).layout
    camera = Camera(700, 500, 640, 600, 330.0, 270.0, base_from_camera=layout.camera.pose)
    with closing(World(replace(layout, camera=camera))) as world:
        depth = world.render()[1]
        errors = []
        for u, v in np.random.default_rng(0).integers([700, 500], size=(200, 2)):
            ray, drawn = (
                camera.pose.rotation @ camera.rays([u, v]),
                np.array([1, 1, 1, 0, 0, 0], np.uint8),
            )
            cast = mujoco.mj_ray(
                world.model,
                world.data,
                camera.pose.translation.copy(),
                ray,
                drawn,
                1,
                -1,
                np.zeros(1, np.int32),
            )
            errors.append(abs(cast - depth[v, u]))
    assert np.percentile(errors, 90) < 1e-4


@pytest.mark.parametrize("listing", ["", "red teapot", "pink cube", "big red cube", "cube," * 9])
def test_objects_that_the_simulator_lacks_are_refused(listing):
    with pytest.raises(SpatioError, match=r"has no|1 to 8"):
        parse_items(np.random.default_rng(0), listing)


def test_rendering_falls_back_to_osmesa_where_egl_has_no_driver():
    if subprocess.run(
        [sys.executable, "-c", "import ctypes; ctypes.CDLL('libOSMesa.so.8')"], capture_output=True
    ).returncode:
        pytest.skip("OSMesa is not installed")
    environment = {**os.environ, "__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent", "MUJOCO_GL": ""}
    program = "from spatio_cli.common.checks import _renderer; print(_renderer())"
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).strip()
        == "osmesa"
    )


def test_with_no_renderer_the_error_gives_the_command(monkeypatch):
    monkeypatch.setattr(opengl, "_PROBE", "raise SystemExit(1)")
    with pytest.raises(SpatioError, match="apt-get install"):
        opengl.choose_backend.__wrapped__()


def test_an_environment_takes_another_arm():
    env = gymnasium.make("spatio/Lift-v0", arm="panda", image_size=(96, 64))
    observation, _ = env.reset(seed=0)
    target = observation["agent_pos"] + np.array([0.2, 0, 0, 0, 0, 0, 0, -0.02])
    for _ in range(15):
        observation, *_, info = env.step(env.unwrapped.action_for(target))
    env.close()
    assert info["refused"] == ""
    np.testing.assert_allclose(observation["agent_pos"], target, atol=2e-3)
