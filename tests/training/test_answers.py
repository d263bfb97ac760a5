"""Training an answer module, on tiny random backbones."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tiny_models
import torch
from spatio_perception import Perceiver, Visuals, checkpoint
from spatio_perception.answering.module import AnswerModuleAnswerer
from spatio_perception.data.dataset import Dataset
from spatio_perception.model.answer_module import AnswerConfig, AnswerModule
from spatio_perception.model.config import OpenConfig
from spatio_perception.training import stages
from spatio_perception.training.answers.samples import Samples
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.recipe import Recipe
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import ALONE
from spatio_sim.datasets.life_size import generate_life_size

RECIPE = Recipe.answers().scaled(effort=0.3)


@pytest.fixture(scope="module")
def folder(tiny_config, tiny_dino, tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    generate_life_size(folder / "data", 9, 0)
    config = OpenConfig(
        **tiny_config.model_dump(exclude={"kinds", "colours", "containers"}),
        geometry_encoder=str(tiny_dino),
        geometry_depths=(1,),
        geometry_patches=96,
        namer=str(tiny_models.siglip(folder / "siglip")),
    )
    torch.manual_seed(0)
    model = checkpoint.new_model(checkpoint.load_backbone(config.backbone, "cpu"), config)
    checkpoint.save_checkpoint(model, folder / "start")
    train(folder, "run", replace(RECIPE, stages=("language", "ablations")))
    return folder


def train(folder, out, recipe=RECIPE):
    return stages.train(
        [folder / "data"], folder / out, recipe, folder / "start", stages.Compute("cpu")
    )


def first_logits(answerer, visuals):
    kept = []
    with answerer.backbone.model.lm_head.register_forward_hook(lambda *call: kept.append(call[2])):
        answerer.answer(visuals, ["how far is A?"], 1)
    return kept[0]


def test_all_the_losses_are_used_and_the_geometry_is_untouched(folder):
    curves = np.genfromtxt(folder / "run/language/losses.csv", delimiter=",", names=True)
    assert {"language", "token", "depth", "ray", "general"} < set(curves.dtype.names)
    assert curves["language"][-1] < curves["language"][0]
    alone = np.genfromtxt(
        folder / "run/ablations/language-only/losses.csv", delimiter=",", names=True
    )
    assert not {"token", "depth", "ray", "readout"} & set(alone.dtype.names)
    assert checkpoint.fingerprint(folder / "run/model") == checkpoint.fingerprint(folder / "start")


@pytest.mark.parametrize("name", ["model", "ablations/lora", "ablations/language-only"])
def test_a_trained_module_changes_answers_only_while_it_is_on(folder, name):
    perceiver = Perceiver.load(folder / "run" / name, "cpu", "float32", "spatiolm")
    visuals = Visuals([Dataset(folder / "data").image(frame) for frame in (6, 7)]).with_points(
        {"A": (50, 60, 1)}
    )
    before, on, after = (
        first_logits(perceiver.answerer(kind), visuals) for kind in ("base", "module", "base")
    )
    assert torch.equal(before, after) and not torch.equal(before, on)
    new = AnswerModule(perceiver.model, AnswerConfig().fitted_to(perceiver.model.backbone)).eval()
    untrained = AnswerModuleAnswerer(
        SimpleNamespace(model=perceiver.model, module=new, fingerprint=""), {}
    )
    assert torch.equal(first_logits(untrained, visuals), before)


def test_a_samples_answers_are_those_of_its_marks(folder):
    data, model = Dataset(folder / "data"), checkpoint.load_checkpoint(folder / "start", "cpu")
    samples, checked = Samples(model, Corpus([data]), folder / "run/cache", ALONE), 0
    assert [6, 7] in samples.frames
    for row, frames in enumerate(samples.frames):
        marked = samples.mark(row, samples.geometry(row), np.random.default_rng(row))
        for image, frame, places in zip(marked.images, frames, marked.places, strict=True):
            labels = data.labels(frame)
            for mark in np.flatnonzero(np.isfinite(places[:, 0])):
                u, v = (places[mark] * image.shape[1::-1] - 0.5).round().astype(int)
                assert image[v, u].tolist() == [[255, 0, 255], [0, 255, 255]][mark]
                point = labels.camera.rays([u, v]) * labels.depth.values[v, u]
                assert marked.quantities[mark] == pytest.approx(np.linalg.norm(point), rel=1e-3)
                checked += 1
    assert checked > 8


def test_a_run_that_was_cut_short_ends_with_the_same_weights(folder):
    shutil.copytree(folder / "run", folder / "again")
    for name in ("again/language", "again/model"):
        shutil.rmtree(folder / name)
    (folder / "again/state/language.safetensors").unlink()
    train(folder, "again")
    first, second = (
        checkpoint.answer_fingerprint(folder / name / "model") for name in ("run", "again")
    )
    assert first == second


def test_answers_need_trained_geometry(folder):
    with pytest.raises(SpatioError, match="once its geometry is trained"):
        stages.train([folder / "data"], folder / "new", RECIPE, None, stages.Compute("cpu"))
    with pytest.raises(SpatioError, match="no language training"):
        Perceiver.load(folder / "start", "cpu", "float32", "spatiolm").answerer("module")
