"""LeRobot's own commands, on our data, policy and environments."""

import json
import os
import subprocess
import sys

import pytest
from safetensors.torch import load_file

PLUG_IN = "--env.discover_packages_path=spatio_sim.lerobot_plugin"


def lerobot(name, *arguments, cwd):
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            f"lerobot.scripts.lerobot_{name}",
            *arguments,
            "--policy.device=cpu",
        ],
        cwd=cwd,
        env={**os.environ, "HF_DATASETS_OFFLINE": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def train(demonstrations, folder, *policy):
    data = ["--dataset.repo_id=local/set", f"--dataset.root={demonstrations}"]
    run = ["--steps=3", "--batch_size=2", "--num_workers=0", "--dataset.video_backend=pyav"]
    lerobot(
        "train", *data, *run, "--policy.push_to_hub=false", "--output_dir=run", *policy, cwd=folder
    )
    return folder / "run/checkpoints/last/pretrained_model"


@pytest.mark.thorough
def test_lerobot_trains_our_policy_and_evaluates_it_in_our_environment(
    demonstrations, tiny_model, tmp_path
):
    trained = train(
        demonstrations, tmp_path, PLUG_IN, "--policy.type=spatio", f"--policy.model={tiny_model}"
    )
    weights = load_file(trained / "model.safetensors")
    assert weights["head.output.weight"].any()  # it starts at zero
    assert all(name.startswith(("head.", "centred")) for name in weights)
    task = ["--env.type=spatio", "--env.task=place", "--env.episode_length=8"]
    size = ["--eval.n_episodes=2", "--eval.batch_size=2", "--eval.use_async_envs=false"]
    lerobot(
        "eval", PLUG_IN, f"--policy.path={trained}", *task, *size, "--output_dir=eval", cwd=tmp_path
    )
    overall = json.loads((tmp_path / "eval/eval_info.json").read_text())["overall"]
    assert (overall["n_episodes"], overall["pc_success"]) == (2, 0)


@pytest.mark.thorough
def test_a_stock_policy_is_scored_by_our_benchmark(demonstrations, command, tmp_path, monkeypatch):
    small = [
        "dim_model=32",
        "n_heads=2",
        "dim_feedforward=32",
        "n_encoder_layers=1",
        "use_vae=false",
    ]
    options = [
        f"--policy.{option}" for option in ["type=act", "pretrained_backbone_weights=null", *small]
    ]
    trained = train(demonstrations, tmp_path, *options)
    monkeypatch.setattr("spatio_sim.benchmarks.eval_policies.MAX_STEPS", 20)
    bench = ["bench", "sim", "--task", "lift", "--episodes", 1, "--clips", 0, "--policy", trained]
    summary = command(*bench)
    assert summary["settings"]["policy"].startswith("act-")
    assert summary["success_rate"] == 0 and set(summary["failures"]) <= {"timeout", "unsafe"}
    (trained / "config.json").write_text("{}")
    assert "LeRobot cannot load" in command(*bench, status=2)
