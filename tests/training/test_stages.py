import json
import pickle
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import tiny_models
import torch
from safetensors.torch import load_file
from spatio_perception import Perceiver, Visuals, load_image
from spatio_perception.data.dataset import Dataset, Manifest
from spatio_perception.training import loop
from spatio_perception.training.recipe import STAGES
from spatio_perception.training.stages import Compute, train
from spatio_robot import SpatioError
from spatio_sim.datasets.training_data import generate_questions

CPU = Compute("cpu")
PROGRAM = """
import json, pickle, resource, sys
from spatio_perception.training.stages import train
result = train(*pickle.loads(bytes.fromhex(sys.argv[1])))
if result["rank"] == 0:
    print(json.dumps({**result, "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}))
"""


def train_elsewhere(launcher, *arguments):
    words = [*launcher, sys.executable, "-c", PROGRAM, pickle.dumps(arguments).hex()]
    return json.loads(subprocess.check_output(words, text=True, timeout=600).splitlines()[-1])


def weights(folder):
    return load_file(folder / "weights.safetensors")


def changed(before, after):
    before, after = weights(before), weights(after)
    return {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}


def mean_difference(first, second):
    first, second = weights(first), weights(second)
    trained = [name for name in first if not name.startswith("novelty")]
    return (
        torch.cat([(first[name] - second[name]).flatten().float() for name in trained]).abs().mean()
    )


@pytest.fixture(scope="module")
def run(data, recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    train([data], out, replace(recipe, stages=STAGES), compute=CPU)
    return out


def test_a_resumed_data_set_equals_one_made_in_one_go(data, tmp_path):
    generate_questions(tmp_path, frames=11, seed=0)
    generate_questions(tmp_path, frames=13, seed=0)
    for name in ("frames/000012.jpg", "exchanges.jsonl"):
        assert (tmp_path / name).read_bytes() == (data / name).read_bytes()


def test_each_stage_trains_its_own_parts_and_leaves_a_usable_model(run, data):
    geometry = {"condition", "spatio_vision", "heads"}
    assert changed(run / "reader", run / "module") == {*geometry, "novelty"}
    assert changed(run / "module", run / "heads") == {"heads"}
    assert changed(run / "heads", run / "close-up") == {"close_up"}
    assert changed(run / "close-up", run / "language") - {"novelty"} == {*geometry, "voice"}
    assert Perceiver.load(run / "model").perceive(Dataset(data).image(0)).depth.min() > 0


def test_a_stage_leaves_curves_of_all_four_losses_and_depth_pictures(run):
    header, *rows = (run / "language/losses.csv").read_text().splitlines()
    assert (header.split(",")[:5], len(rows)) == (["step", "language", "token", "depth", "ray"], 6)
    assert "language" in "".join(
        ElementTree.parse(run / "language/losses.svg").getroot().itertext()
    )
    assert load_image(run / "language/depth.png").std() > 10


@pytest.mark.parametrize(
    ("name", "ignored"), [("no-sv-states", 0), ("no-encoder-skip", 1), ("both-inputs", None)]
)
def test_an_ablated_head_is_blind_to_just_that_input(run, name, ignored):
    heads = Perceiver.load(run / "ablations" / name, "cpu").model.heads
    inputs = [torch.randn(1, 4, 4, 16), torch.randn(1, 2, 64, 32)]
    base = heads(*inputs, torch.ones(1), None).instances.presence
    for index in range(2):
        other = [
            torch.randn_like(value) if position == index else value
            for position, value in enumerate(inputs)
        ]
        assert torch.equal(heads(*other, torch.ones(1), None).instances.presence, base) == (
            index == ignored
        )


@pytest.mark.thorough
def test_training_interrupted_in_every_stage_ends_with_the_same_weights(
    run, data, recipe, tmp_path, monkeypatch
):
    save, saves = loop._save, []

    def save_then_die(*arguments):
        save(*arguments)
        saves.append(arguments[0].stem)
        if saves.count(saves[-1]) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "SAVE_PERIOD", -1)
    monkeypatch.setattr(loop, "_save", save_then_die)
    for _ in STAGES[:-1]:
        with pytest.raises(KeyboardInterrupt):
            train([data], tmp_path, recipe, compute=CPU)
    train([data], tmp_path, recipe, compute=CPU)
    for name in ("model/weights.safetensors", "state/language.safetensors"):
        assert (tmp_path / name).read_bytes() == (run / name).read_bytes()


@pytest.mark.thorough
def test_two_processes_make_the_same_updates_as_one(run, data, recipe, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    assert (
        train_elsewhere(
            ["env", "GLOO_SOCKET_IFNAME=lo", *launcher], [data], tmp_path, recipe, None, CPU
        )["ranks"]
        == 2
    )
    assert mean_difference(tmp_path / "model", run / "model") < 0.01 * mean_difference(
        run / "reader", run / "model"
    )


@pytest.mark.thorough
def test_checkpointing_changes_nothing_and_mixed_precision_little(run, data, recipe, tmp_path):
    results = {}
    for name in ("plain", "checkpointing", "mixed_precision"):
        compute = CPU if name == "plain" else replace(CPU, **{name: True})
        results[name] = train(
            [data], tmp_path / name, replace(recipe, stages=("language",)), run / "model", compute
        )["stages"]["language"]
    assert not changed(tmp_path / "plain/model", tmp_path / "checkpointing/model")
    assert changed(tmp_path / "plain/model", tmp_path / "mixed_precision/model")
    assert results["mixed_precision"] == pytest.approx(results["plain"], rel=0.05, abs=0.02)


@pytest.mark.parametrize(
    ("mode", "moves_geometry"), [("frozen-geometry", False), ("language-only", True)]
)
def test_the_language_loss_can_train_alone(run, data, recipe, tmp_path, mode, moves_geometry):
    own = replace(recipe, stages=("language",), language_mode=mode)
    assert list(train([data], tmp_path, own, run / "close-up", CPU)["stages"]["language"]) == [
        "language"
    ]
    assert changed(run / "close-up", tmp_path / "model") >= {"voice", "spatio_vision"}
    before, after = (
        Perceiver.load(folder, "cpu").perceive(Dataset(data).image(0)).depth
        for folder in (run / "close-up", tmp_path / "model")
    )
    assert (before != after).any() == moves_geometry


@pytest.mark.thorough
def test_conversations_alone_teach_an_internvl_to_answer(data, recipe, tmp_path):
    stills = [str(Dataset(data).image_path(index)) for index in range(6)]
    turns = [{"role": "user", "content": "<image>how many?"}, {"role": "assistant", "content": "3"}]
    media = [
        *({"images": [still]} for still in stills),
        {"videos": [stills[:3]]},
        {"images": stills[:1]},
    ]
    (tmp_path / "chat.jsonl").write_text(
        "".join(json.dumps({"messages": turns * 2, **each}) + "\n" for each in media)
    )
    config = recipe.config.model_copy(
        update={"backbone": str(tiny_models.internvl(tmp_path / "vl"))}
    )
    own = replace(
        recipe, config=config, language=replace(recipe.language, epochs=8, learning_rate=1e-2)
    )
    result = train([tmp_path / "chat.jsonl"], tmp_path / "out", own, compute=CPU)
    _, first, *_, last = (tmp_path / "out/language/losses.csv").read_text().splitlines()
    assert list(result["stages"]) == ["language"]
    assert float(last.split(",")[1]) < float(first.split(",")[1]) - 0.02
    answerer = Perceiver.load(result["model"], "cpu").answerer()
    assert answerer.answer(Visuals([load_image(stills[0])]), ["how many?"], 2)[0].spatial


@pytest.mark.thorough
def test_memory_stays_flat_at_ten_times_the_data(data, recipe, tmp_path):
    source, peaks = Dataset(data), []
    for frames in (60, 600):
        copies = Dataset(tmp_path / f"data{frames}")
        (copies.folder / "frames").mkdir(parents=True)
        (copies.folder / "job.json").write_text("{}")
        for index in range(frames):
            for suffix in (".jpg", ".safetensors"):
                copies.image_path(index).with_suffix(suffix).symlink_to(
                    source.image_path(index % 13).with_suffix(suffix)
                )
        copies.finish(Manifest(frames, source.manifest.vocabulary))
        own = replace(recipe, stages=("module",)).scaled(effort=15 / frames)
        peaks.append(
            train_elsewhere([], [copies.folder], tmp_path / f"out{frames}", own, None, CPU)[
                "peak_mb"
            ]
        )
    # The further frames and their depth come to 380 MB.
    assert peaks[1] - peaks[0] < 60


def test_a_run_does_not_resume_under_another_recipe(run, data, recipe):
    with pytest.raises(SpatioError, match="other settings"):
        train([data], run, recipe.scaled(2), compute=CPU)


def test_an_unfinished_data_set_is_refused(tmp_path, recipe):
    with pytest.raises(SpatioError, match="spatio data scenes"):
        train([tmp_path], tmp_path / "out", recipe)
