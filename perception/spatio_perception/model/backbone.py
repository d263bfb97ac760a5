"""The frozen vision-language model, as the rest of SpatioLM sees it.

A family of models is a subclass that says where its parts are and how it is prompted.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spatio_perception.images import stretch_to_square


class Backbone(ABC):
    """Wraps an unmodified transformers model. Not a ``Module``, so checkpoints never hold it."""

    model: Any
    tokenizer: Any
    language_model: Any
    encoder_layers: Sequence[nn.Module]
    encoder_width: int
    native_size: int  # of the images that it was trained on
    patch_size: int
    merge: int  # patches along the side of one vision token
    image_token_id: int
    end_token_id: int
    pixel_mean: tuple[float, float, float]
    pixel_std: tuple[float, float, float]

    @abstractmethod
    def vision_tokens(self, pixels: Tensor) -> Tensor:
        """(N, 3, S, S) pixels to the (N, tokens, width) rows that the language model reads."""

    @abstractmethod
    def prompt(self, frames: int, tokens_per_frame: int, text: str) -> str:
        """The chat prompt for some frames and then some text, up to where the answer starts."""

    @property
    def width(self) -> int:
        return int(self.language_model.config.hidden_size)

    @property
    def device(self) -> torch.device:
        return self.model.device

    def pixels(self, images: Sequence[np.ndarray], size: int) -> Tensor:
        """uint8 RGB images to normalised (N, 3, size, size) pixels."""
        stacked = torch.from_numpy(np.stack([stretch_to_square(image, size) for image in images]))
        normalised = (stacked / 255 - torch.tensor(self.pixel_mean)) / torch.tensor(self.pixel_std)
        return normalised.permute(0, 3, 1, 2).to(self.device, self.model.dtype)

    def encode(self, pixels: Tensor, depths: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The vision tokens, and the (N, len(depths), patches, C) states after so many layers."""
        states: dict[int, Tensor] = {}
        with ExitStack() as hooks:
            for depth in depths:

                def keep(_: nn.Module, __: Any, output: Tensor, depth: int = depth) -> None:
                    states[depth] = output

                hooks.enter_context(self.encoder_layers[depth - 1].register_forward_hook(keep))
            tokens = self.vision_tokens(pixels)
        return tokens, torch.stack([states[depth] for depth in depths], dim=1)

    def prompt_ids(self, frames: int, tokens_per_frame: int, text: str = "") -> Tensor:
        prompt = self.prompt(frames, tokens_per_frame, text)
        return torch.tensor(
            self.tokenizer(prompt, add_special_tokens=False).input_ids, device=self.device
        )

    def embed(self, ids: Tensor, tokens: Tensor) -> Tensor:
        """One (L,) prompt and (B, F, tokens, width) vision tokens to (B, L, width) inputs."""
        hidden = self.language_model.get_input_embeddings()(ids).repeat(len(tokens), 1, 1)
        hidden[:, ids == self.image_token_id] = tokens.flatten(1, 2)
        return hidden

    def run_layers(self, hidden: Tensor, start: int, stop: int) -> Tensor:
        """Run part of the language model, causally, on (B, L, width) states."""
        positions = torch.arange(hidden.shape[1], device=hidden.device)[None]
        rotation = self.language_model.rotary_emb(hidden, positions)
        for layer in self.language_model.layers[start:stop]:
            hidden = layer(hidden, position_embeddings=rotation)
        return hidden

    @torch.no_grad()
    def answer(self, image: np.ndarray, question: str, max_new_tokens: int) -> str:
        """The frozen model's own greedy answer. It needs its native resolution to be right."""
        tokens = self.vision_tokens(self.pixels([image], self.native_size))
        # A question is text: it must not be able to spell a control token.
        question = question.replace("<", "< ")
        inputs = self.embed(self.prompt_ids(1, tokens.shape[1], question), tokens[None])
        ids = self.model.generate(
            inputs_embeds=inputs,
            attention_mask=torch.ones(inputs.shape[:2], dtype=torch.long, device=self.device),
            max_new_tokens=max_new_tokens,
            do_sample=False,
            use_cache=True,
            eos_token_id=self.end_token_id,
            pad_token_id=self.end_token_id,
        )
        return str(self.tokenizer.decode(ids[0], skip_special_tokens=True)).strip()

    def side_layer(self, width: int, heads: int, mlp_width: int) -> tuple[nn.Module, nn.Module]:
        """A new non-causal layer of the language model's own class, and its rotary embedding."""
        config = copy.deepcopy(self.language_model.config)
        config.hidden_size, config.intermediate_size, config.head_dim = (
            width,
            mlp_width,
            width // heads,
        )
        config.num_attention_heads = config.num_key_value_heads = heads
        layer = type(self.language_model.layers[0])(config, layer_idx=0)
        layer.self_attn.is_causal = False
        return layer, type(self.language_model.rotary_emb)(config)
