"""Training the SV module and the visual heads on cached features."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import torch
from spatio_robot.utils.ranks import Ranks
from torch import Tensor, nn

from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.detection.tabletop.novelty import pool, view_of
from spatio_perception.model.spatiolm import Encoded
from spatio_perception.training import losses
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.features import FileCache
from spatio_perception.training.loop import Losses, Objective
from spatio_perception.training.targets import collate, frame_targets
from spatio_perception.training.whitening import Whitening, whitened

_STATISTICS_FRAMES = 128
_FEWEST_FOR_NOVELTY, _NOVELTY_FRAMES = 8, 6000


class VisionTrainer:
    def __init__(self, model: TabletopModel, corpus: Corpus, features: FileCache) -> None:
        self.model, self.corpus, self._features = model, corpus, features

    def encoded(self, samples: Sequence[Sequence[int]]) -> Encoded:
        """Of samples with the same number of frames."""
        tokens, states = (
            torch.stack([self._features.read(name, frames) for frames in samples])
            for name in ("tokens", "encoder_states")
        )
        return Encoded(tokens, self.model.standardise(states))

    def _spread(self, most: int) -> list[int]:
        """At most so many of the training frames, from all through them."""
        frames = self.corpus.everything.training
        return frames[np.unique(np.linspace(0, len(frames) - 1, most, dtype=int))].tolist()

    def _typical_states(self) -> Tensor:
        """(depths, rows, C) raw encoder states."""
        states = self._features.read("encoder_states", self._spread(_STATISTICS_FRAMES))
        return states.transpose(0, 1).flatten(1, 2)

    def fit_standardisation(self) -> None:
        states = self._typical_states()
        self.model.encoder_mean.copy_(states.mean(1, keepdim=True).half())
        self.model.encoder_scale.copy_(states.std(1, keepdim=True).clamp(min=1e-3).half())

    def whitened(self, with_condition: bool) -> AbstractContextManager[None]:
        """To be entered before an objective's parameters are listed."""
        whitenings = [Whitening(rows) for rows in self.model.standardise(self._typical_states())]
        skips = zip(self.model.heads.skips, whitenings, strict=True)
        return whitened(
            [*skips, *[(self.model.condition.per_patch, whitenings[-1])] * with_condition]
        )

    def fit_novelty(self) -> None:
        frames = self._spread(_NOVELTY_FRAMES)
        if len(frames) < _FEWEST_FOR_NOVELTY:
            return
        cameras = (self.corpus.labels(frame).camera for frame in frames)
        self.model.novelty.fit(
            torch.cat([pool(self.encoded([[frame]]).patches[0, :, -1]) for frame in frames]),
            np.array([view_of(camera) for camera in cameras if camera and camera.base_from_camera]),
        )

    def module_losses(self, samples: Sequence[Sequence[int]]) -> Losses:
        """The token, depth, ray and object losses, through the frozen layers between the taps."""
        encoded = self.encoded(samples)
        states = self.model.sv_states(encoded)
        token = [
            losses.token_loss(
                state[:, -1].flatten(0, 1), self._features.read("teacher", frames).flatten(0, 1)
            )
            for state, frames in zip(states, samples, strict=True)
        ]
        return {"token": torch.stack(token).mean(), **self._head_losses(samples, states, encoded)}

    def _head_losses(
        self, samples: Sequence[Sequence[int]], states: Tensor, encoded: Encoded
    ) -> Losses:
        model, rows = self.model, []
        cells = 2 * model.config.image_size // model.backbone.patch_size
        for frames in samples:
            first, *later = (self.corpus.labels(frame) for frame in frames)
            rows += [frame_targets(first, model.config, cells)]
            rows += [frame_targets(labels, model.config, cells, first) for labels in later]
        targets = collate(rows, model.backbone.device)
        prediction = model.heads(
            states.flatten(0, 1), encoded.patches.flatten(0, 1), targets["aspect"], targets["focal"]
        )
        return losses.geometry_losses(prediction.geometry, targets) | losses.instance_losses(
            prediction.instances, targets
        )

    def geometry_parts(self) -> dict[str, nn.Module]:
        return {name: getattr(self.model, name) for name in ("condition", "spatio_vision", "heads")}

    def module_objective(self) -> Objective:
        return Objective(
            nn.ModuleDict(self.geometry_parts()),
            lambda frames, _: self.module_losses([[frame] for frame in frames]),
            self.corpus.labelled,
        )

    def heads_objective(self, folder: Path, ranks: Ranks) -> Objective:
        """The heads alone, on the frozen module's states, which is far cheaper."""
        cache, split = FileCache(folder, self.model.backbone.device), self.corpus.labelled
        cache.fill(
            [*split.training, *split.held_out],
            lambda frame: {"states": self.model.sv_states(self.encoded([[frame]]))[0]},
            ranks,
            "Running the SV module",
        )

        def losses_of(frames: Sequence[int], _: int) -> Losses:
            samples = [[frame] for frame in frames]
            return self._head_losses(samples, cache.read("states", frames), self.encoded(samples))

        return Objective(self.model.heads, losses_of, split)
