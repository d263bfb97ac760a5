"""Run in LIBERO's own environment, by ``make test-libero``."""

import importlib.util
import json
from contextlib import closing

import av
import numpy as np
import pytest
from spatio_perception import Perceiver
from spatio_robot.model.trajectory import smooth_path
from spatio_sim.benchmarks.libero import bench
from spatio_sim.benchmarks.libero.arm import LiberoArm, panda_of
from spatio_sim.benchmarks.libero.env import STEP_LIMITS, LiberoEnv
from spatio_sim.benchmarks.libero.skills import play_skills
from spatio_sim.benchmarks.runner import run_benchmark

INSTALLED = importlib.util.find_spec("libero") is not None
needs_libero = pytest.mark.skipif(not INSTALLED, reason="run make test-libero")
BENCH = ["bench", "libero", "--suite", "libero_object"]
IMAGES = ("observation.images.image", "observation.images.image2")


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def tiny_act(folder, images=IMAGES, renames=None):
    """Save an ACT policy with random weights, as lerobot-train would."""
    import torch
    from lerobot.configs import FeatureType, PolicyFeature
    from lerobot.policies.factory import (
        get_policy_class,
        make_policy_config,
        make_pre_post_processors,
    )

    torch.manual_seed(0)
    config = make_policy_config(
        "act",
        input_features={
            **{key: PolicyFeature(FeatureType.VISUAL, (3, 64, 64)) for key in images},
            "observation.state": PolicyFeature(FeatureType.STATE, (8,)),
        },
        output_features={"action": PolicyFeature(FeatureType.ACTION, (7,))},
        pretrained_backbone_weights=None,
        dim_model=32,
        n_heads=2,
        dim_feedforward=32,
        n_encoder_layers=1,
        use_vae=False,
        device="cpu",
    )
    # With no spread, every action is the mean: straight up.
    stats = {"action": {"mean": torch.tensor([0, 0, 0.8, 0, 0, 0, -1]), "std": torch.zeros(7)}}
    before, after = make_pre_post_processors(config, dataset_stats=stats)
    before.steps[0].rename_map = renames or {}
    for part in (get_policy_class("act")(config), before, after):
        part.save_pretrained(folder)
    return folder


@pytest.mark.skipif(INSTALLED, reason="LIBERO is installed")
def test_without_it_the_error_says_how_to_get_it(command):
    assert "make setup-libero" in command(*BENCH, status=2)


@needs_libero
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--suite", "libero_moon"], "Unknown suite"),
        (["--perturbation", "colour"], "Unknown perturbation"),
        (["--task", 10], "tasks 0 to 9"),
        (["--task", -1], "tasks 0 to 9"),
        (["--seed", 48, "--episodes", 3], "initial states 0 to 49"),
        (["--sensor", "lidar"], "Unknown sensor"),
        (["--policy", "luck"], "Unknown policy"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(command, tmp_path, arguments, words):
    assert words in command(*BENCH, *arguments, status=2)
    assert not (tmp_path / "runs").exists()


@needs_libero
def test_liberos_check_and_not_the_policy_decides_what_is_done(tmp_path, monkeypatch):
    def play(env, seed):
        env.step(np.zeros(7))
        if seed == 40:
            return {"outcome": "done", "reason": "Done.", "cause": ""}
        return {"outcome": "absent", "reason": "Not seen.", "cause": "naming"}

    built = []
    monkeypatch.setattr(bench, "LiberoEnv", lambda *task: built.append(task) or LiberoEnv(*task))
    player, seeds = bench.Player("idle", None, "It stands still.", play), range(40, 42)
    benchmark = bench.LiberoBenchmark(["libero_object"], "task", [1], seeds, "rgb", lambda: player)
    summary = run_benchmark(benchmark, seeds, tmp_path, clips=1)
    assert built == [("libero_object", "task", 1)]
    assert (summary["success_rate"], summary["false_success_rate"]) == (0, 0.5)
    assert summary["suites"]["libero_object"]["failures"] == {"unnoticed_miss": 1, "naming": 1}
    assert [row["steps"] for row in records(tmp_path / "libero_object-1.jsonl")] == [1, 1]
    assert summary["packages"]["robosuite"] == importlib.import_module("robosuite").__version__
    assert "It stands still." in (tmp_path / "report.html").read_text()
    (clip,) = (tmp_path / "clips").iterdir()
    with av.open(str(clip)) as film:
        assert next(film.decode(video=0)).to_ndarray(format="rgb24").std() > 10


@needs_libero
def test_a_lerobot_policy_is_shown_what_lerobot_would_show_it(monkeypatch):
    from spatio_sim.benchmarks.libero.lerobot_player import observe

    action = np.array([0.5, -0.4, 0.3, 0.2, 0.3, -0.4, 1])
    with closing(LiberoEnv("libero_object", None, 0)) as env:
        env.reset(40)
        for _ in range(3):
            env.step(action)
        ours = observe(env, 256)

    from lerobot.sim.integrations import libero

    assert STEP_LIMITS.items() <= libero.TASK_SUITE_MAX_STEPS.items()
    suite = libero.benchmark.get_benchmark_dict()["libero_object"]()
    # This package stores its initial states in another format than LeRobot reads.
    monkeypatch.setattr(
        libero, "get_task_init_states", lambda *_, **__: suite.get_task_init_states(0)
    )
    other = libero.LiberoEnv(
        suite, 0, "libero_object", obs_type="pixels_agent_pos", episode_index=40
    )
    with closing(other):
        other.reset(seed=40)
        theirs = [libero.canonical_observation(other.step(action)[0]) for _ in range(3)][-1]
    assert env.sentence == other.task_description
    assert ours["agent_pos"] == pytest.approx(theirs["observation.state"], abs=1e-3)
    assert [f"observation.images.{key}" for key in ours["pixels"]] == list(IMAGES)
    for picture, key in zip(ours["pixels"].values(), IMAGES, strict=True):
        turns = (picture, picture[::-1], picture[:, ::-1], picture[::-1, ::-1])
        same, *others = (np.abs(one - theirs[key].astype(float)).mean() for one in turns)
        assert same < 2 and min(others) > 5, key  # grey levels


@needs_libero
def test_a_stock_lerobot_policy_is_scored_by_the_same_command(command, tmp_path, monkeypatch):
    own = ("observation.images.front", "observation.images.hand")
    policy = tiny_act(tmp_path / "act", own, dict(zip(IMAGES, own, strict=True)))
    monkeypatch.setitem(STEP_LIMITS, "libero_object", 4)
    sent, step = [], LiberoEnv.step
    monkeypatch.setattr(LiberoEnv, "step", lambda env, one: sent.append(one) or step(env, one))
    arguments = [*BENCH, "--task", 0, "--seed", 40, "--episodes", 1, "--clips", 0, "--policy"]
    summary = command(*arguments, policy)
    assert summary["settings"]["policy"].startswith("act-") and "64 px" in summary["notes"][0]
    assert summary["tasks"]["libero_object-0"]["failures"] == {"time": 1}
    assert np.array(sent) == pytest.approx(np.tile([0, 0, 0.8, 0, 0, 0, -1], (4, 1)), abs=1e-4)
    assert "no depth" in command(*arguments, policy, "--sensor", "rgbd", status=2)
    assert "LIBERO gives" in command(*arguments, tiny_act(tmp_path / "other", own), status=2)


@needs_libero
def test_the_arm_takes_liberos_hand_where_it_is_sent():
    with closing(LiberoEnv("libero_object", None, 0)) as env:
        env.reset(40)
        kinematics = panda_of(env)
        arm, target = LiberoArm(env, kinematics), np.array([0.3, 0.2, 0, -2.0, 0, 2.2, 1.4, 0.02])
        for command in [
            *smooth_path([env.joints, target], 0.7 * kinematics.speeds),
            *[target] * 30,
        ]:
            arm.send(command)
        grip = env.base_from_world.apply(env.data.site("gripper0_grip_site").xpos)
        assert grip == pytest.approx(kinematics.tool_pose(target).translation, abs=0.002)
        assert arm.read().positions == pytest.approx(target, abs=0.01)


@needs_libero
def test_the_skills_put_a_grocery_in_the_basket_and_decline_a_drawer():
    perceiver, results = Perceiver.load(device="cpu"), []
    for suite, task in (("libero_object", 9), ("libero_goal", 0)):
        with closing(LiberoEnv(suite, None, task)) as env:
            env.reset(40)
            results.append((play_skills(env, perceiver, "rgbd")["cause"], env.success))
    assert results == [("", True), ("missing skill", False)]
