"""The cache of frozen features, in shards that are written once and mapped from disk."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from spatio_robot.progress import track
from spatio_robot.storage import atomic_path
from torch import Tensor

from spatio_perception.images import load_image
from spatio_perception.model.backbone import Backbone
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.prefix import compute_prefix
from spatio_perception.training.dataset import Dataset
from spatio_perception.training.teacher import TokenTeacher

SHARD = 48
_BATCH = 4


class FeatureCache:
    """Per frame: ``encoder_states``, ``hidden`` (see ``Prefix``) and the ``teacher``'s tokens."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[int, Any] = {}

    def _path(self, shard: int) -> Path:
        return self._folder / f"{shard:05d}.safetensors"

    def _frames_in(self, shard: int) -> int:
        if not self._path(shard).exists():
            return 0
        with safe_open(self._path(shard), "pt") as file:
            return int(file.get_slice("hidden").get_shape()[0])

    def build(
        self,
        dataset: Dataset,
        frames: int,
        backbone: Backbone,
        config: ModelConfig,
        teacher_name: str,
    ) -> None:
        """Compute whichever shards are missing."""
        shards = [range(start, min(start + SHARD, frames)) for start in range(0, frames, SHARD)]
        missing = [
            rows for number, rows in enumerate(shards) if self._frames_in(number) < len(rows)
        ]
        if not missing:
            return
        teacher = TokenTeacher(teacher_name, backbone.device)
        side = config.image_size // backbone.patch_size // backbone.merge
        for rows in track(missing, f"Caching features ({SHARD} frames a step)"):
            parts: dict[str, list[Tensor]] = {"encoder_states": [], "hidden": [], "teacher": []}
            for start in range(0, len(rows), _BATCH):
                images = [
                    load_image(dataset.image_path(row)) for row in rows[start : start + _BATCH]
                ]
                prefix = compute_prefix(
                    backbone, config, backbone.pixels(images, config.image_size)[:, None]
                )
                parts["encoder_states"].append(prefix.encoder_states.half())
                parts["hidden"].append(prefix.hidden.float())  # its outliers overflow 16 bits
                parts["teacher"].append(teacher(images, side).half())
            with atomic_path(self._path(rows[0] // SHARD)) as scratch:
                save_file(
                    {name: torch.cat(part).contiguous().cpu() for name, part in parts.items()},
                    scratch,
                )

    def read(self, name: str, frames: Sequence[int]) -> Tensor:
        """One feature of these frames, as float32."""
        rows = []
        for frame in frames:
            shard, row = divmod(frame, SHARD)
            if shard not in self._open:
                self._open[shard] = safe_open(self._path(shard), "pt")
            rows.append(self._open[shard].get_slice(name)[row])
        return torch.stack(rows).float()
