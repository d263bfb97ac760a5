"""SpatioLM: a frozen backbone, the SV module and the heads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from spatio_robot import Camera, SpatioError
from torch import Tensor, nn
from torch.nn import functional

from spatio_perception.detection.tabletop.close_up import CloseUp
from spatio_perception.detection.tabletop.instances import (
    Attributes,
    Instance,
    InstanceHead,
    decode_instances,
)
from spatio_perception.detection.tabletop.novelty import Novelty
from spatio_perception.detection.tabletop.placement import place_instance
from spatio_perception.detection.tabletop.voice import FEATURES, Voice, describe_subject
from spatio_perception.language.text import clean_text
from spatio_perception.model.backbones.base import Backbone, LayerShape
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.heads.dpt import DualDPT, Geometry, lens_of
from spatio_perception.model.heads.grids import to_map
from spatio_perception.model.heads.reader import Reader, Reading, decode_reading, text_states
from spatio_perception.model.spatio_vision import SpatioVision
from spatio_perception.model.speed import fast_products

_CONDITION_PATCH_WIDTH = 32


class Encoded(NamedTuple):
    """B samples of F frames each, after the frozen vision encoder."""

    tokens: Tensor  # (B, F, tokens, width) as the language model reads them
    patches: Tensor  # (B, F, depths, patches, encoder width) standardised states


@dataclass(frozen=True)
class Prediction:
    """For B * F frames, sample by sample."""

    geometry: Geometry
    instances: Attributes
    features: Tensor  # (N, C, h, w) what both rest on, per patch


class Sight(NamedTuple):
    """One image's prediction, in plain arrays."""

    depth: np.ndarray  # (h, w) metres
    confidence: np.ndarray  # (h, w) from 0 to 1
    focal: float  # in image widths
    instances: list[Instance]
    novelty: float  # up to 1 is familiar
    cells: Mapping[str, Tensor]  # by the names of ``CELL_FEATURES``
    encoded: float = 1.0  # the share of the patches that went through the encoder

    def camera_for(self, image: np.ndarray) -> Camera:
        """The ideal camera with this focal length."""
        return Camera.from_field_of_view(
            image.shape[1], image.shape[0], 2 * np.arctan(0.5 / self.focal)
        )


class Condition(nn.Module):
    """Patches merged like the vision tokens, through a linear map of low rank to keep it small."""

    def __init__(self, encoder_width: int, merge: int, width: int) -> None:
        super().__init__()
        self._merge = merge
        self.per_patch = nn.Linear(encoder_width, _CONDITION_PATCH_WIDTH, bias=False)
        self.merged = nn.Linear(_CONDITION_PATCH_WIDTH * merge**2, width)

    def forward(self, patches: Tensor) -> Tensor:
        """(B, F, patches, C) to (B, F, tokens, width)."""
        grid = functional.pixel_unshuffle(
            to_map(self.per_patch(patches).flatten(0, 1)), self._merge
        )
        return self.merged(grid.flatten(2).mT).unflatten(0, patches.shape[:2])


class Heads(nn.Module):
    """Geometry and instances, from the last four SV states and the encoder's patches."""

    def __init__(self, backbone: Backbone, config: ModelConfig) -> None:
        super().__init__()
        self._config = config
        self.skips = nn.ModuleList(
            nn.Linear(backbone.encoder_width, config.skip_width) for _ in config.encoder_depths
        )
        self.dpt = DualDPT(config.sv_width, config.skip_width + config.head_width, backbone.merge)
        self.instances = InstanceHead(
            config.sv_width,
            config.skip_width,
            config.head_width,
            backbone.merge,
            len(config.kinds),
            len(config.colours),
        )

    def forward(
        self, states: Tensor, patches: Tensor, aspect: Tensor, focal: Tensor | None
    ) -> Prediction:
        """``states`` is (N, taps, tokens, width) and ``patches`` (N, depths, patches, C)."""
        states = (
            functional.layer_norm(states[:, -4:], states.shape[-1:]) * self._config.heads_read_sv
        )
        # Sixteen tokens can tell every training frame apart, and would learn them by heart.
        maps = [to_map(state) for state in functional.dropout(states, 0.2, self.training).unbind(1)]
        if self._config.heads_read_skip:
            rows = torch.stack(
                [layer(patches[:, index]) for index, layer in enumerate(self.skips)]
            ).sum(0)
        else:
            rows = patches.new_zeros(len(patches), patches.shape[2], self._config.skip_width)
        skip = to_map(functional.dropout(functional.gelu(rows), 0.1, self.training))
        instances, features = self.instances(maps, skip)
        # The apparent size of known things is the best cue to distance.
        features = torch.cat([skip, features], dim=1)
        return Prediction(self.dpt(maps, features, aspect, focal), instances, features)


class SpatioLM(nn.Module):
    """Its parameters are the trainable ones alone, always in float32."""

    encoder_mean: Tensor
    encoder_scale: Tensor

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
        self.heads = Heads(backbone, config)
        self.close_up = CloseUp(len(config.kinds), len(config.colours))
        self.reader = Reader(
            backbone.width, config.head_width, len(config.kinds), len(config.colours)
        )
        self.novelty = Novelty(backbone.encoder_width)
        self.voice = Voice(backbone.width, config.head_width)
        self.to(backbone.device)

    def standardise(self, encoder_states: Tensor) -> Tensor:
        """A few of the encoder's channels are far larger than the rest."""
        return torch.addcmul(
            -self.encoder_mean / self.encoder_scale, encoder_states.float(), 1 / self.encoder_scale
        )

    def encode(self, images: Sequence[np.ndarray]) -> Encoded:
        """The frozen work on one sample's frames. Training does it once a frame, and caches it."""
        encoded = self.encode_samples(self.backbone.pixels(images, self.config.image_size))
        return Encoded(*(part.transpose(0, 1) for part in encoded))

    def encode_samples(self, pixels: Tensor) -> Encoded:
        """Of (B, 3, S, S) pixels, each a sample of one frame."""
        tokens, states = self.backbone.encode(pixels, self.config.encoder_depths)
        return Encoded(tokens[:, None], self.standardise(states)[:, None])

    def sv_states(self, encoded: Encoded) -> Tensor:
        """(B, F, taps, tokens, width). The language model runs no further than the last tap."""
        backbone, (frames, tokens) = self.backbone, encoded.tokens.shape[1:3]
        ids = backbone.prompt_ids(frames, tokens)
        ids = ids[: int((ids == backbone.image_token_id).nonzero().max()) + 1]
        with self.attached(encoded, ids) as states:
            backbone.run_layers(backbone.embed(ids, encoded.tokens), 0, self.config.taps[-1] + 1)
        return torch.stack(states, dim=2)

    def forward(self, encoded: Encoded, aspect: Tensor, focal: Tensor | None = None) -> Prediction:
        """``aspect`` (width over height) and ``focal`` (in image widths) have a value per frame."""
        states = self.sv_states(encoded)
        return self.heads(states.flatten(0, 1), encoded.patches.flatten(0, 1), aspect, focal)

    def attached(self, encoded: Encoded, ids: Tensor) -> AbstractContextManager[list[Tensor]]:
        """Switch the SV module on, for one prefill of a prompt about these pictures."""
        condition = self.condition(encoded.patches[:, :, -1])
        return self.spatio_vision.attached(
            self.backbone, condition, ids == self.backbone.image_token_id
        )

    def subjects(
        self, encoded: Encoded, images: Sequence[np.ndarray], questions: Sequence[str]
    ) -> Tensor:
        """For the voice, a row per question: what it asks about, in one sample's last picture."""
        rows = np.zeros((len(questions), FEATURES))
        if self.config.kinds:
            sight = self.see(Encoded(*(part[:, -1:] for part in encoded)), images[-1], None)
            camera = sight.camera_for(images[-1])
            placed = [
                (found, place_instance(found, camera, sight.depth, self.config))
                for found in sight.instances
            ]
            texts = {}
            for row, question in enumerate(questions):
                with suppress(SpatioError):  # too long to be about one or two things
                    texts[row] = clean_text(question)
            for row, reading in zip(texts, self._read_all(list(texts.values())), strict=True):
                rows[row] = describe_subject(reading, placed)
        return self.encoder_mean.new_tensor(rows)

    @torch.no_grad()
    @fast_products()
    def look(self, image: np.ndarray, camera: Camera | None) -> Sight:
        """One pass over an undistorted uint8 RGB image."""
        return self.see(self.encode([image]), image, camera)

    @torch.no_grad()
    def see(self, encoded: Encoded, image: np.ndarray, camera: Camera | None) -> Sight:
        """``look``, for an image that is already encoded."""
        with torch.autocast(self.backbone.device.type, enabled=False):
            return self.describe(self.sv_states(encoded)[0], encoded.patches[0], image, camera)

    @torch.no_grad()
    def describe(
        self, states: Tensor, patches: Tensor, image: np.ndarray, camera: Camera | None
    ) -> Sight:
        """The heads' work on one image. ``states`` and ``patches`` are as they take them."""
        lens = (image.shape[1] / image.shape[0], np.nan) if camera is None else lens_of(camera)
        with torch.autocast(self.backbone.device.type, enabled=False):
            prediction = self.heads(states, patches, *self.encoder_mean.new_tensor(lens)[:, None])
            geometry = prediction.geometry
            instances = decode_instances(prediction.instances, 0) if self.config.kinds else []
            depth = functional.adaptive_avg_pool2d(
                geometry.depth.log(), prediction.features.shape[-1]
            )
            spatial = torch.cat([prediction.features[0], depth]).flatten(1).T
            return Sight(
                geometry.depth[0].cpu().numpy(),
                1 - 1 / geometry.depth_confidence[0].cpu().numpy(),
                float(geometry.focal[0]),
                self.close_up.refine(image, instances) if self.config.use_close_up else instances,
                self.novelty(patches[0, -1], camera),
                {"spatiolm": spatial, "vlm": patches[0, -1]},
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
