"""Official checkpoints with an outside encoder, against that encoder worked out by hand.

The tensors have the names that transformers 4.57 stores, which is the release that the authors use.
"""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from spatio_perception import Visuals, load_answerer, load_image
from spatio_robot import SpatioError
from torch.nn import functional

WIDTH, HEADS, GRID = 24, 2, 8
SHAPE = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": 1}
V2 = {"architectures": ["Dinov2Model"], "patch_size": 14, "image_size": 70, "mlp_ratio": 2}
V3 = {
    "architectures": ["DINOv3ViTModel"],
    "patch_size": 16,
    "num_register_tokens": 4,
    "intermediate_size": 2 * WIDTH,
    "key_bias": True,
}
ATTENTION = ["attention.query", "attention.key", "attention.value", "output.dense"]
# The patch embedding, the layer, its attention's four maps, its MLP's two, and the last norm.
NAMES = {
    "Dinov2Model": (
        "patch_embeddings.projection",
        "encoder.layer.0",
        ATTENTION,
        ("fc1", "fc2"),
        "layernorm",
    ),
    "DINOv3ViTModel": (
        "patch_embeddings",
        "layer.0",
        [f"{part}_proj" for part in "qkvo"],
        ("up_proj", "down_proj"),
        "norm",
    ),
}


def random_tensors(settings, model_width):
    patch, layer, attention, (up, down), norm = NAMES[settings["architectures"][0]]
    weights = {
        f"embeddings.{patch}": (WIDTH, 3, *[settings["patch_size"]] * 2),
        **{f"{layer}.attention.{name}": (WIDTH, WIDTH) for name in attention},
        f"{layer}.mlp.{up}": (2 * WIDTH, WIDTH),
        f"{layer}.mlp.{down}": (WIDTH, 2 * WIDTH),
        **dict.fromkeys([f"{layer}.norm1", f"{layer}.norm2", norm], (WIDTH,)),
    }
    shapes = {f"{name}.weight": shape for name, shape in weights.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in weights.items()}
    shapes |= {f"{layer}.layer_scale{number}.lambda1": (WIDTH,) for number in (1, 2)}
    shapes["embeddings.cls_token"] = (1, 1, WIDTH)
    if settings is V2:
        shapes["embeddings.mask_token"] = (1, WIDTH)
        shapes["embeddings.position_embeddings"] = (1, 26, WIDTH)
    else:
        shapes["embeddings.mask_token"] = (1, 1, WIDTH)
        shapes["embeddings.register_tokens"] = (1, 4, WIDTH)
    shapes = {f"condition_model.{name}": shape for name, shape in shapes.items()}
    shapes["condition_proj.weight"] = (model_width, 4 * WIDTH)
    shapes["condition_proj.bias"] = (model_width,)
    generator = torch.Generator().manual_seed(0)
    return {
        name: torch.randn(shape, generator=generator) / torch.Size(shape[1:]).numel() ** 0.5
        for name, shape in shapes.items()
    }


def rotated(rows):
    """DINOv3 turns each pair of a head's channels by the patch's row or column, from -1 to 1."""
    centres = (torch.arange(GRID) + 0.5) * 2 / GRID - 1
    rates = 2 * torch.pi / 100 ** torch.arange(0, 1, 4 * HEADS / WIDTH)
    angles = (torch.cartesian_prod(centres, centres)[..., None] * rates).flatten(1)
    pairs = torch.complex(*rows[:, :, 5:].chunk(2, -1)) * torch.exp(1j * angles)
    return torch.cat([rows[:, :, :5], torch.cat([pairs.real, pairs.imag], -1)], 2)


def condition_by_hand(settings, tensors, pixels):
    patch, layer, attention, (up, down), last = NAMES[settings["architectures"][0]]
    own = {name.removeprefix("condition_model."): tensor for name, tensor in tensors.items()}

    def of(name):
        return own[f"{name}.weight"], own[f"{name}.bias"]

    def norm(rows, name):
        return functional.layer_norm(rows, [WIDTH], *of(name), 1e-6 if settings is V2 else 1e-5)

    step, leading = settings["patch_size"], own["embeddings.cls_token"]
    pixels = functional.interpolate(pixels, GRID * step, mode="bilinear")
    grid = functional.conv2d(pixels, *of(f"embeddings.{patch}"), stride=step)
    if settings is V2:
        first, places = own["embeddings.position_embeddings"].split([1, 25], 1)
        grid += functional.interpolate(places.mT.unflatten(2, (5, 5)), GRID, mode="bicubic")
        leading = leading + first
    else:
        leading = torch.cat([leading, own["embeddings.register_tokens"]], 1)
    rows = torch.cat([leading.expand(len(grid), -1, -1), grid.flatten(2).mT], 1)
    *inputs, output = (of(f"{layer}.attention.{name}") for name in attention)
    query, key, value = (
        functional.linear(norm(rows, f"{layer}.norm1"), *one)
        .unflatten(2, (HEADS, -1))
        .movedim(2, 1)
        for one in inputs
    )
    if settings is V3:
        query, key = rotated(query), rotated(key)
    mixed = (query @ key.mT / (WIDTH / HEADS) ** 0.5).softmax(-1) @ value
    attended = functional.linear(mixed.movedim(1, 2).flatten(2), *output)
    rows = rows + own[f"{layer}.layer_scale1.lambda1"] * attended
    hidden = functional.linear(norm(rows, f"{layer}.norm2"), *of(f"{layer}.mlp.{up}"))
    fed = functional.linear(functional.gelu(hidden), *of(f"{layer}.mlp.{down}"))
    rows = norm(rows + own[f"{layer}.layer_scale2.lambda1"] * fed, last)
    patches = rows[:, -(GRID**2) :].unflatten(1, (GRID, GRID))
    squares = torch.cat([patches[:, y::2, x::2] for y in (0, 1) for x in (0, 1)], -1)
    return functional.linear(squares.flatten(1, 2), *of("condition_proj"))


def with_encoder(official, folder, settings, changes=None, edit=id):
    shutil.copytree(official, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    config = json.loads((folder / "config.json").read_text())
    config["vision_condition_config"] = SHAPE | settings | (changes or {})
    (folder / "config.json").write_text(json.dumps(config))
    tensors = load_file(official / "model.safetensors")
    tensors |= random_tensors(settings, config["llm_config"]["hidden_size"])
    edit(tensors)
    save_file(tensors, folder / "model.safetensors")
    return tensors


def logits_of(model, visuals):
    ids = torch.tensor([model.backbone.ending_ids("How far?")])
    return model.backbone.model(input_ids=ids, past_key_values=model.prefill(visuals).cache).logits


@pytest.mark.parametrize("settings", [V2, V3], ids=["DINOv2", "DINOv3"])
def test_the_module_is_conditioned_on_the_outside_encoder(official, tmp_path, settings):
    frames = json.loads((official / "expected.json").read_text(encoding="utf-8"))["video"]["frames"]
    visuals = Visuals.as_video([load_image(official / frame) for frame in frames])
    tensors = with_encoder(official, tmp_path / "m", settings)
    ours = logits_of(load_answerer(tmp_path / "m", "cpu"), visuals)

    plain = load_answerer(official, "cpu")
    assert (ours - logits_of(plain, visuals)).abs().max() > 1e-2
    pixels = load_file(official / "expected.safetensors")["video.pixel_values"]
    plain._module.condition_of = lambda *_: condition_by_hand(settings, tensors, pixels)
    torch.testing.assert_close(ours, logits_of(plain, visuals), atol=1e-4, rtol=0)


def without(word):
    return lambda tensors: [tensors.pop(name) for name in list(tensors) if word in name]


@pytest.mark.parametrize(
    ("changes", "edit", "cause"),
    [
        ({"architectures": ["DA3Model"]}, id, "transformers has no Depth Anything 3"),
        ({"patch_size": 14}, id, "patch_size does not fit"),
        ({"num_register_tokens": 0}, id, "num_register_tokens must be 4"),
        ({"hidden_size": "wide"}, id, "vision_condition_config cannot be read"),
        ({"intermediate_size": 8}, id, "do not fit its config"),
        ({}, without("condition_model"), "lacks tensors: condition_model"),
        ({}, without("layer_scale2"), "lacks .*layer_scale2"),
        ({}, lambda t: t.update({"condition_model.head": torch.ones(1)}), "no place for head"),
    ],
    ids=range(8),
)
def test_an_encoder_that_cannot_be_run_is_refused(reference_data, tmp_path, changes, edit, cause):
    with_encoder(reference_data / "official_format" / "qwen3", tmp_path / "m", V3, changes, edit)
    with pytest.raises(SpatioError, match=cause):
        load_answerer(tmp_path / "m", "cpu")
