"""SpatioLM with heads that know a fixed list of kinds and colours."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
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
from spatio_perception.model.backbones.base import Backbone
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.heads.dpt import DualDPT, Geometry, lens_of
from spatio_perception.model.heads.grids import to_map
from spatio_perception.model.heads.reader import Reader
from spatio_perception.model.spatiolm import Encoded, SpatioLM
from spatio_perception.model.speed import fast_products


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


class TabletopModel(SpatioLM):
    """Its attributes' names are the keys of users' checkpoints."""

    def __init__(self, backbone: Backbone, config: ModelConfig) -> None:
        super().__init__(backbone, config)
        self.heads = Heads(backbone, config)
        self.close_up = CloseUp(len(config.kinds), len(config.colours))
        self.reader = Reader(
            backbone.width, config.head_width, len(config.kinds), len(config.colours)
        )
        self.novelty = Novelty(backbone.encoder_width)
        self.voice = Voice(backbone.width, config.head_width)
        self.to(backbone.device)

    def encode(self, images: Sequence[np.ndarray]) -> Encoded:
        """The frozen work on one sample's frames. Training does it once a frame, and caches it."""
        encoded = self.encode_samples(self.backbone.pixels(images, self.config.image_size))
        return Encoded(*(part.transpose(0, 1) for part in encoded))

    def encode_samples(self, pixels: Tensor) -> Encoded:
        """Of (B, 3, S, S) pixels, each a sample of one frame."""
        tokens, states = self.backbone.encode(pixels, self.config.encoder_depths)
        return Encoded(tokens[:, None], self.standardise(states)[:, None])

    def forward(self, encoded: Encoded, aspect: Tensor, focal: Tensor | None = None) -> Prediction:
        """``aspect`` (width over height) and ``focal`` (in image widths) have a value per frame."""
        states = self.sv_states(encoded)
        return self.heads(states.flatten(0, 1), encoded.patches.flatten(0, 1), aspect, focal)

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
