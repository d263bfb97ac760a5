"""Loading InternVL's original format, and so official SpatioLM checkpoints, into stock classes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import validate
from torch import Tensor, nn

from spatio_perception.model import hub
from spatio_perception.model.backbones.internvl import SYSTEM_MESSAGE, InternVL
from spatio_perception.model.backbones.internvl_config import OriginalConfig
from spatio_perception.model.condition_encoder import ConditionEncoder
from spatio_perception.model.spatio_vision import SpatioVision

_FRAMES = 48  # of a video, as the authors evaluate
_UNUSED = ("language_model.dpt_head.", "dpt_head.")
_ENCODER = "condition_model."
_HEAD, _EMBEDDING = "base.lm_head.weight", "base.model.language_model.embed_tokens.weight"
# Applied in turn to each of the checkpoint's names.
_RENAMES = (
    (r"^language_model\.model\.vision_3r_cond\.layers\.", "module.spatio_vision.blocks."),
    (r"^condition_proj\.", "module.condition."),
    (r"^language_model\.model\.", "base.model.language_model."),
    (r"^language_model\.", "base."),
    (r"^mlp1\.0\.", "base.model.multi_modal_projector.layer_norm."),
    (r"^mlp1\.1\.", "base.model.multi_modal_projector.linear_1."),
    (r"^mlp1\.3\.", "base.model.multi_modal_projector.linear_2."),
    (r"^vision_model\.encoder\.layers\.", "base.model.vision_tower.encoder.layer."),
    (r"^vision_model\.", "base.model.vision_tower."),
    (r"\.class_embedding$", ".cls_token"),
    (r"\.position_embedding$", ".position_embeddings"),
    (r"\.patch_embedding\.", ".patch_embeddings.projection."),
    (r"\.attn\.proj\.", ".attention.projection_layer."),
    (r"\.attn\.", ".attention."),
    (r"\.ls(\d)$", r".lambda_\1"),
    (r"\.norm1\.", ".layernorm_before."),
    (r"\.norm2\.", ".layernorm_after."),
)


class OfficialModule(nn.Module):
    """The authors' SV module, and the projection that gives it its condition."""

    def __init__(self, backbone: InternVL, config: OriginalConfig) -> None:
        super().__init__()
        self._backbone = backbone
        self.encoder_depths: tuple[int, ...] = ()
        self.encoder: ConditionEncoder | None = None
        if (settings := config.vision_condition_config) is not None:
            side = backbone.native_size
            self.encoder = ConditionEncoder(settings, side, side // backbone.patch_size)
        elif config.select_layer > 0:
            self.encoder_depths = (config.select_layer,)
        if self.encoder or self.encoder_depths:
            width = self.encoder.width if self.encoder else backbone.encoder_width
            self.condition = nn.Linear(width * backbone.merge**2, backbone.width)
        self.spatio_vision = SpatioVision(
            backbone, config.llm_config.vision3r_layer_ids, config.side_shape(), as_published=True
        )

    def condition_of(self, pixels: Tensor, tokens: Tensor, encoder_states: Tensor) -> Tensor:
        """Return the (N, tokens, width) condition, from ``Backbone.encode``'s input and output."""
        if not (self.encoder or self.encoder_depths):
            return tokens
        patches = self.encoder(pixels) if self.encoder else encoder_states[:, 0]
        return self.condition(self._backbone.merged(patches))


def read_config(name: str, content: Mapping[str, Any]) -> OriginalConfig:
    try:
        return validate(OriginalConfig, content)
    except SpatioError as error:
        raise SpatioError(f"{name} has a setting that is not supported. {error}") from error


def load_original(
    name: str, config: OriginalConfig, device: torch.device, dtype: torch.dtype
) -> tuple[InternVL, OfficialModule | None]:
    """The names are checked before any weight is fetched. Each is then read once, into its place."""
    from accelerate import init_empty_weights
    from transformers import InternVLForConditionalGeneration

    tokenizer = hub.load_tokenizer(hub.fetch(name, weights=False))
    with init_empty_weights(include_buffers=False):
        model = InternVLForConditionalGeneration(config.to_transformers())
        backbone = InternVL(model, tokenizer, SYSTEM_MESSAGE)
        module = OfficialModule(backbone, config) if config.is_official else None
    whole = nn.ModuleDict({"base": model} | ({"module": module} if module else {}))
    files = hub.tensor_files(name)
    encoder = module.encoder if module else None
    # The outside encoder checks its own tensors, once they are read.
    outside = {key for key in files if encoder and key.startswith(_ENCODER) and _places(key)}
    if encoder and not outside:
        raise SpatioError(f"{name} has a vision_condition_config, and lacks tensors: {_ENCODER}*.")
    own = [key for key in files if key not in outside]
    # A checkpoint with tied embeddings stores them once.
    _check_names(name, own, whole.state_dict().keys(), config.llm_config.tie_word_embeddings)
    folder = hub.fetch(name)
    weights: dict[str, Tensor] = {}
    for file in sorted(set(files.values())):
        weights |= dict(_read(folder / file, files, device, dtype))
    weights.setdefault(_HEAD, weights[_EMBEDDING])
    try:
        whole.load_state_dict({key: weights[key] for key in whole.state_dict()}, assign=True)
        if encoder:
            encoder.load({key.removeprefix(_ENCODER): weights[key] for key in outside}, dtype)
    except (RuntimeError, KeyError) as error:
        reason = " ".join(str(error).split())[:300]
        raise SpatioError(f"The weights of {name} do not fit its config.json: {reason}") from error
    whole.to(device).eval().requires_grad_(False)
    if module:
        backbone.video_frames = _FRAMES
    return backbone, module


def _places(name: str) -> list[str]:
    """Where a tensor goes: three places for a fused query, key and value, and none if unused."""
    if name.startswith(_UNUSED) or name.endswith("inv_freq"):
        return []
    if name.startswith(_ENCODER):
        return [name]
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return [name.replace("qkv", f"{part}_proj") for part in "qkv"] if ".qkv." in name else [name]


def _check_names(model: str, stored: Collection[str], needed: Collection[str], tied: bool) -> None:
    places = {place: name for name in stored for place in _places(name)}
    # The authors' code may keep a projection that its select_layer leaves idle.
    strays = [
        name
        for place, name in places.items()
        if place not in needed and not name.startswith("condition_proj.")
    ]
    missing = [place for place in needed if place not in places and not (tied and place == _HEAD)]
    for names, fault in (
        (strays, "has tensors that are not supported"),
        (missing, "lacks tensors"),
    ):
        if names:
            raise SpatioError(f"{model} {fault}: {', '.join(names[:3])} ({len(names)} in all).")


def _read(
    path: Path, files: Mapping[str, str], device: torch.device, dtype: torch.dtype
) -> Iterator[tuple[str, Tensor]]:
    try:
        for name in (name for name, file in files.items() if file == path.name):
            if places := _places(name):
                # Opened anew each time, so that the pages of a converted tensor do not stay mapped.
                with safe_open(path, "pt") as file:
                    tensor = file.get_tensor(name).to(device, dtype)
                yield from zip(places, tensor.chunk(len(places)), strict=True)
    except (OSError, SafetensorError) as error:
        raise SpatioError(f"{path} is missing or damaged ({error}). Fetch it again.") from error
