"""The frozen vision-language model, as the rest of SpatioLM sees it.

A family of models is a subclass that says where its parts are and how it is prompted.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from spatio_perception.io.images import stretch_to_square
from spatio_perception.io.visuals import Visuals


class LayerShape(NamedTuple):
    width: int
    heads: int
    key_value_heads: int
    head_width: int
    mlp_width: int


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
    closing: str  # of the prompt: from the end of the question to where the answer starts
    answer_lead: str  # what an answer starts with
    next_turn: str  # from the end token of an answer to the next question
    sampler: str  # how the family's own code chooses a video's frames, and how many
    video_frames: int

    @abstractmethod
    def vision_tokens(self, pixels: Tensor) -> Tensor:
        """(N, 3, S, S) pixels to the (N, tokens, width) rows that the language model reads."""

    @abstractmethod
    def opening(self, tokens: Sequence[int], video: Visuals | None = None) -> tuple[str, str]:
        """The chat prompt to the end of pictures of so many tokens, and what joins a question to it."""

    def tiles(self, image: np.ndarray) -> list[np.ndarray]:
        """The pieces in which a question's still is shown."""
        return [image]

    def patch_rows(self, state: Tensor) -> Tensor:
        """An encoder state without any rows that are not patches."""
        return state

    @property
    def width(self) -> int:
        return int(self.language_model.config.hidden_size)

    @property
    def device(self) -> torch.device:
        return self.model.device

    def tokens_across(self, size: int) -> int:
        """Vision tokens along a side of so many pixels."""
        return size // self.patch_size // self.merge

    def pixels(self, images: Sequence[np.ndarray], size: int) -> Tensor:
        """uint8 RGB images to normalised (N, 3, size, size) pixels."""
        stacked = torch.from_numpy(np.stack([stretch_to_square(image, size) for image in images]))
        normalised = (stacked / 255 - torch.tensor(self.pixel_mean)) / torch.tensor(self.pixel_std)
        return normalised.permute(0, 3, 1, 2).to(self.device, self.model.dtype)

    def encode(self, pixels: Tensor, depths: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The vision tokens, and the (N, len(depths), patches, C) states after so many layers."""
        states: dict[int, Tensor] = {}
        with self.keeping_states(depths, states):
            tokens = self.vision_tokens(pixels)
        kept = [states[depth] for depth in depths]
        return tokens, torch.stack(kept, dim=1) if kept else tokens[:, :0]

    @contextmanager
    def keeping_states(self, depths: Sequence[int], states: dict[int, Tensor]) -> Iterator[None]:
        """Meanwhile the patches' states after so many encoder layers go into ``states``."""
        with ExitStack() as hooks:
            for depth in depths:

                def keep(_: nn.Module, __: Any, output: Tensor, depth: int = depth) -> None:
                    states[depth] = self.patch_rows(output)

                hooks.enter_context(self.encoder_layers[depth - 1].register_forward_hook(keep))
            yield

    def prompt_ids(self, frames: int, tokens_per_frame: int, text: str = "") -> Tensor:
        return self.ids_of(
            "".join([*self.opening([tokens_per_frame] * frames), text, self.closing])
        )

    def ids_of(self, prompt: str) -> Tensor:
        return torch.tensor(
            self.tokenizer(prompt, add_special_tokens=False).input_ids, device=self.device
        )

    def embed(self, ids: Tensor, tokens: Tensor) -> Tensor:
        """One (L,) prompt and (B, F, tokens, width) vision tokens to (B, L, width) inputs."""
        hidden = self.language_model.get_input_embeddings()(ids).repeat(len(tokens), 1, 1)
        hidden[:, ids == self.image_token_id] = tokens.flatten(1, 2).to(hidden.dtype)
        return hidden

    def run_layers(self, hidden: Tensor, start: int, stop: int) -> Tensor:
        """Run part of the language model, causally, on (B, L, width) states."""
        positions = torch.arange(hidden.shape[1], device=hidden.device)[None]
        rotation = self.language_model.rotary_emb(hidden, positions)
        for layer in self.language_model.layers[start:stop]:
            hidden = layer(hidden, position_embeddings=rotation)
        return hidden

    @contextmanager
    def checkpointed(self) -> Iterator[None]:
        """Meanwhile each layer recomputes its activations in the backward pass.

        Transformers' own switch would run the module's hooks a second time too.
        """
        for layer in self.language_model.layers:
            layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
        try:
            yield
        finally:
            for layer in self.language_model.layers:
                del layer.forward

    def ending_ids(self, text: str) -> list[int]:
        """A question and the prompt's close."""
        return [
            *self.plain_ids(text),
            *self.tokenizer.encode(self.closing, add_special_tokens=False),
        ]

    def plain_ids(self, text: str) -> list[int]:
        """Of someone's words, which cannot spell a control token."""
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def side_layer(self, shape: LayerShape) -> tuple[nn.Module, nn.Module]:
        """A new non-causal layer of the language model's own class, and its rotary embedding."""
        config = copy.deepcopy(self.language_model.config)
        config.hidden_size, config.intermediate_size = shape.width, shape.mlp_width
        config.num_attention_heads, config.head_dim = shape.heads, shape.head_width
        config.num_key_value_heads = shape.key_value_heads
        layer = type(self.language_model.layers[0])(config, layer_idx=0)
        layer.self_attn.is_causal = False
        return layer, type(self.language_model.rotary_emb)(config)
