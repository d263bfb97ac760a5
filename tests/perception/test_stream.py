from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import tiny_models
import torch
from spatio_perception import Perceiver
from spatio_perception.checkpoint import load_backbone
from spatio_perception.model import compilation
from spatio_perception.model.streaming import memory
from spatio_perception.model.streaming.patchwise import Context, encode_patches, keeping
from spatio_robot import Camera, Pose
from spatio_sim.demo import demo_episode
from spatio_sim.world.world import World

LIFT = "pick up the red cube"
CAMERA = Camera.from_field_of_view(64, 64, 1.0, Pose.looking_at([0.5, 0, 0.4], [0.2, 0, 0]))


def picture(seed):
    return (
        np.random.default_rng(seed).integers(0, 255, (8, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    )


@pytest.fixture
def tiny(tiny_model):
    return Perceiver.load(tiny_model, "cpu")


@pytest.mark.parametrize("family", [tiny_models.smolvlm, tiny_models.internvl])
def test_patches_encoded_alone_get_the_states_that_transformers_gives(family, tmp_path):
    backbone, depths = load_backbone(str(family(tmp_path)), "cpu"), (1, 2)
    before, after = picture(0), picture(0)
    after[:8, 8:24] = 255 - after[:8, 8:24]
    first, second = (backbone.pixels([image], 64) for image in (before, after))
    with keeping(backbone, contexts := [Context(), Context()]):
        backbone.encode(first, depths)
    stock = backbone.encode(second, depths)[1][0]
    # The first layer sees no stale states, so it is exact. With every patch renewed, all are.
    few = encode_patches(backbone, second, torch.tensor([1, 2]), contexts, depths)
    torch.testing.assert_close(few[0], stock[0, 1:3])
    torch.testing.assert_close(
        encode_patches(backbone, second, torch.arange(64), contexts, depths), stock
    )


def test_only_what_changed_is_encoded_and_slow_change_adds_up(tiny):
    stream, image = tiny.stream(), picture(0) // 2
    assert [stream.perceive(image, CAMERA).encoded for _ in range(2)] == [1, 0]
    shares = []
    for _ in range(3):
        image[:8, :16] += 4
        shares.append(stream.perceive(image, CAMERA).encoded)
    assert shares == [0, 0, 2 / 64]


@pytest.mark.parametrize(
    "mode", [torch.inference_mode, lambda on: torch.autocast("cpu", enabled=on)]
)
@pytest.mark.parametrize("switches", [(True, False), (False, True)])
def test_a_stream_may_be_called_in_and_out_of_torchs_modes(tiny, mode, switches):
    stream, image, shares = tiny.stream(), picture(0), []
    for on in switches:
        image[:8, :16] = 255 - image[:8, :16]
        with mode(on):
            shares.append(stream.perceive(image, CAMERA).encoded)
    assert shares == [1, 2 / 64]


def test_two_cameras_streams_may_run_on_two_threads(tiny):
    def watch(seed):
        stream, image = tiny.stream(), picture(seed)
        for step in range(16):
            image[:8, 4 * step : 4 * step + 4] += 128
            depth = stream.perceive(image, CAMERA).depth
        return depth

    alone = [watch(seed) for seed in (0, 1)]
    with ThreadPoolExecutor(2) as threads:
        np.testing.assert_allclose(list(threads.map(watch, (0, 1))), alone, rtol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        {"instruction": "pick up the ball"},
        {"find": ["the bowl"]},
        {"image": picture(1)},
        {"camera": replace(CAMERA, fx=70.0)},
        {
            "camera": replace(
                CAMERA, base_from_camera=Pose.looking_at([0.5, 0.01, 0.4], [0.2, 0, 0])
            )
        },
    ],
)
def test_a_new_view_or_sentence_gets_a_full_pass(tiny, change):
    stream, first = tiny.stream(), {"image": picture(0), "camera": CAMERA, "instruction": LIFT}
    stream.perceive(**first)
    seen = stream.perceive(**first | change)
    assert seen.encoded == 1
    np.testing.assert_allclose(seen.raw_depth, tiny.perceive(**first | change).raw_depth, rtol=1e-5)


def test_a_busy_stream_is_renewed_now_and_then(tiny, monkeypatch):
    monkeypatch.setattr(memory, "MAX_UPDATES", 2)
    stream, image, full = tiny.stream(), picture(0), []
    for _ in range(5):
        image[:8, :8] += 128
        full.append(stream.perceive(image).encoded == 1)
    assert full == [True, False, False, True, False]


def test_a_picture_that_has_settled_gets_one_full_pass(tiny, monkeypatch):
    monkeypatch.setattr(memory, "SETTLED", 2)
    stream, image = tiny.stream(), picture(0)
    stream.perceive(image)
    image[:8, :8] += 128
    assert [stream.perceive(image).encoded for _ in range(8)] == [1 / 64, 0, 0, 1, 0, 0, 0, 0]


def test_a_batch_gives_each_picture_its_own_pass_and_makes_it_only_once(tiny, monkeypatch):
    images = [picture(seed) for seed in range(3)]
    alone = [tiny.perceive(image, features=["vlm"]).scene.features["vlm"] for image in images]
    ready = tiny.read_ahead(images)
    assert ready.pop().perceive(images[0], features=["vlm"]).scene.features["vlm"] == pytest.approx(
        alone[0], abs=1e-2
    )
    monkeypatch.setattr(tiny.model, "run_module", None)
    for own, image, expected in zip(ready, images, alone, strict=False):
        assert own.perceive(image, features=["vlm"]).scene.features["vlm"] == pytest.approx(
            expected, abs=1e-2
        )


def test_the_stream_finds_a_thing_that_has_jumped_and_loses_one_that_is_gone(shipped):
    layout, stream = demo_episode(None, None, "red cube,bowl", 0).layout, shipped.stream()
    with closing(World(layout)) as world:

        def look(place):
            world.move_item(0, Pose(np.eye(3), place))
            return stream.perceive(world.photograph(), layout.camera, instruction=LIFT)

        start = np.array(layout.items[0].position)
        look(start)
        moved = start * [1, 0, 1] + [0.09, 0, 0]
        seen, gone = look(moved), look(start + np.array([0, 0, 5]))
    (cube,) = seen.scene.matches["the red cube"]
    assert np.linalg.norm(cube.position - moved) < 0.004
    assert (gone.scene.best("the red cube"), 0 < seen.encoded < 0.1, gone.encoded < 0.1) == (
        None,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("scale", "seconds", "kept"), [(1, 1, True), (1, 2, False), (1.1, 1, False)]
)
def test_compiled_code_is_kept_only_if_it_is_right_and_faster(
    tiny, monkeypatch, scale, seconds, kept
):
    monkeypatch.setattr(torch, "compile", lambda plain, **_: lambda rows: scale * plain(rows))
    monkeypatch.setattr(
        compilation, "_seconds", lambda f, _: 2 if hasattr(f, "__self__") else seconds
    )
    assert compilation.compile_if_faster(tiny.model) == kept
    assert ("forward" in vars(tiny.model.backbone.encoder_layers[-1].mlp)) == kept
