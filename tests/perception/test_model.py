import json

import numpy as np
import pytest
import torch
from spatio_perception import Perceiver
from spatio_perception.model import checkpoint
from spatio_perception.model.prefix import compute_prefix
from spatio_perception.model.reader import text_states
from spatio_perception.model.spatiolm import SpatioLM
from spatio_robot import SpatioError


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def model(tiny_config):
    return SpatioLM(checkpoint.load_backbone(tiny_config.backbone, "cpu"), tiny_config).eval()


def scramble(model):
    """Stand in for training: no projection is zero any more."""
    for parameter in model.parameters():
        parameter.add_(0.05 * torch.randn_like(parameter))
    return model


def stock_logits(backbone, pixels, text):
    """transformers' own forward pass, from ids and pixels."""
    tokens = (pixels.shape[-1] // backbone.patch_size // backbone.merge) ** 2
    ids = backbone.prompt_ids(len(pixels), tokens, text)
    return backbone.model(input_ids=ids[None], pixel_values=pixels[None]).logits[0]


@pytest.mark.parametrize("frames", [1, 3])
def test_an_untrained_module_changes_no_logit(model, frames):
    pixels = torch.randn(frames, 3, 64, 64)
    assert torch.equal(
        model.logits(pixels, "how far?"), stock_logits(model.backbone, pixels, "how far?")
    )


def test_a_trained_module_changes_logits_only_while_it_is_on(model):
    pixels = torch.randn(2, 3, 64, 64)
    base = stock_logits(model.backbone, pixels, "how far?")
    assert not torch.allclose(scramble(model).logits(pixels, "how far?"), base, atol=1e-3)
    assert torch.equal(model.logits(pixels, "how far?", spatial=False), base)
    assert torch.equal(stock_logits(model.backbone, pixels, "how far?"), base)


def test_the_shipped_module_switched_off_gives_the_real_backbone_exactly(shipped):
    model, pixels = shipped._model, torch.randn(1, 3, 256, 256)
    assert torch.equal(
        model.logits(pixels, "What is this?", spatial=False),
        stock_logits(model.backbone, pixels, "What is this?"),
    )


def test_stopping_at_the_last_tap_gives_the_states_of_a_whole_pass(model):
    pixels, backbone = torch.randn(2, 3, 64, 64), scramble(model).backbone
    prefix = compute_prefix(backbone, model.config, pixels[None])
    patches = model.standardise(prefix.encoder_states)
    is_vision = backbone.prompt_ids(2, 4, "where?") == backbone.image_token_id
    with model.spatio_vision.attached(
        backbone, model.condition(patches[:, :, -1]), is_vision
    ) as whole:
        stock_logits(backbone, pixels, "where?")
    torch.testing.assert_close(model.sv_states(patches, prefix.hidden), torch.stack(whole, dim=2))


def test_decoding_from_the_cache_matches_a_fresh_pass_with_the_module(model):
    pixels, backbone = torch.randn(1, 3, 64, 64), scramble(model).backbone
    ids = backbone.prompt_ids(1, 4, "where?")
    condition = model.condition(model.standardise(backbone.encode(pixels, (1, 2))[1])[None, :, -1])
    with model.spatio_vision.attached(backbone, condition, ids[:-1] == backbone.image_token_id):
        prefill = backbone.model(
            input_ids=ids[None, :-1], pixel_values=pixels[None], use_cache=True
        )
        step = backbone.model(input_ids=ids[None, -1:], past_key_values=prefill.past_key_values)
    torch.testing.assert_close(step.logits[0, 0], model.logits(pixels, "where?")[-1])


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
    pixels = torch.randn(2, 3, 3, 64, 64)
    scramble(model)
    both = model(compute_prefix(model.backbone, model.config, pixels), torch.ones(6)).geometry
    second = model(compute_prefix(model.backbone, model.config, pixels[1:]), torch.ones(3)).geometry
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
    assert (checkpoint.SHIPPED / checkpoint.WEIGHTS_FILE).stat().st_size <= 15e6
