"""The stages that train a closed-vocabulary model."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from spatio_robot import SpatioError

from spatio_perception.detection.tabletop.growth import grow
from spatio_perception.detection.tabletop.model import Heads, TabletopModel
from spatio_perception.language.vocabulary import Vocabulary
from spatio_perception.model.config import ANY_TOPIC
from spatio_perception.training.completion import complete_labels
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.crops import close_up_objective
from spatio_perception.training.features import cache_features
from spatio_perception.training.language import language_objective
from spatio_perception.training.loop import Curves, Loop, Objective
from spatio_perception.training.recipe import STAGES, Recipe
from spatio_perception.training.reports import write_depth_samples
from spatio_perception.training.run import Run
from spatio_perception.training.text import reader_objective
from spatio_perception.training.vision import VisionTrainer

ABLATIONS: dict[str, dict[str, bool]] = {
    "both-inputs": {},
    "no-sv-states": {"heads_read_sv": False},
    "no-encoder-skip": {"heads_read_skip": False},
}


def choose_stages(recipe: Recipe, corpus: Corpus, known: Vocabulary | None) -> list[str]:
    labelled, objects = len(corpus.labelled.training), len(corpus.with_objects.training)
    words = (known or Vocabulary()) | corpus.vocabulary
    lacks = {
        "reader": None if words.kinds else "named objects",
        **dict.fromkeys(
            ("module", "heads", "ablations"), None if labelled else "depth or object labels"
        ),
        "close-up": None if objects and words.kinds else "object labels",
        "language": None if len(corpus.exchanges.training) else "conversations",
    }
    asked = set(recipe.stages)
    if asked <= {"ablations"}:
        unneeded = {"ablations", *["reader"] * (words == known)}
        asked |= {stage for stage in STAGES if not (lacks[stage] or stage in unneeded)}
    stages = [stage for stage in STAGES if stage in asked]
    for stage in stages or ["module"]:
        if lacks[stage]:
            raise SpatioError(
                f"The {stage} stage needs {lacks[stage]} to train on, and the data has none. "
                "The last tenth of a set is held out."
            )
    return stages


class TabletopRun(Run[TabletopModel]):
    ablations = ABLATIONS

    @cached_property
    def _vision(self) -> VisionTrainer:
        model, folder = self.model, self.out / "cache" / "features"
        joint = "language" in self.stages and self.recipe.language_mode == "joint"
        teacher = self.recipe.teacher if joint or "module" in self.stages else None
        features = cache_features(
            folder, self.corpus, model.backbone, model.config, teacher, self.ranks
        )
        return VisionTrainer(model, self.corpus, features)

    def _prepare(self) -> None:
        stages = self.stages
        sees = bool({"module", "heads", "close-up"} & set(stages))
        if self.is_new:
            vocabulary = self.corpus.vocabulary if sees or "reader" in stages else Vocabulary()
            config = self.model.config.model_copy(
                update={**asdict(vocabulary), "use_close_up": False}
            )
            self.model = TabletopModel(self.model.backbone, config).eval()
        if list(stages) != ["reader"]:
            if self.is_new:
                self._vision.fit_standardisation()
            elif sees or self.recipe.language_mode == "joint":
                complete_labels(self._vision, self.out / "cache" / "labels", self.ranks)
        if not self.is_new:
            self.model = grow(self.model, self.corpus.vocabulary)
            if "_vision" in vars(self):
                self._vision.model = self.model

    def _train(self, name: str, loop: Loop) -> tuple[Curves, dict[str, float]]:
        trains_geometry = name in ("module", "heads") or name.startswith("ablations")
        self._configure(name)
        with self._vision.whitened(name == "module") if trains_geometry else nullcontext():
            objective = self._objective(name)
            curves = loop.fit(objective)
        if name == "module" or (name == "language" and self.is_new):
            self._vision.fit_novelty()
        return curves, loop.validate(objective)

    def _illustrate(self, folder: Path, curves: Curves) -> None:
        super()._illustrate(folder, curves)
        if "depth" in curves:
            write_depth_samples(folder / "depth.png", self._vision)

    def _configure(self, name: str) -> None:
        """Change the model's settings to those that it has after this stage."""
        model, topics = self.model, self.corpus.topics
        changes: dict[str, Any] = {}
        if name == "close-up":
            changes = {"use_close_up": True}
        elif name == "language":
            changes = {"answers": topics if topics and model.config.kinds else (ANY_TOPIC,)}
        elif name.startswith("ablations"):
            # Without the close-up, which would hide what the heads' inputs are worth.
            changes = {"heads_read_sv": True, "heads_read_skip": True, "use_close_up": False}
            changes |= ABLATIONS[Path(name).name]
        model.config = model.config.model_copy(update=changes)
        if name.startswith("ablations"):
            torch.manual_seed(0)
            model.heads = Heads(model.backbone, model.config).to(model.backbone.device)

    def _objective(self, name: str) -> Objective:
        cache, mode = self.out / "cache", self.recipe.language_mode
        if name == "reader":
            return reader_objective(
                self.model,
                self.model.config.vocabulary,
                self.recipe.sentences,
                cache / "text",
                self.ranks,
            )
        if name == "module":
            return self._vision.module_objective()
        if name == "close-up":
            return close_up_objective(self.model, self.corpus)
        if name == "language":
            return language_objective(self._vision, mode != "frozen-geometry", mode == "joint")
        return self._vision.heads_objective(
            cache / ("states" if name == "heads" else "final-states"), self.ranks
        )
