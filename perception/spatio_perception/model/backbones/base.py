"""The frozen vision-language model, as the rest of SpatioLM sees it.

A family of models is a subclass that says where its parts are and how it is prompted.
"""

from __future__ import annotations

import copy
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from spatio_perception.io.visuals import Visuals
from spatio_perception.model.backbones.encoder import VisionEncoder, fit_grid


class LayerShape(NamedTuple):
    width: int
    heads: int
    key_value_heads: int
    head_width: int
    mlp_width: int


class Backbone(VisionEncoder):
    """Wraps an unmodified transformers model. Not a ``Module``, so checkpoints never hold it."""

    tokenizer: Any
    language_model: Any
    native_size: int  # of the images that it was trained on
    merge: int  # patches along the side of one vision token
    image_token_id: int
    end_token_id: int
    closing: str  # of the prompt: from the end of the question to where the answer starts
    answer_lead: str  # what an answer starts with
    next_turn: str  # from the end token of an answer to the next question
    sampler: str  # how the family's own code chooses a video's frames, and how many
    video_frames: int
    keeps_aspect = False  # whether its encoder takes pictures that are not square

    @abstractmethod
    def opening(self, tokens: Sequence[int], video: Visuals | None = None) -> tuple[str, str]:
        """The chat prompt to the end of pictures of so many tokens, and what joins a question to it."""

    def tiles(self, image: np.ndarray) -> list[np.ndarray]:
        """The pieces in which a question's still is shown."""
        return [image]

    @cached_property
    def lock(self) -> AbstractContextManager[Any]:
        """Held during a pass, since a module's hooks would act on another thread's too."""
        return threading.RLock()

    @property
    def width(self) -> int:
        return int(self.language_model.config.hidden_size)

    def tokens_across(self, size: int) -> int:
        """Vision tokens along a side of so many pixels."""
        return size // self.patch_size // self.merge

    def input_shape(self, image: np.ndarray, size: int) -> tuple[int, int]:
        """Return the height and width at which to show a picture: about ``size`` squared pixels."""
        token = self.patch_size * self.merge
        rows, columns = fit_grid(image, (size // token) ** 2)
        return (rows * token, columns * token) if self.keeps_aspect else (size, size)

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
