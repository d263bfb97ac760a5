"""What the stages of any training run share: resuming, and a checkpoint and a report after each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from spatio_robot.utils.ranks import Ranks
from spatio_robot.utils.storage import read_document, write_document

from spatio_perception import checkpoint
from spatio_perception.model.spatiolm import SpatioLM
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.loop import Curves, Loop
from spatio_perception.training.recipe import Recipe
from spatio_perception.training.reports import write_curves

Model = TypeVar("Model", bound=SpatioLM)
_REPORT = "training.json"


@dataclass
class Run(ABC, Generic[Model]):
    model: Model
    corpus: Corpus
    recipe: Recipe
    out: Path
    ranks: Ranks
    is_new: bool
    mixed_precision: bool
    stages: Sequence[str]

    ablations: ClassVar[dict[str, dict[str, bool]]]

    @abstractmethod
    def _prepare(self) -> None:
        """Do what must be done before any training, or from the model as it starts."""

    @abstractmethod
    def _train(self, name: str, loop: Loop) -> tuple[Curves, dict[str, float]]:
        """Train one stage. Return its curves, and its held-out losses."""

    def _illustrate(self, folder: Path, curves: Curves) -> None:
        write_curves(folder, curves)

    def _finish(self, folder: Path) -> None:
        if self.ranks.is_first:
            self._save(folder)

    def _save(self, folder: Path) -> None:
        checkpoint.save_checkpoint(self.model, folder)

    def _load(self, folder: Path) -> None:
        self.model.config = checkpoint.read_config(folder)
        checkpoint.load_weights(self.model, folder)

    def through(self) -> dict[str, Any]:
        self._prepare()
        reports = {name: self._stage(name) for name in self.stages if name != "ablations"}
        self._finish(self.out / "model")
        if "ablations" in self.stages:
            names = [f"ablations/{name}" for name in self.ablations]
            reports |= {name: self._stage(name) for name in names}
        self.ranks.wait()
        return reports

    def _stage(self, name: str) -> dict[str, Any]:
        folder = self.out / name
        if not (folder / _REPORT).exists():
            schedule = getattr(self.recipe, name.partition("/")[0].replace("-", "_"))
            state = self.out / "state" / f"{name}.safetensors"
            curves, figures = self._train(
                name, Loop(state, schedule, self.ranks, self.mixed_precision)
            )
            if self.ranks.is_first:
                self._save(folder)
                self._illustrate(folder, curves)
                write_document(
                    folder / _REPORT, {key: round(value, 4) for key, value in figures.items()}
                )
            self.ranks.wait()
        # Every stage starts from stored weights, whether or not the run was interrupted.
        self._load(folder)
        return read_document(folder / _REPORT)
