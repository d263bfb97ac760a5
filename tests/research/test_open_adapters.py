"""The adapters and data tools with an open-vocabulary model, on tiny random backbones."""

from dataclasses import replace

import numpy as np
import pytest
import tiny_models
import torch
from spatio_perception import Perceiver, checkpoint
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.labels import DepthLabel, FrameLabels, MaskLabels
from spatio_perception.geometry.plane import Plane
from spatio_perception.model.config import OpenConfig
from spatio_perception.model.open import OpenModel
from spatio_perception.model.shipped import DEFAULT, TABLETOP_FINGERPRINT, choose_model
from spatio_perception.scene.segmentation import FIRST_OBJECT, TABLE
from spatio_perception.training import loop
from spatio_perception.training.recipe import Recipe
from spatio_perception.training.stages import Compute, train
from spatio_research.common.training_sets import features_under, shapes_of
from spatio_research.fits import Fit
from spatio_research.methods.fastervar.plugin import CoarseFirst
from spatio_research.methods.kernelcraft import kernels
from spatio_research.methods.kernelcraft.plugin import VerifiedKernels
from spatio_research.methods.msrl import plugin as msrl
from spatio_research.methods.patterning import plugin as patterning
from spatio_research.study.study import Study
from spatio_robot import Camera, Plugins, Pose
from spatio_sim.datasets.everyday import generate_everyday
from spatio_sim.datasets.training_data import generate_scenes

IMAGE = np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8)


@pytest.fixture(scope="module")
def folder(tiny_config, tiny_dino, tmp_path_factory):
    """A checkpoint whose dense head says something, as a new one does not."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("open")
    config = OpenConfig(
        **tiny_config.model_dump(exclude={"kinds", "colours", "containers"}),
        geometry_encoder=str(tiny_dino),
        geometry_depths=(1,),
        geometry_patches=96,
        namer=str(tiny_models.siglip(folder / "siglip")),
        forms=tiny_config.kinds,
        colour_terms=tiny_config.colours,
    )
    model = OpenModel(checkpoint.load_backbone(config.backbone, "cpu"), config)
    torch.nn.init.normal_(model.heads.dense.output.weight[5:], std=0.02)
    checkpoint.save_checkpoint(model, folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def loaded(folder):
    return Perceiver.load(folder, "cpu", "float32", "spatiolm")


@pytest.fixture
def perceiver(loaded):
    yield loaded
    loaded.model.adaptations.close()
    loaded.model.alterations.clear()


def test_neither_adapter_calls_for_the_old_weights_and_each_model_has_its_fit():
    assert choose_model(None, Plugins(["model"], adapter=["fastervar", "kernelcraft"])) is None
    adapter = CoarseFirst()
    assert adapter.fit.model == checkpoint.fingerprint(checkpoint.locate(DEFAULT))
    adapter.check(TABLETOP_FINGERPRINT)
    assert "of the one before" in adapter.note


def test_a_cheaper_fine_stage_changes_the_depth_and_says_so(perceiver):
    full = perceiver.perceive(IMAGE).raw_depth
    adapter = CoarseFirst(Fit("fastervar", None, {}, {"shares": [0.4]}))
    adapter.attach(perceiver.model, perceiver.fingerprint)
    assert 0 < np.abs(perceiver.perceive(IMAGE).raw_depth / full - 1).mean() < 0.1
    assert adapter.note == "computes 40% of the finest stage"
    assert perceiver.fingerprint.endswith("+fastervar=0.4")


def test_kernels_reach_a_stream_and_the_namer_and_leave_again(perceiver, monkeypatch):
    def outputs():
        stream, changed = perceiver.stream(), IMAGE.copy()
        changed[:20, :20] = 0
        return [stream.perceive(image).raw_depth for image in (IMAGE, changed)]

    def embedding():
        return perceiver._observer._namer.embed(IMAGE, np.array([[0, 0, 50, 50]]))

    calls, kernel = [], kernels.attention_by_products()
    monkeypatch.setattr(
        kernels,
        "attention_by_products",
        lambda: lambda *given: calls.append(given) or kernel(*given),
    )
    depths, crop = outputs(), embedding()
    chosen = {"attention": "attention_by_products", "gelu": "gelu_by_sigmoid"}
    winners = {name: [f"{kernels.__name__}:{own}", None] for name, own in chosen.items()}
    adapter = VerifiedKernels(Fit("kernelcraft", None, {}, {"winners": winners}))
    adapter.attach(perceiver.model, perceiver.fingerprint)
    assert adapter.note == "runs verified kernels for gelu, attention"
    calls.clear()
    np.testing.assert_allclose(embedding(), crop, atol=1e-4)
    assert calls
    np.testing.assert_allclose(outputs(), depths, rtol=1e-3)
    assert any(queries.shape[2] < keys.shape[2] for queries, keys, _ in calls)
    perceiver.model.adaptations.close()
    calls.clear()
    assert np.array_equal(embedding(), crop) and not calls


def test_a_shape_is_measured_from_its_mask_and_its_depth():
    downwards = Pose(np.diag([1.0, -1, -1]), np.array([0, 0, 0.5]))
    camera = Camera(100, 80, 100, 100, 49.5, 39.5, base_from_camera=downwards)
    owners, depth = (
        np.full((80, 100), TABLE, np.uint8),
        Plane.of(camera).depth_along(camera.ray_grid()),
    )
    owners[20:40, 10:30], depth[20:40, 10:30] = FIRST_OBJECT + 1, 0.47
    masks = MaskLabels(owners, np.zeros((2, 7)), np.zeros((2, 3)), ["ball", "cube"], ["", ""])
    shapes = shapes_of(FrameLabels(1.25, camera, DepthLabel(depth), masks=masks))
    assert shapes.forms == ["cube"]
    assert [*shapes.widths, *shapes.heights] == pytest.approx([0.1, 0.03])
    grid = np.arange(12.0).reshape(3, 4, 1)
    assert features_under(grid, shapes.boxes).item() == np.mean([0, 1, 4, 5])
    assert not shapes_of(FrameLabels(1.25, None, DepthLabel(depth), masks=masks)).forms


@pytest.mark.thorough
def test_both_tools_weigh_an_everyday_set_and_training_draws_by_them(
    perceiver, folder, tmp_path, monkeypatch
):
    data, study = tmp_path / "data", Study(tmp_path, perceiver)
    generate_everyday(data, 15, 0)
    fits = [patterning.fit(study, data), msrl.fit(study, data, clusters=4)]
    assert fits[0].notes["target"] == "height" and all(np.ptp(one.weights) > 0.05 for one in fits)
    files = [tmp_path / "patterning.json", tmp_path / "msrl.json"]
    for one, file in zip(fits, files, strict=True):
        one.save(file)
    drawn, draw = [], loop.draw_epoch
    monkeypatch.setattr(loop, "draw_epoch", lambda *given: drawn.append(given[1]) or draw(*given))
    recipe = replace(Recipe.open(), stages=("heads",)).scaled(effort=1 / 12)
    train([data], tmp_path / "run", recipe, folder, Compute("cpu"), files)
    both = np.prod([one.weights for one in fits], axis=0)
    assert len(both) == Dataset(data).manifest.frames
    assert drawn[0] == pytest.approx(both[:14] / both.mean())


@pytest.mark.thorough
def test_a_set_without_masks_is_still_weighed_against_apparent_size(perceiver, tmp_path):
    generate_scenes(tmp_path / "data", 15, 0)
    weights = patterning.fit(Study(tmp_path, perceiver), tmp_path / "data")
    assert weights.notes["target"] == "distance" and np.ptp(weights.weights) > 0.05
