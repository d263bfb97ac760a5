"""What release 0.2 stored opens and gives what it gave, and the commands' JSON keeps its keys."""

import json
from pathlib import Path

import numpy as np
import pytest
from spatio_perception.scene.serialization import scene_from_json, scene_to_json

from . import readings
from .surface import json_keys

pytestmark = pytest.mark.usefixtures("files")


def assert_close(new, old, tolerance, path=""):
    if isinstance(old, dict):
        assert set(new) == set(old), path
        for key in old:
            assert_close(new[key], old[key], tolerance, f"{path}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), path
        for index, pair in enumerate(zip(new, old, strict=True)):
            assert_close(*pair, tolerance, f"{path}[{index}]")
    elif isinstance(old, float):
        assert new == pytest.approx(old, abs=tolerance, rel=tolerance), path
    else:
        assert new == old, path


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.fixture
def scene(files):
    return scene_from_json(json.loads(Path("scene.json").read_text()))


@pytest.fixture
def run(command, names):
    """Runs one of the pinned commands, and checks that its JSON has every key that it had."""

    def checked(name, status=0):
        result = command(*readings.COMMANDS[name].split(), status=status)
        assert set(names["json"][name]) - set(json_keys(result)) == set()
        return result

    return checked


@pytest.mark.parametrize("reading", readings.STORED)
def test_a_stored_file_gives_the_values_that_it_gave(reading, values):
    # A model's features are rounded to 16 bits, so the last of those bits may differ by processor.
    tolerance = 2e-3 if reading is readings.checkpoint else 1e-5
    assert_close(reading(), values[reading.__name__], tolerance)


def test_the_tabletop_weights_and_a_policy_taught_on_them_do_what_they_did(shipped, values):
    assert shipped.fingerprint == readings.FINGERPRINT
    seen = readings.look(shipped, ("spatiolm", "words"))
    assert_close(readings.perception_values(seen), values["tabletop"], 2e-3)

    # The arm may move otherwise before and after the learned motion.
    targets = np.array([joints for _, joints in readings.policy_steps(seen.scene)])
    start = np.abs(targets - values["policy"][0]).max(1).argmin()
    assert_close(targets[start:][: len(values["policy"])].tolist(), values["policy"], 2e-3)


def test_a_scene_is_read_whole_and_written_with_the_same_keys(scene, names, values):
    assert_close(readings.whole_scene(scene), values["scene"], 1e-5)
    assert set(names["json"]["scene"]) - set(json_keys(scene_to_json(scene))) == set()


def test_a_modules_fit_ranks_the_grasps_as_it_did(scene, values):
    assert readings.module_fit(scene) == values["module_fit"]


def test_perceive_finds_the_bowl_with_the_weights_named_tabletop(run, values):
    (bowl,) = run("perceive")[0]["objects"]
    (old,) = values["tabletop"]["matches"]["the bowl"]
    assert bowl["position"] == pytest.approx(old["position"], abs=2e-3)


def test_a_checkpoint_answers_as_it_did(run, values):
    assert run("ask")["answer"] == values["answer"]


@pytest.mark.parametrize(("name", "status"), [("demo", 1), ("doctor", 0), ("modules list", 0)])
def test_a_command_keeps_its_keys(run, name, status):
    run(name, status)


def test_a_benchmark_resumes(run):
    (stored,) = lines("bench/episodes.jsonl")
    assert run("bench sim")["episodes"] == 2
    first, second = lines("bench/episodes.jsonl")
    assert (first, second["seed"]) == (stored, 1)
    assert set(stored) <= set(second)


def test_a_finished_benchmark_is_summed_up_as_it_was(run):
    old, new = json.loads(Path("bench-oracle/summary.json").read_text()), run("bench sim, oracle")
    for key in ("episodes", "success_rate", "interval", "failures", "attempted", "mean_seconds"):
        assert_close(new[key], old[key], 1e-9, key)
    assert new["episodes_per_minute"] is None


def test_a_question_run_resumes_and_is_scored(run, values):
    stored = lines("vsi/predictions.jsonl")
    old = json.loads(Path("vsi/summary.json").read_text())
    scored = run("vsi score")
    for key in ("questions", "overall", "constant_baseline", "unparsed"):
        assert_close(scored[key], old[key], 1e-9, key)
    assert run("vsi run")["questions"] == 4
    rows = lines("vsi/predictions.jsonl")
    assert [row["prediction"] for row in rows] == values["predictions"]
    assert all(was.items() <= row.items() for was, row in zip(stored, rows[:2], strict=True))
    assert run("vsi compare")["difference"] == 0


def test_a_training_set_resumes_and_trains_a_checkpoint_with_frame_weights(run):
    frames = {file: file.read_bytes() for file in Path("set/frames").iterdir()}
    weights = Path("checkpoint/weights.safetensors").read_bytes()
    trained = Path(run("train")["model"], "weights.safetensors").read_bytes()
    assert trained != weights
    run("data questions")
    assert {file: file.read_bytes() for file in Path("set/frames").iterdir()} == frames


def test_demonstrations_resume_and_teach_a_policy(run):
    pytest.importorskip("lerobot", reason="LeRobot needs Python 3.12")
    recorded = run("data record")
    assert (recorded["episodes"], recorded["frames"]) == (2, 24)
    policy = Path(run("policy train")["spatiolm"]["policy"], "policy.json")
    assert json.loads(policy.read_text())["sentences"] == ["pick up the red cube"]
