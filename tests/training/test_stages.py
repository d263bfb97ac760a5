from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from spatio_perception import Perceiver, load_image
from spatio_perception.training import loop, losses, stages
from spatio_perception.training.dataset import Dataset
from spatio_perception.training.loop import Schedule
from spatio_perception.training.whitening import Whitening, whitened
from spatio_robot import SpatioError
from spatio_sim.training_data import generate_dataset
from transformers import Dinov2Config, Dinov2Model


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    generate_dataset(folder, frames=13, sentences=600, seed=0)
    return folder


@pytest.fixture(scope="module")
def recipe(tiny_config, tmp_path_factory):
    teacher = tmp_path_factory.mktemp("teacher")
    Dinov2Model(
        Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    ).save_pretrained(teacher)
    short = Schedule(epochs=2, batch_size=4, learning_rate=3e-3)
    return stages.Recipe(
        tiny_config,
        str(teacher),
        Schedule(1, 64, 1e-2),
        short,
        short,
        short,
        replace(short, epochs=1),
    )


@pytest.fixture(scope="module")
def run(data, recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    stages.train(data, out, "ablations", recipe, "cpu")
    return out


def test_token_loss_compares_similarities_whatever_the_widths():
    student = torch.tensor([[[1.0, 0], [0, 2]]])
    assert losses.token_loss(student, torch.tensor([[[3.0, 0, 0], [1, 1, 0]]])) == pytest.approx(
        0.5**0.5
    )
    assert losses.token_loss(student, 5 * student.flip(-1)) == 0


def test_the_best_confidence_is_a_fifth_over_the_error():
    candidates = torch.linspace(1, 10, 91)
    costs = torch.stack(
        [losses.confident_error(torch.tensor(0.04), confidence) for confidence in candidates]
    )
    assert candidates[costs.argmin()] == pytest.approx(5)


def test_whitening_leaves_the_layer_as_it_was():
    layer, rows = torch.nn.Linear(8, 3), torch.randn(50, 8) @ torch.randn(8, 8)
    before = layer(rows)
    with whitened([(layer, Whitening(rows))]):
        torch.testing.assert_close(layer(rows), before, atol=1e-4, rtol=1e-4)
    assert set(layer.state_dict()) == {"weight", "bias"}


def test_a_resumed_data_set_equals_one_made_in_one_go(data, tmp_path):
    generate_dataset(tmp_path, frames=11, sentences=4, seed=0)
    generate_dataset(tmp_path, frames=13, sentences=600, seed=0)
    assert (
        Dataset(tmp_path).image_path(12).read_bytes() == Dataset(data).image_path(12).read_bytes()
    )
    assert Dataset(tmp_path).sentences() == Dataset(data).sentences()


def test_each_stage_trains_its_own_parts_and_leaves_a_usable_model(run, data):
    reader, module, heads = (
        load_file(run / stage / "weights.safetensors") for stage in ("reader", "module", "heads")
    )

    def changed(before, after):
        return {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}

    assert changed(reader, module) == {
        "condition",
        "spatio_vision",
        "heads",
        "novelty",
        "encoder_mean",
        "encoder_scale",
    }
    assert changed(module, heads) == {"heads"}
    assert module["spatio_vision.blocks.0.out_zero_proj.weight"].any()
    assert (
        Perceiver.load(run / "module").perceive(load_image(Dataset(data).image_path(0))).depth.min()
        > 0
    )


@pytest.mark.parametrize(
    ("name", "ignored"), [("no-sv-states", 0), ("no-encoder-skip", 1), ("both-inputs", None)]
)
def test_an_ablated_head_is_blind_to_just_that_input(run, name, ignored):
    heads = Perceiver.load(run / "ablations" / name, "cpu")._model.heads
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
    for _ in ("reader", "module", "heads", "close-up"):
        with pytest.raises(KeyboardInterrupt):
            stages.train(data, tmp_path, "close-up", recipe, "cpu")
    stages.train(data, tmp_path, "close-up", recipe, "cpu")
    assert (tmp_path / "close-up/weights.safetensors").read_bytes() == (
        run / "close-up/weights.safetensors"
    ).read_bytes()


def test_a_run_does_not_resume_under_another_recipe(run, data, recipe):
    with pytest.raises(SpatioError, match="other settings"):
        stages.train(data, run, "heads", recipe.scaled(2), "cpu")


def test_an_unfinished_data_set_is_refused(tmp_path, recipe):
    with pytest.raises(SpatioError, match="spatio data scenes"):
        stages.train(tmp_path, tmp_path / "out", "heads", recipe)
