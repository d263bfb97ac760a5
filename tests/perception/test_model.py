import json
from contextlib import ExitStack

import numpy as np
import pytest
import torch
from spatio_perception import Perceiver, Visuals, checkpoint
from spatio_perception.answering.spatial import ModuleAnswerer
from spatio_perception.detection.tabletop.growth import grow
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.language.vocabulary import Vocabulary
from spatio_perception.model.heads.reader import text_states
from spatio_perception.model.spatiolm import Encoded
from spatio_robot import SpatioError


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def model(tiny_config):
    return TabletopModel(checkpoint.load_backbone(tiny_config.backbone, "cpu"), tiny_config).eval()


def scramble(model):
    """Stand in for training: no projection is zero any more."""
    for parameter in model.parameters():
        parameter.add_(0.05 * torch.randn_like(parameter))
    return model


def pictures(count, side=64):
    return list(np.random.default_rng(count).integers(0, 256, (count, side, side, 3), np.uint8))


def logits(model, images, module):
    """transformers' own forward pass, from ids and pixels."""
    backbone, size = model.backbone, model.config.image_size
    ids = backbone.prompt_ids(len(images), backbone.tokens_across(size) ** 2, "how far?")
    encoded = model.encode(images)
    with ExitStack() as hooks:
        if module:
            subject = model.subjects(encoded, images, ["how far?"])
            hooks.enter_context(model.attached(encoded, ids))
            hooks.enter_context(
                backbone.model.lm_head.register_forward_pre_hook(
                    lambda _, inputs: model.voice(inputs[0], subject)
                )
            )
        pixels = backbone.pixels(images, size)[None]
        return backbone.model(input_ids=ids[None], pixel_values=pixels).logits[0]


@pytest.mark.parametrize("frames", [1, 3])
def test_an_untrained_module_changes_no_logit(model, frames):
    assert torch.equal(
        logits(model, pictures(frames), True), logits(model, pictures(frames), False)
    )


def test_a_trained_module_changes_logits_only_while_it_is_on(model):
    base = logits(model, pictures(2), False)
    assert not torch.allclose(logits(scramble(model), pictures(2), True), base, atol=1e-3)
    assert torch.equal(logits(model, pictures(2), False), base)


def test_the_shipped_module_switched_off_gives_the_real_backbone_exactly(shipped):
    before, on, after = (
        logits(shipped.model, pictures(1), module) for module in (False, True, False)
    )
    assert torch.equal(before, after)
    assert not torch.allclose(before, on, atol=0.1)


def test_stopping_at_the_last_tap_gives_the_states_of_a_whole_pass(model):
    backbone, encoded = scramble(model).backbone, model.encode(pictures(2))
    is_vision = backbone.prompt_ids(2, 4, "how far?") == backbone.image_token_id
    condition = model.condition(encoded.patches[:, :, -1])
    with model.spatio_vision.attached(backbone, condition, is_vision) as whole:
        logits(model, pictures(2), False)
    torch.testing.assert_close(model.sv_states(encoded), torch.stack(whole, dim=2))


def test_decoding_from_the_cache_matches_a_fresh_pass_with_the_module(model):
    answerer, backbone = ModuleAnswerer(scramble(model), {}), model.backbone
    fresh, steps = logits(model, pictures(1), True)[-1], []
    with backbone.model.lm_head.register_forward_hook(lambda _, __, output: steps.append(output)):
        answerer.answer(Visuals(pictures(1)), ["how many cubes are there?", "how far?"], 1)
    torch.testing.assert_close(steps[0][1], fresh, atol=1e-4, rtol=1e-4)


def test_new_words_leave_everything_that_was_learnt_as_it_was(model):
    grown = grow(scramble(model), Vocabulary(("mug", "cube"), ("pink",), ("mug",)))
    assert (grown.config.kinds[-1], grown.config.containers[-1]) == ("mug", "mug")
    before, after = (each(each.encode(pictures(1)), torch.ones(1)) for each in (model, grown))
    torch.testing.assert_close(after.geometry.depth, before.geometry.depth)
    torch.testing.assert_close(after.instances.presence, before.instances.presence)
    torch.testing.assert_close(after.instances.colour[..., :-1], before.instances.colour)
    states, _ = text_states(model.backbone, ["lift the cube"], 2)
    # "Any" and "unknown" stay last.
    torch.testing.assert_close(
        grown.reader(states).kind[..., [0, 1, 2, 3, 4, 6, 7]], model.reader(states).kind
    )


def test_frames_meet_only_in_the_global_layer_which_looks_both_ways(model):
    block = scramble(model).spatio_vision.blocks[0]
    within = []
    block.frame_layer.register_forward_hook(lambda _, __, output: within.append(output))
    rows, state = torch.randn(1, 2, 4, 32), torch.randn(1, 2, 4, 16)
    changed = rows.clone()
    changed[0, 1, -1] = torch.randn(32)
    before, after = block(rows, state), block(changed, state)
    assert torch.equal(within[0][0], within[1][0])
    assert not torch.allclose(within[0][1, 0], within[1][1, 0])
    assert not torch.allclose(before[0, 0, 0], after[0, 0, 0])


def test_samples_of_several_frames_do_not_mix_in_a_batch(model):
    samples = [scramble(model).encode(pictures(6)[start : start + 3]) for start in (0, 3)]
    both = model(Encoded(*map(torch.cat, zip(*samples, strict=True))), torch.ones(6)).geometry
    second = model(samples[1], torch.ones(3)).geometry
    assert both.rays.shape == (6, 6, 16, 16)
    torch.testing.assert_close(both.depth[3:], second.depth, atol=1e-4, rtol=1e-4)


def test_padding_does_not_change_how_a_sentence_is_read(model):
    alone, _ = text_states(model.backbone, ["lift it"], 2)
    padded, _ = text_states(model.backbone, ["lift it", "put the red cube in the bowl"], 2)
    torch.testing.assert_close(model.reader(padded).verb[0], model.reader(alone).verb[0])


def test_a_checkpoint_holds_no_backbone_and_loads_back(model, tmp_path):
    checkpoint.save_checkpoint(scramble(model), tmp_path)
    image = np.random.default_rng(0).integers(0, 256, (30, 50, 3), dtype=np.uint8)
    loaded = Perceiver.load(tmp_path, "cpu").perceive(image)
    np.testing.assert_allclose(loaded.depth, Perceiver(model).perceive(image).depth, rtol=0.02)
    assert not {id(weight) for weight in model.backbone.model.parameters()} & set(
        map(id, model.parameters())
    )


def test_a_broken_checkpoint_is_named(model, tmp_path):
    checkpoint.save_checkpoint(model, tmp_path)
    config = json.loads((tmp_path / "spatio.json").read_text())
    (tmp_path / "weights.safetensors").write_bytes(b"half")
    with pytest.raises(SpatioError, match=r"weights\.safetensors is damaged"):
        Perceiver.load(tmp_path)
    (tmp_path / "spatio.json").write_text(json.dumps({**config, "taps": "many"}))
    with pytest.raises(SpatioError, match="taps"):
        Perceiver.load(tmp_path)


def test_the_shipped_weights_are_at_most_15_megabytes():
    assert (checkpoint.locate("tabletop-0.2") / checkpoint.WEIGHTS_FILE).stat().st_size <= 15e6
