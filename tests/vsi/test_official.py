"""Against outputs recorded from the SpatioLM authors' own code, on tiny random weights."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file
from spatio_cli import main
from spatio_perception import Visuals, load_answerer, load_image
from spatio_perception.model import hub
from spatio_perception.model.backbones.internvl import tile_grid
from spatio_robot import SpatioError

CASES = ["image", "video", "tiled"]


def case_of(official, name):
    case = json.loads((official / "expected.json").read_text(encoding="utf-8"))[name]
    images = [load_image(official / frame) for frame in case["frames"]]
    return case, Visuals.as_video(images) if name == "video" else Visuals(images)


def last_logits(model, visuals, question):
    cache, _, joiner, _ = model.prefill(visuals)
    ids = torch.tensor([model.backbone.ending_ids(joiner + question)])
    return model.backbone.model(input_ids=ids, past_key_values=cache).logits[:, -8:]


def edited(official, folder, change=lambda config: None, weights=lambda tensors: None):
    shutil.copytree(official, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    config = json.loads((folder / "config.json").read_text())
    tensors = load_file(official / "model.safetensors")
    change(config), weights(tensors)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(tensors, folder / "model.safetensors")
    return folder


def shard(folder):
    tensors = load_file(folder / "model.safetensors")
    files = {name: f"model-0000{n % 2 + 1}-of-00002.safetensors" for n, name in enumerate(tensors)}
    for file in set(files.values()):
        save_file({name: tensors[name] for name in tensors if files[name] == file}, folder / file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    (folder / "model.safetensors").unlink()
    return folder


@pytest.mark.parametrize("name", CASES)
def test_the_logits_are_the_recorded_ones_and_only_with_the_module_on(official, name):
    case, visuals = case_of(official, name)
    recorded = load_file(official / "expected.safetensors")[f"{name}.logits"]
    on, off = (load_answerer(official, "cpu", spatial=spatial) for spatial in (True, False))
    torch.testing.assert_close(
        last_logits(on, visuals, case["question"]), recorded, atol=1e-4, rtol=0
    )
    assert (last_logits(off, visuals, case["question"]) - recorded).abs().max() > 1e-2


@pytest.mark.parametrize("name", CASES)
def test_spatio_ask_gives_the_recorded_prompt_and_answer(official, name, monkeypatch, capfd):
    case, _ = case_of(official, name)
    words = ["ask", *(official / frame for frame in case["frames"]), "--model", official, "--json"]
    words += ["--question", case["question"], "--max-new-tokens", case["max_new_tokens"]]
    monkeypatch.setattr(
        sys, "argv", ["spatio", *map(str, words)] + ["--as-video"] * (name == "video")
    )
    with pytest.raises(SystemExit, match="0"):
        main()
    result = json.loads(capfd.readouterr().out)
    assert (result["answer"], result["prompt"]) == (case["answer"], case["prompt"])


def test_sharded_bfloat16_weights_with_unknown_keys_load(official, tmp_path):
    def halve(tensors):
        tensors.update({name: tensor.bfloat16() for name, tensor in tensors.items()})

    def change(config):
        config.update(dtype="bfloat16", auto_map={"AutoModel": "their.Code"}, a_later_key=1)
        config["llm_config"]["rope_scaling"] = {"type": "dynamic", "factor": 2.0}

    model = load_answerer(shard(edited(official, tmp_path / "m", change, halve)), "cpu")
    case, visuals = case_of(official, "video")
    logits = last_logits(model, visuals, case["question"])
    recorded = load_file(official / "expected.safetensors")["video.logits"]
    assert logits.dtype == torch.bfloat16
    assert torch.cosine_similarity(logits.float().flatten(), recorded.flatten(), 0) > 0.99


@pytest.mark.parametrize(
    ("change", "weights", "cause"),
    [
        (lambda c: c.update(vision_condition_config={"a": 1}), None, "vision_condition_config"),
        (lambda c: c.update(ps_version="v1"), None, "ps_version"),
        (lambda c: c.update(use_llm_lora=16), None, "use_llm_lora"),
        (lambda c: c["llm_config"].update(rope_scaling={"type": "yarn"}), None, "rope_scaling"),
        (lambda c: c["llm_config"].update(vision3r_layer_ids=[0, 60]), None, "vision3r_layer_ids"),
        (None, lambda t: t.update({"a_third_tower.weight": torch.ones(1)}), "a_third_tower"),
        (None, lambda t: t.pop("mlp1.3.bias"), "lacks tensors"),
        (None, lambda t: t.pop("language_model.lm_head.weight"), "lm_head"),
    ],
)
def test_what_is_not_supported_is_refused_before_any_weight_is_fetched(
    official, tmp_path, monkeypatch, change, weights, cause
):
    remote = shard(edited(official, tmp_path / "m", change or id, weights or id))

    def fetch(name, weights):
        assert not weights
        return remote

    monkeypatch.setattr(hub, "_find_cached", fetch)
    with pytest.raises(SpatioError, match=cause):
        load_answerer("an-owner/a-model", "cpu")


def test_plain_internvl_in_either_format_is_the_official_base(official, tmp_path):
    def plain(config):
        config.update(architectures=["InternVLChatModel"], select_layer=-1)

    def without_module(tensors):
        for name in [name for name in tensors if "vision_3r" in name or "condition_proj" in name]:
            del tensors[name]

    case, visuals = case_of(official, "tiled")
    base = load_answerer(official, "cpu", spatial=False)
    original = load_answerer(edited(official, tmp_path / "m", plain, without_module), "cpu")
    assert original.answer(visuals, [case["question"]]) == base.answer(visuals, [case["question"]])

    base.backbone.model.save_pretrained(tmp_path / "ported")
    base.backbone.tokenizer.save_pretrained(tmp_path / "ported")
    ported, pixels = load_answerer(tmp_path / "ported", "cpu"), torch.ones(1, 3, 112, 112)
    assert torch.equal(ported.backbone.vision_tokens(pixels), base.backbone.vision_tokens(pixels))
    assert ported.answer(visuals, ["Why?"], 4)[0].prompt.startswith("<|im_start|>user\n<img>")


def test_the_tile_grid_is_that_of_transformers_own_processor():
    from transformers.models.got_ocr2.image_processing_got_ocr2 import get_optimal_tiled_canvas

    for width in range(100, 3000, 130):
        for height in range(100, 3000, 130):
            theirs = get_optimal_tiled_canvas((height, width), (448, 448), 1, 6)
            assert tile_grid(width, height, 448) == theirs


MEMORY = """
import resource, sys, numpy as np
from spatio_perception import Visuals, load_answerer
model = load_answerer(sys.argv[1], "cpu")
frames = [np.full((32, 32, 3), n, np.uint8) for n in range(48)]
model.answer(Visuals.as_video(frames[:4]), ["a"], 2)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
prompt = model.answer(Visuals.as_video(frames), ["a", "b"], 2)[0].prompt
print(prompt.count("*256"), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""


@pytest.mark.thorough
def test_48_frames_of_256_tokens_need_less_memory_than_one_dense_mask(reference_data, tmp_path):
    def enlarge(config):
        config["force_image_size"] = config["vision_config"]["image_size"] = 448
        config["llm_config"]["max_position_embeddings"] = 32768

    folder = edited(
        reference_data / "official_format" / "qwen3",
        tmp_path / "m",
        enlarge,
        lambda t: t.update(
            {"vision_model.embeddings.position_embedding": torch.zeros(1, 1025, 32)}
        ),
    )
    done = subprocess.run([sys.executable, "-c", MEMORY, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    frames, kilobytes = map(int, done.stdout.split())
    assert frames == 48
    assert 1024 * kilobytes < (48 * 256) ** 2  # a byte for each pair of tokens
