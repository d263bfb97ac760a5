"""Run in Meta-World's own environment, by ``make test-metaworld``."""

import importlib.util

import numpy as np
import pytest
from spatio_sim.benchmarks.metaworld.tasks import SENTENCES, sawyer

INSTALLED = importlib.util.find_spec("metaworld") is not None
needs_metaworld = pytest.mark.skipif(not INSTALLED, reason="run make test-metaworld")


@pytest.mark.skipif(INSTALLED, reason="Meta-World is installed")
def test_without_it_the_error_says_how_to_get_it(command):
    assert "make setup-metaworld" in command("bench", "metaworld", status=2)


@needs_metaworld
def test_the_experts_win_and_the_version_is_recorded(command):
    import mujoco

    summary = command("bench", "metaworld", "--policy", "expert", "--episodes", 2)
    assert (summary["success_rate"], list(summary["tasks"])) == (1, list(SENTENCES))
    assert summary["mujoco"] == mujoco.__version__


@needs_metaworld
def test_an_episode_depends_on_its_seed_alone():
    arm, pictures = sawyer("push"), []
    for seed in (1, 2, 1):
        arm.reset(seed)
        pictures.append(arm.photograph())
        for _ in range(30):
            arm.step(arm.expert_action())
    assert np.array_equal(pictures[0], pictures[2]) and not np.array_equal(*pictures[:2])


@needs_metaworld
def test_the_shipped_policy_opens_the_drawer(command):
    summary = command("bench", "metaworld", "--task", "drawer-open", "--episodes", 2)
    assert summary["success_rate"] == 1
