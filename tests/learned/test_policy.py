import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from launching import on_two_ranks
from spatio_perception.scene.serialization import scene_from_json, scene_to_json
from spatio_policies import PolicyFactory
from spatio_policies.learned.actor import Actor, Blend
from spatio_policies.learned.checkpoint import SHIPPED, load_head
from spatio_policies.learned.observation import scene_arrays, stack_glimpses
from spatio_policies.runtime.hardware import carry_out
from spatio_robot import SO101, SpatioError
from spatio_sim.demo import DEFAULT_INSTRUCTION, demo_episode
from spatio_sim.emulator.rehearsal import connected
from spatio_sim.emulator.rig import Rig
from spatio_sim.rollout import roll_out
from spatio_sim.scene_sources import CameraSource
from spatio_sim.tasks.judges import Task
from spatio_sim.world.world import World

LAYOUT = demo_episode(None, None, "red cube,blue ball,bowl", 0).layout


@pytest.fixture(scope="module")
def scene(everyday):
    with closing(World(LAYOUT)) as world:
        return everyday.perceive(
            world.photograph(),
            LAYOUT.camera,
            instruction=DEFAULT_INSTRUCTION,
            features=("spatiolm", "vlm", "words", "open"),
        ).scene


def test_the_shipped_policies_are_small_and_belong_to_the_shipped_models(shipped, everyday):
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*.safetensors")) <= 10e6
    for folder, model in ((SHIPPED, everyday), (SHIPPED / "metaworld", shipped)):
        assert load_head(folder).config.model == model.fingerprint


def test_chunks_that_disagree_blend_without_a_jump():
    blend = Blend(24)
    actions = np.array([blend(np.full((24, 1), float(step >= 30))) for step in range(60)]).ravel()
    assert (actions[29], actions[-1]) == pytest.approx((0, 1))
    assert np.abs(np.diff(actions)).max() < 0.07
    assert np.abs(np.diff(actions, 2)).max() < 0.01


def test_chunks_that_agree_are_followed_without_lag():
    blend = Blend(8)
    assert [blend(np.arange(step, step + 8.0)) for step in range(20)] == pytest.approx(range(20))


def test_the_head_runs_on_while_a_picture_is_awaited_and_holds_when_it_is_too_old(scene):
    head, arrivals, asked = load_head(SHIPPED), [], []
    actor = Actor(head, scene, lambda: asked.append(1) or next(iter(arrivals), None))
    state, period = np.array(SO101.home), head.config.refresh_steps
    assert all(actor.act(state) is not None for _ in range(period)) and not asked
    assert all(actor.act(state) is not None for _ in range(period + 1)) and asked
    assert actor.act(state) is None
    arrivals.append(scene)
    assert actor.act(state) is not None


def test_features_cross_to_another_process_and_missing_ones_are_refused(scene):
    sent = scene_from_json(json.loads(json.dumps(scene_to_json(scene))))
    assert set(load_head(SHIPPED).config.asks_for) <= set(sent.features)
    for name, array in scene.features.items():
        np.testing.assert_array_equal(sent.features[name], array)
    with pytest.raises(SpatioError, match="lacks the words features"):
        Actor(load_head(SHIPPED), replace(scene, features={}), lambda: None)


def test_the_baselines_get_nothing_of_spatiolm(scene):
    arrays = [scene_arrays(scene)]
    assert stack_glimpses(arrays, "spatiolm").things[0, 0, 2:4].tolist() == pytest.approx(
        LAYOUT.items[0].position[:2], abs=0.008
    )
    full, bare = (stack_glimpses(arrays, name, True) for name in ("spatiolm", "positions"))
    assert torch.equal(bare.things, full.things) and not bare.cells.numel()
    plain, blind = (stack_glimpses(arrays, name) for name in ("vlm", "none"))
    assert not plain.things.any() and not blind.things.any() and not blind.cells.numel()
    assert torch.equal(plain.cells[0], arrays[0]["vlm"].float())


@pytest.mark.parametrize("model", ["everyday", "shipped"])
def test_it_places_from_the_camera_and_declines_what_is_absent(model, request):
    pilot, perceiver = PolicyFactory.load("learned"), request.getfixturevalue(model)
    with closing(World(LAYOUT)) as world:
        eyes = CameraSource(perceiver, world.photograph, LAYOUT.camera, pilot.features)
        assert roll_out(world, eyes, "lift the scissors", pilot=pilot).outcome.code == "absent"
        rollout = roll_out(world, eyes, DEFAULT_INSTRUCTION, pilot=pilot)
        assert Task("place", 0, 2).achieved(world), rollout.outcome
    assert "following what it learnt" in {snapshot.activity for snapshot in rollout.snapshots}


@pytest.mark.thorough
def test_it_drives_the_emulated_arm_through_the_real_driver(everyday):
    pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12")
    with closing(Rig(LAYOUT)) as rig, connected(rig, rig.true_calibration()) as devices:
        done = carry_out(
            DEFAULT_INSTRUCTION,
            everyday,
            *devices,
            LAYOUT.camera,
            patience=None,
            pilot=PolicyFactory.load("learned"),
        )
        assert (done.outcome.code, done.ending) == ("done", "The arm is parked and released.")
        assert Task("place", 0, 2).achieved(rig.world)


def test_training_fits_each_variant_from_one_pass_over_the_refresh_frames(
    demonstrations, tiny_model, command, tmp_path
):
    train = ["policy", "train", "--data", demonstrations, "--model", tiny_model, "--steps", 40]
    result = command(*train, "--features", "spatiolm", "--features", "none")
    frames = json.loads((demonstrations / "meta/info.json").read_text())["total_frames"]
    encoded = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/policy/features/*")}
    assert 2 < len(encoded) <= frames / 90 + 2
    command(*train, "--features", "vlm")
    assert encoded == {path: path.stat().st_mtime_ns for path in encoded}

    from safetensors.torch import load_file

    curve = load_file(tmp_path / "runs/policy/spatiolm/spatiolm.state")["curve.action/value"]
    assert curve[-5:].mean() < 0.7 * curve[:2].mean()
    policy = result["spatiolm"]["policy"]
    assert "Give that --model" in command("demo", "--policy", policy, status=2)
    assert "no meta/info.json" in command("policy", "train", "--data", tmp_path, status=2)
    assert "Unknown policy" in command("demo", "--policy", "psychic", status=2)
    assert "units" in command("demo", "--policy", SHIPPED / "metaworld", status=2)


@pytest.mark.thorough
def test_two_ranks_give_the_episodes_of_one(command, tmp_path):
    bench = ["bench", "sim", "--task", "lift", "--policy", "learned", "--episodes", 2, "--clips", 0]
    alone = command(*bench, "--out", "one")
    shared, log = on_two_ranks(*bench, "--out", "two", cwd=tmp_path)
    assert log.count(": 1/1 in") == 2
    assert shared["success_rate"] == alone["success_rate"]
    one, two = ((tmp_path / name / "episodes.jsonl").read_text() for name in ("one", "two"))
    assert one == two
