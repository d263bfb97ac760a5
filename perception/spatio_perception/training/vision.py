"""Training the SV module and the visual heads on cached features."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from spatio_robot.progress import track
from torch import Tensor, nn

from spatio_perception.model.novelty import pool, view_of
from spatio_perception.model.spatiolm import Prediction, SpatioLM
from spatio_perception.training import losses
from spatio_perception.training.dataset import Dataset, training_frames
from spatio_perception.training.features import FeatureCache
from spatio_perception.training.loop import Schedule, fit
from spatio_perception.training.targets import collate, frame_targets
from spatio_perception.training.whitening import Whitening, whitened

_STATISTICS_FRAMES = 128
_BATCH = 32


class VisionTrainer:
    """The last few frames are kept out of training, for ``validate``."""

    def __init__(self, model: SpatioLM, dataset: Dataset, cache: FeatureCache, frames: int) -> None:
        self.model, self._dataset, self._cache = model, dataset, cache
        self._frames = frames
        self._training = training_frames(frames)
        self._device = model.backbone.device
        cells = 2 * model.config.image_size // model.backbone.patch_size
        self._targets = [frame_targets(dataset.labels(frame), cells) for frame in range(frames)]

    def _read(self, name: str, frames: Sequence[int]) -> Tensor:
        return self._cache.read(name, frames).to(self._device)

    def _patches(self, frames: Sequence[int]) -> Tensor:
        return self.model.standardise(self._read("encoder_states", frames))

    def _sample(self) -> Tensor:
        """(depths, rows, C) raw encoder states."""
        states = self._read("encoder_states", range(min(self._training, _STATISTICS_FRAMES)))
        return states[:, 0].transpose(0, 1).flatten(1, 2)

    def _whitened_layers(self) -> list[tuple[nn.Module, Whitening]]:
        whitenings = [Whitening(rows) for rows in self.model.standardise(self._sample())]
        skips = zip(self.model.heads.skips, whitenings, strict=True)
        return [*skips, (self.model.condition.per_patch, whitenings[-1])]

    def _predict(
        self, frames: Sequence[int], states: Tensor, patches: Tensor
    ) -> tuple[Prediction, dict[str, Tensor]]:
        targets = collate([self._targets[frame] for frame in frames], self._device)
        return self.model.heads(
            states[:, 0], patches[:, 0], targets["aspect"], targets["focal"]
        ), targets

    def train_module(self, schedule: Schedule, state_file: Path) -> None:
        """The SV module and the heads together, through the frozen layers between the taps."""
        model, sample = self.model, self._sample()
        model.encoder_mean.copy_(sample.mean(1, keepdim=True).half())
        model.encoder_scale.copy_(sample.std(1, keepdim=True).clamp(min=1e-3).half())

        def loss_of(frames: Sequence[int]) -> Tensor:
            patches = self._patches(frames)
            states = model.sv_states(patches, self._read("hidden", frames))
            token = losses.token_loss(states[:, :, -1].flatten(1, 2), self._read("teacher", frames))
            return losses.total(
                {"token": token, **_head_losses(*self._predict(frames, states, patches))}
            )

        parts = nn.ModuleList([model.condition, model.spatio_vision, model.heads])
        with whitened(self._whitened_layers()):
            fit("module", parts, loss_of, self._training, schedule, state_file)
        self.fit_novelty()

    def fit_novelty(self) -> None:
        frames = range(self._frames)
        batches = (frames[start : start + _BATCH] for start in frames[::_BATCH])
        self.model.novelty.fit(
            torch.cat([pool(self._patches(batch)[:, 0, -1]) for batch in batches]),
            np.array([view_of(self._dataset.labels(frame).camera) for frame in frames]),
        )

    @torch.no_grad()
    def sv_states(self, frames: range) -> Tensor:
        starts = track(range(0, len(frames), _BATCH), "Running the SV module")
        batches = (frames[start : start + _BATCH] for start in starts)
        return torch.cat(
            [
                self.model.sv_states(self._patches(batch), self._read("hidden", batch))
                for batch in batches
            ]
        )

    def train_heads(self, name: str, schedule: Schedule, state_file: Path) -> None:
        """The heads alone, on the frozen module's states, which is far cheaper."""
        states = self.sv_states(range(self._training))

        def loss_of(frames: Sequence[int]) -> Tensor:
            return losses.total(
                _head_losses(*self._predict(frames, states[frames], self._patches(frames)))
            )

        with whitened(self._whitened_layers()[:-1]):
            fit(name, self.model.heads, loss_of, self._training, schedule, state_file)

    @torch.no_grad()
    def validate(self) -> dict[str, Tensor]:
        """The heads' losses and the depth's AbsRel on the held-out frames."""
        frames = range(self._training, self._frames)
        self.model.eval()
        prediction, targets = self._predict(frames, self.sv_states(frames), self._patches(frames))
        abs_rel = (prediction.geometry.depth / targets["depth"] - 1).abs().mean()
        return {"abs_rel": abs_rel, **_head_losses(prediction, targets)}


def _head_losses(prediction: Prediction, targets: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        "depth": losses.depth_loss(prediction.geometry, targets["depth"]),
        "ray": losses.ray_loss(prediction.geometry, targets["aspect"], targets["focal"]),
        **losses.instance_losses(prediction.instances, targets),
    }
