"""The recipe, in stages. A run's folder ends up as::

features/, text/     caches of the frozen backbone's states
state/               optimiser state, to resume from
reader/, module/, heads/    checkpoints after those stages, each usable from module/ on
close-up/            the finished checkpoint
ablations/NAME/      checkpoints whose heads were retrained with an input left out
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from spatio_robot import SpatioError
from spatio_robot.storage import job_folder, read_document, write_document
from torch import Tensor

from spatio_perception.model import checkpoint
from spatio_perception.model.config import ModelConfig
from spatio_perception.model.spatiolm import Heads, SpatioLM
from spatio_perception.model.speed import fast_products
from spatio_perception.training.crops import CloseUpTrainer
from spatio_perception.training.dataset import Dataset
from spatio_perception.training.features import FeatureCache
from spatio_perception.training.loop import Schedule
from spatio_perception.training.teacher import DEFAULT_TEACHER
from spatio_perception.training.text import train_reader
from spatio_perception.training.vision import VisionTrainer

STAGES = ("features", "reader", "module", "heads", "close-up", "ablations")
ABLATIONS: dict[str, dict[str, bool]] = {
    "both-inputs": {},
    "no-sv-states": {"heads_read_sv": False},
    "no-encoder-skip": {"heads_read_skip": False},
}
_REPORT = "training.json"


@dataclass(frozen=True)
class Recipe:
    """The defaults made the shipped weights."""

    config: ModelConfig = field(default_factory=ModelConfig)
    teacher: str = DEFAULT_TEACHER
    reader: Schedule = field(default=Schedule(epochs=6, batch_size=64, learning_rate=3e-3))
    module: Schedule = field(default=Schedule(epochs=2, batch_size=12, learning_rate=1.5e-3))
    heads: Schedule = field(
        default=Schedule(epochs=10, batch_size=12, learning_rate=1.5e-3, weight_decay=0.2)
    )
    close_up: Schedule = field(
        default=Schedule(epochs=8, batch_size=6, learning_rate=2e-3, weight_decay=0.05)
    )
    ablations: Schedule = field(default=Schedule(epochs=1.5, batch_size=12, learning_rate=1.5e-3))

    def scaled(self, factor: float) -> Recipe:
        """The same recipe with ``factor`` times the epochs."""
        schedules: dict[str, Any] = {
            name: value for name, value in vars(self).items() if isinstance(value, Schedule)
        }
        return replace(
            self,
            **{name: replace(old, epochs=old.epochs * factor) for name, old in schedules.items()},
        )


def train(
    data: Path, out: Path, until: str, recipe: Recipe, device: str = "auto", dtype: str = "auto"
) -> dict[str, Any]:
    """Run or resume the stages up to ``until``. Returns each checkpoint's validation figures."""
    if until not in STAGES:
        raise SpatioError(f"Unknown stage {until!r}. Choose from {', '.join(STAGES)}.")
    dataset = Dataset(data)
    frames, kinds, colours = dataset.contents()
    config = recipe.config.model_copy(
        update={"kinds": kinds, "colours": colours, "use_close_up": False}
    )
    settings = {
        **asdict(recipe),
        "config": config.model_dump(),
        "frames": frames,
        "data": _digest(dataset),
    }
    with job_folder(out, settings), fast_products():
        torch.manual_seed(0)
        model = SpatioLM(checkpoint.load_backbone(config.backbone, device, dtype), config)
        return _Run(model, dataset, frames, recipe, out).through(
            STAGES[1 : STAGES.index(until) + 1]
        )


def _digest(dataset: Dataset) -> str:
    files = (dataset.image_path(0), dataset.folder / "sentences.jsonl")
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]


@dataclass
class _Run:
    model: SpatioLM
    dataset: Dataset
    frames: int
    recipe: Recipe
    out: Path

    def through(self, stages: Sequence[str]) -> dict[str, Any]:
        cache = FeatureCache(self.out / "features")
        cache.build(
            self.dataset, self.frames, self.model.backbone, self.model.config, self.recipe.teacher
        )
        vision = VisionTrainer(self.model, self.dataset, cache, self.frames)
        names = [stage for stage in stages if stage != "ablations"]
        names += [f"ablations/{name}" for name in ABLATIONS if "ablations" in stages]
        reports = {}
        for name in names:
            folder = self.out / name
            if not (folder / _REPORT).exists():
                figures = self._train(name, vision)
                checkpoint.save_checkpoint(self.model, folder)
                write_document(
                    folder / _REPORT,
                    {key: round(float(value), 4) for key, value in figures.items()},
                )
            # Every stage starts from stored weights, whether or not the run was interrupted.
            checkpoint.load_weights(self.model, folder)
            reports[str(folder)] = read_document(folder / _REPORT)
        return reports

    def _train(self, name: str, vision: VisionTrainer) -> dict[str, Tensor]:
        """Run one stage, and return its figures on the validation frames."""
        model, recipe = self.model, self.recipe
        state_file = self.out / "state" / f"{name}.safetensors"
        if name == "reader":
            train_reader(
                model, self.dataset.sentences(), recipe.reader, self.out / "text", state_file
            )
            return {}
        if name == "close-up":
            close_up = CloseUpTrainer(model, self.dataset, self.frames)
            close_up.train(recipe.close_up, state_file)
            model.config = model.config.model_copy(update={"use_close_up": True})
            return close_up.validate()
        if name == "module":
            vision.train_module(recipe.module, state_file)
        elif name == "heads":
            vision.train_heads("heads", recipe.heads, state_file)
        else:
            # Without the close-up, which would hide what the heads' inputs are worth.
            inputs = {"heads_read_sv": True, "heads_read_skip": True, **ABLATIONS[Path(name).name]}
            model.config = model.config.model_copy(update={**inputs, "use_close_up": False})
            torch.manual_seed(0)
            model.heads = Heads(model.backbone, model.config).to(model.backbone.device)
            vision.train_heads(f"heads ({Path(name).name})", recipe.ablations, state_file)
        return vision.validate()
