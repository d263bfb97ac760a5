"""What every SpatioLM has: a frozen backbone, the SV module, and a reader of text."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.language.text import clean_text
from spatio_perception.model.backbones.base import Backbone, LayerShape
from spatio_perception.model.backbones.encoder import VisionEncoder
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.heads.grids import to_map
from spatio_perception.model.heads.reader import Reader, Reading, decode_reading, text_states
from spatio_perception.model.spatio_vision import SpatioVision

_CONDITION_PATCH_WIDTH = 32


class Encoded(NamedTuple):
    """B samples of F frames each, after the frozen vision encoder."""

    tokens: Tensor  # (B, F, tokens, width) as the language model reads them
    patches: Tensor  # (B, F, depths, patches, encoder width) standardised states


class States(NamedTuple):
    """What the heads read of one picture."""

    encoders: Sequence[Tensor]  # each encoder's (depths, patches, C) states, as it gives them
    sv: Tensor  # (taps, tokens, width)


class Condition(nn.Module):
    """Patches merged like the vision tokens, through a linear map of low rank to keep it small."""

    def __init__(self, encoder_width: int, merge: int, width: int) -> None:
        super().__init__()
        self._merge = merge
        self.per_patch = nn.Linear(encoder_width, _CONDITION_PATCH_WIDTH, bias=False)
        self.merged = nn.Linear(_CONDITION_PATCH_WIDTH * merge**2, width)

    def forward(self, patches: Tensor, rows: int | None = None) -> Tensor:
        """(B, F, patches, C) to (B, F, tokens, width). Without its ``rows`` the grid is square."""
        grid = functional.pixel_unshuffle(
            to_map(self.per_patch(patches).flatten(0, 1), rows), self._merge
        )
        return self.merged(grid.flatten(2).mT).unflatten(0, patches.shape[:2])


class SpatioLM(nn.Module):
    """Its parameters are the trainable ones alone, always in float32."""

    encoder_mean: Tensor
    encoder_scale: Tensor
    reader: Reader

    def __init__(self, backbone: Backbone, config: ModelConfig) -> None:
        super().__init__()
        self.backbone, self.config = backbone, config
        self.alterations: dict[str, str] = {}  # by adapters. They void what was fitted to it.
        self.adaptations = ExitStack()  # their hooks, which closing it removes
        channels = (len(config.encoder_depths), 1, backbone.encoder_width)
        self.register_buffer("encoder_mean", torch.zeros(channels))
        self.register_buffer("encoder_scale", torch.ones(channels))
        self.condition = Condition(backbone.encoder_width, backbone.merge, config.sv_width)
        width, heads = config.sv_width, config.sv_heads
        shape = LayerShape(width, heads, heads, width // heads, 2 * width)
        self.spatio_vision = SpatioVision(backbone, config.taps, shape)

    @property
    def encoders(self) -> list[tuple[VisionEncoder, Sequence[int]]]:
        """The frozen encoders, the backbone's first, each with the layers whose states are read."""
        return [(self.backbone, self.config.encoder_depths)]

    def input_shapes(self, image: np.ndarray) -> list[tuple[int, int]]:
        """Return the height and width at which each of the ``encoders`` is shown the picture."""
        return [(self.config.image_size, self.config.image_size)]

    def standardise(self, encoder_states: Tensor) -> Tensor:
        """A few of the encoder's channels are far larger than the rest."""
        return torch.addcmul(
            -self.encoder_mean / self.encoder_scale, encoder_states.float(), 1 / self.encoder_scale
        )

    def sv_states(self, encoded: Encoded, rows: int | None = None) -> Tensor:
        """(B, F, taps, tokens, width). The language model runs no further than the last tap."""
        backbone, (frames, tokens) = self.backbone, encoded.tokens.shape[1:3]
        ids = backbone.prompt_ids(frames, tokens)
        ids = ids[: int((ids == backbone.image_token_id).nonzero().max()) + 1]
        with self.attached(encoded, ids, rows) as states:
            backbone.run_layers(backbone.embed(ids, encoded.tokens), 0, self.config.taps[-1] + 1)
        return torch.stack(states, dim=2)

    def run_module(self, tokens: Tensor, patches: Tensor, rows: int) -> Tensor:
        """Return the (N, taps, tokens, width) SV states of N separate pictures.

        ``tokens`` and ``patches`` are as ``Backbone.encode`` gives them, for a grid of so many rows.
        """
        return self.sv_states(Encoded(tokens[:, None], self.standardise(patches)[:, None]), rows)[
            :, 0
        ]

    def attached(
        self, encoded: Encoded, ids: Tensor, rows: int | None = None
    ) -> AbstractContextManager[list[Tensor]]:
        """Switch the SV module on, for one prefill of a prompt about these pictures."""
        condition = self.condition(encoded.patches[:, :, -1], rows)
        return self.spatio_vision.attached(
            self.backbone, condition, ids == self.backbone.image_token_id
        )

    @torch.no_grad()
    def words(self, text: str) -> np.ndarray:
        states, _ = text_states(self.backbone, [clean_text(text)], self.config.text_depth)
        return states[0].mean(0).cpu().numpy()

    def read(self, text: str) -> Reading:
        """Understand an instruction, a phrase or a question."""
        return self._read_all([clean_text(text)])[0]

    @torch.no_grad()
    def _read_all(self, texts: Sequence[str]) -> list[Reading]:
        if not texts:
            return []
        with torch.autocast(self.backbone.device.type, enabled=False):
            states, spans = text_states(self.backbone, texts, self.config.text_depth)
            return [
                decode_reading(self.reader([rows]), text, own)
                for rows, text, own in zip(states, texts, spans, strict=True)
            ]
