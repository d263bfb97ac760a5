"""The open-vocabulary model on tiny random backbones: from rendering to a Scene."""

from dataclasses import replace

import numpy as np
import pytest
import tiny_models
import torch
from spatio_perception import Perceiver, checkpoint
from spatio_perception.data.dataset import Dataset
from spatio_perception.model.config import OpenConfig
from spatio_perception.training import adaptation, stages
from spatio_perception.training.muon import orthogonalised
from spatio_perception.training.recipe import Recipe
from spatio_robot import SpatioError
from spatio_sim.datasets.everyday import generate_everyday
from spatio_sim.emulator.owner import Owner
from spatio_sim.world.workshop import CAMERA


@pytest.fixture(scope="module")
def trained(tiny_config, tiny_dino, tmp_path_factory):
    folder = tmp_path_factory.mktemp("open")
    generate_everyday(folder / "data", 5, 0)
    settings = tiny_config.model_dump(exclude={"kinds", "colours", "containers"})
    namer = str(tiny_models.siglip(folder / "siglip"))
    recipe = Recipe.open(
        OpenConfig(
            **settings,
            geometry_encoder=str(tiny_dino),
            geometry_depths=(1,),
            geometry_patches=96,
            namer=namer,
        )
    )
    recipe = replace(recipe, sentences=100, stages=("ablations",))
    reports = stages.train([folder / "data"], folder / "run", recipe, None, stages.Compute("cpu"))
    return folder, reports["stages"]


def load(folder):
    return Perceiver.load(folder, "cpu", "float32", "spatiolm")


def test_every_stage_runs_and_the_losses_fall(trained):
    folder, reports = trained
    assert list(reports)[:3] == ["module", "heads", "reader"]
    curves = np.genfromtxt(folder / "run/heads/losses.csv", delimiter=",", names=True)
    for name in ("mask", "classes", "box", "tilt"):
        assert curves[name][-1] < curves[name][0], name


@pytest.mark.parametrize("shape", [(48, 64), (90, 40), (16, 900)])
def test_a_picture_of_any_shape_gives_maps_of_that_shape(trained, shape):
    image = np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8)
    seen = load(trained[0] / "run/model").perceive(
        image, find=["a mug"], features=["spatiolm", "vlm"]
    )
    assert seen.depth.shape == seen.confidence.shape == shape
    assert np.isfinite(seen.depth).all()
    assert {len(cells) for cells in seen.scene.features.values()} == {256}


@pytest.mark.parametrize(
    ("name", "deaf_to"), [("all-inputs", None), ("no-sv-states", 0), ("no-geometry-encoder", 1)]
)
def test_an_ablation_ignores_its_input_alone(trained, name, deaf_to):
    from spatio_perception.model.streaming.memory import Memory

    model, image = (
        load(trained[0] / "run/ablations" / name).model,
        Dataset(trained[0] / "data").image(0),
    )
    states = Memory(model).look(image, None, None).states
    patches, geometry = states.encoders
    changed = [states._replace(sv=-states.sv), states._replace(encoders=[patches, -geometry])]
    before = model.survey(states, image, None)[0]
    same = [torch.equal(model.survey(other, image, None)[0], before) for other in changed]
    assert same == [deaf_to == 0, deaf_to == 1]


def test_a_stream_encodes_what_changed_in_both_encoders(trained):
    perceiver, image = load(trained[0] / "run/model"), Dataset(trained[0] / "data").image(0)
    stream = perceiver.stream()
    stream.perceive(image)
    image[:60, :60] = 255 - image[:60, :60]
    seen = stream.perceive(image)
    assert 0 < seen.encoded < 0.15
    np.testing.assert_allclose(seen.raw_depth, perceiver.perceive(image).raw_depth, rtol=0.05)


@pytest.mark.thorough
def test_adapting_needs_no_names(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("spatio_perception.detection.choice.DEFAULT_DETECTOR", "spatiolm")
    owner = Owner(0)
    table = adaptation.Table(
        CAMERA, 10, lambda folder: owner.capture(folder, 10), owner.mask_teachers
    )
    recipe = Recipe.open().for_fine_tuning()
    report = adaptation.adapt(
        table, trained[0] / "run/model", tmp_path, recipe, stages.Compute("cpu")
    )
    assert report["labels"]["objects"]["masked"] > 10
    assert report["after"]["depth_abs_rel"] < report["before"]["depth_abs_rel"]


def test_tokens_of_a_square_picture_are_the_stock_connectors(tiny_backbone):
    backbone, pixels = (
        checkpoint.load_backbone(str(tiny_backbone), "cpu"),
        torch.randn(2, 3, 64, 64),
    )
    parts = backbone.model.model
    stock = parts.connector(parts.vision_model(pixel_values=pixels).last_hidden_state)
    torch.testing.assert_close(backbone.vision_tokens(pixels), stock)


@pytest.mark.parametrize("shape", [(20, 50), (50, 20)])
def test_muon_keeps_the_singular_vectors_and_levels_the_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalised(matrix) @ right.T
    torch.testing.assert_close(core, core.diagonal().diag(), atol=1e-4, rtol=0)
    assert 0.6 < core.diagonal().min() < core.diagonal().max() < 1.25


@pytest.mark.parametrize(
    ("detector", "words"),
    [
        ("yolo", "Unknown detector 'yolo'"),
        ("", "Unknown detector"),
        ("nobody/nothing", "Cannot download"),
    ],
)
def test_a_detector_that_cannot_be_had_is_named(trained, monkeypatch, detector, words):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(SpatioError, match=words):
        Perceiver.load(trained[0] / "run/model", "cpu", detector=detector)


def test_a_fixed_vocabulary_detector_can_give_the_boxes(trained, tmp_path):
    from spatio_perception.detection.detectors import Detectors

    image = Dataset(trained[0] / "data").image(0)
    boxes, scores = Detectors(
        str(tiny_models.yolos(tmp_path)), torch.device("cpu"), torch.float32
    ).detect(image)
    assert len(boxes) == len(scores) > 0
    assert ((boxes >= 0) & (boxes <= 2 * image.shape[1::-1])).all()
