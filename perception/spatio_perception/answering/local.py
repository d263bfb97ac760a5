"""Answers from a model in this process. The pictures are encoded and prefilled once."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from spatio_robot import SpatioError
from torch import Tensor

from spatio_perception.answering.answerer import Answer, check_question
from spatio_perception.answering.decoding import Adjustment, decode_together
from spatio_perception.io.visuals import Visuals
from spatio_perception.model import hub
from spatio_perception.model.backbones.base import Backbone
from spatio_perception.model.families import load_model
from spatio_perception.model.official import OfficialModule
from spatio_perception.model.speed import fast_products

_TILES_AT_ONCE = 4
_QUESTIONS_AT_ONCE = 24


class Prefill(NamedTuple):
    cache: Any
    opening: str  # the prompt so far
    joiner: str  # what comes between it and a question
    voice: Callable[[Sequence[str]], Adjustment] | None = None  # for some questions


class LocalAnswerer:
    shares_prefill = True

    def __init__(
        self,
        backbone: Backbone,
        module: OfficialModule | None = None,
        name: str = "",
        files: str = "",
    ) -> None:
        self.backbone, self._module = backbone, module
        self.sampler, self.frames = backbone.sampler, backbone.video_frames
        self.identity: dict[str, object] = {
            "model": name,
            "files": files,
            "dtype": str(backbone.model.dtype).removeprefix("torch."),
            "spatial": module is not None,
        }

    @classmethod
    def load(cls, name: str, device: str, dtype: str, spatial: bool) -> LocalAnswerer:
        backbone, module = load_model(name, device, dtype)
        known_as = name if hub.is_hub_id(name) else str(Path(name).resolve())
        return cls(backbone, module if spatial else None, known_as, _fingerprint(hub.fetch(name)))

    @torch.no_grad()
    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        for question in questions:
            check_question(question)
        backbone = self.backbone
        # On a GPU the faster products are less exact, and a benchmark's answers must be exact.
        with backbone.lock, fast_products() if backbone.device.type == "cpu" else nullcontext():
            cache, opening, joiner, voice = self.prefill(visuals)
            endings = [backbone.ending_ids(joiner + question) for question in questions]
            self._check_length(cache.get_seq_length() + max(map(len, endings)) + max_new_tokens)
            generated = []
            for start in range(0, len(endings), _QUESTIONS_AT_ONCE):
                own = slice(start, start + _QUESTIONS_AT_ONCE)
                adjust = voice(questions[own]) if voice else None
                generated += decode_together(backbone, cache, endings[own], max_new_tokens, adjust)
        image = backbone.tokenizer.convert_ids_to_tokens(backbone.image_token_id)
        opening = re.sub(
            f"(?:{re.escape(image)})+", lambda run: f"{image}*{len(run[0]) // len(image)}", opening
        )
        return [
            Answer(
                backbone.tokenizer.decode(ids, skip_special_tokens=True).strip(),
                opening + joiner + question + backbone.closing,
                bool(self.identity["spatial"]),
            )
            for ids, question in zip(generated, questions, strict=True)
        ]

    @torch.no_grad()
    def prefill(self, visuals: Visuals) -> Prefill:
        """Run the prompt up to the end of its last picture, which no question can change."""
        backbone, module = self.backbone, self._module
        groups = self._tiles(visuals)
        ids, opening, joiner = self._opening(visuals, groups)
        tokens, condition = self._encode([tile for group in groups for tile in group])
        hooks = module and module.spatio_vision.attached(
            backbone, condition[None], ids == backbone.image_token_id
        )
        with hooks or nullcontext():
            output = backbone.language_model(
                inputs_embeds=backbone.embed(ids, tokens[None]), use_cache=True
            )
        return Prefill(output.past_key_values, opening, joiner)

    def _tiles(self, visuals: Visuals) -> list[list[np.ndarray]]:
        is_video = visuals.times is not None
        return [[image] if is_video else self.backbone.tiles(image) for image in visuals.images]

    def _opening(
        self, visuals: Visuals, groups: Sequence[Sequence[np.ndarray]]
    ) -> tuple[Tensor, str, str]:
        """Return the prompt's start as ids and as text, and what joins a question to it."""
        backbone, video = self.backbone, None if visuals.times is None else visuals
        per_tile = backbone.tokens_across(backbone.native_size) ** 2
        opening, joiner = backbone.opening([per_tile * len(group) for group in groups], video)
        ids = backbone.ids_of(opening)
        self._check_length(len(ids))
        return ids, opening, joiner

    def _encode(self, tiles: Sequence[Any]) -> tuple[Tensor, Tensor]:
        """The vision tokens and the module's condition, a few tiles at a time to bound memory."""
        backbone, module = self.backbone, self._module
        tokens, conditions = [], []
        for start in range(0, len(tiles), _TILES_AT_ONCE):
            pixels = backbone.pixels(tiles[start : start + _TILES_AT_ONCE], backbone.native_size)
            rows, states = backbone.encode(pixels, module.encoder_depths if module else ())
            tokens.append(rows)
            conditions.append(module.condition_of(pixels, rows, states) if module else rows[:0])
        return torch.cat(tokens), torch.cat(conditions)

    def _check_length(self, tokens: int) -> None:
        limit = self.backbone.language_model.config.max_position_embeddings
        if tokens > limit:
            raise SpatioError(
                f"This needs {tokens} tokens, and the model takes {limit}. Give it fewer frames."
            )


def _fingerprint(folder: Path) -> str:
    """Of the configuration and of samples from all through the weights, which may be 16 GB."""
    digest = hashlib.sha256((folder / "config.json").read_bytes())
    for path in sorted(folder.glob("model*.safetensors")):
        size = path.stat().st_size
        with path.open("rb") as file:
            for start in range(0, size, max(4096, size // 1024)):
                file.seek(start)
                digest.update(file.read(4096))
    return digest.hexdigest()[:16]
