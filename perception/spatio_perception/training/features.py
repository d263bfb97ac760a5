"""Caches of frozen features, a file to a frame, so that memory does not grow with the data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from spatio_robot.utils.progress import track
from spatio_robot.utils.ranks import Ranks
from spatio_robot.utils.storage import atomic_path
from torch import Tensor
from torch.nn import functional

from spatio_perception.data.token_teacher import TokenTeacher
from spatio_perception.model.backbones.base import Backbone
from spatio_perception.model.config import ModelConfig
from spatio_perception.training.corpus import Corpus


class FileCache:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._folder, self._device = folder, device

    def _path(self, frame: int) -> Path:
        return self._folder / f"{frame:06d}.safetensors"

    def fill(
        self,
        frames: Sequence[int],
        compute: Callable[[int], Mapping[str, Tensor]],
        ranks: Ranks,
        description: str,
    ) -> None:
        """Compute whichever frames are missing."""
        missing = [frame for frame in ranks.share(frames) if not self._path(frame).exists()]
        for frame in track(missing, description):
            with torch.no_grad(), atomic_path(self._path(frame)) as scratch:
                save_file(
                    {name: value.contiguous().cpu() for name, value in compute(frame).items()},
                    scratch,
                )
        ranks.wait()

    def one(self, name: str, frame: int) -> Tensor:
        with safe_open(self._path(frame), "pt") as file:
            return file.get_tensor(name).to(self._device, torch.float32)

    def everything(self, frame: int) -> dict[str, Tensor]:
        """As it was stored."""
        return load_file(self._path(frame))

    def read(self, name: str, frames: Sequence[int]) -> Tensor:
        return torch.stack([self.one(name, frame) for frame in frames])


def cache_features(
    folder: Path,
    corpus: Corpus,
    backbone: Backbone,
    config: ModelConfig,
    teacher: str | None,
    ranks: Ranks,
) -> FileCache:
    """Per frame: the vision ``tokens``, the ``encoder_states``, and the ``teacher``'s tokens.

    The teacher, if one is wanted, is run only on frames that were stored without its features.
    """
    load_teacher = cache(lambda: TokenTeacher(str(teacher), backbone.device))

    def compute(frame: int) -> dict[str, Tensor]:
        image, taught = corpus.image(frame), corpus.labels(frame).tokens
        tokens, states = backbone.encode(
            backbone.pixels([image], config.image_size), config.encoder_depths
        )
        # The tokens' outliers overflow 16 bits.
        tensors = {"tokens": tokens[0].float(), "encoder_states": states[0].half()}
        if teacher is not None:
            grid = torch.from_numpy(load_teacher()(image) if taught is None else taught).permute(
                2, 0, 1
            )
            pooled = functional.adaptive_avg_pool2d(grid, backbone.tokens_across(config.image_size))
            tensors["teacher"] = pooled.flatten(1).T.half()
        return tensors

    features = FileCache(folder, backbone.device)
    features.fill(range(corpus.frames), compute, ranks, "Caching features")
    return features
