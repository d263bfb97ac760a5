"""The stages that train an open-vocabulary model."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import ClassVar

import torch
from safetensors.torch import load_file
from spatio_robot import SpatioError

from spatio_perception import checkpoint
from spatio_perception.detection.naming import embed_names
from spatio_perception.detection.siglip import Siglip
from spatio_perception.language.open_phrases import OPEN_VOCABULARY
from spatio_perception.model.open import OpenHeads, OpenModel
from spatio_perception.model.shipped import TABLETOP
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.loop import Curves, Loop, Objective
from spatio_perception.training.open.trainer import OpenTrainer
from spatio_perception.training.recipe import Recipe
from spatio_perception.training.run import Run
from spatio_perception.training.text import reader_objective

STAGES = ("module", "heads", "reader", "ablations")


def choose_stages(recipe: Recipe, corpus: Corpus, is_new: bool) -> list[str]:
    if unknown := set(recipe.stages) - set(STAGES):
        raise SpatioError(
            f"An open-vocabulary model has no {min(unknown)} stage. Choose from {', '.join(STAGES)}."
        )
    if not len(corpus.labelled.training):
        raise SpatioError(
            "The data has no depth or masks to train on. The last tenth of a set is held out."
        )
    asked = set(recipe.stages)
    if asked <= {"ablations"}:
        asked |= {"module", "heads", "reader"} if is_new else {"heads"}
    return [stage for stage in STAGES if stage in asked]


class OpenRun(Run[OpenModel]):
    ablations: ClassVar[dict[str, dict[str, bool]]] = {
        "all-inputs": {},
        "no-sv-states": {"heads_read_sv": False},
        "no-geometry-encoder": {"heads_read_geometry": False},
    }

    @cached_property
    def _trainer(self) -> OpenTrainer:
        return OpenTrainer(self.model, self.corpus, self.out / "cache" / "features", self.ranks)

    def _prepare(self) -> None:
        if self.is_new:
            self._trainer.fit_standardisation()

    def _train(self, name: str, loop: Loop) -> tuple[Curves, dict[str, float]]:
        objective = self._objective(name)
        return loop.fit(objective), loop.validate(objective)

    def _finish(self, folder: Path) -> None:
        model = self.model
        if not model.config.names:
            embed_names(
                model, Siglip(model.config.namer, model.backbone.device, model.backbone.model.dtype)
            )
        super()._finish(folder)

    def _objective(self, name: str) -> Objective:
        model, cache = self.model, self.out / "cache"
        if name == "reader":
            if self.is_new:
                self._inherit_grammar()
            return reader_objective(
                model, OPEN_VOCABULARY, self.recipe.sentences, cache / "text", self.ranks
            )
        if name == "module":
            return self._trainer.module_objective()
        if name != "heads":
            changes = {"heads_read_sv": True, "heads_read_geometry": True}
            model.config = model.config.model_copy(update=changes | self.ablations[Path(name).name])
            torch.manual_seed(0)
            model.heads = OpenHeads(model).to(model.backbone.device)
        return self._trainer.heads_objective(cache / "states", self.ranks)

    def _inherit_grammar(self) -> None:
        """Start from the closed-vocabulary reader, which knows the sentence forms, if it fits."""
        folder, config = checkpoint.locate(TABLETOP), self.model.config
        theirs = checkpoint.read_config(folder)
        if all(
            getattr(theirs, key) == getattr(config, key)
            for key in ("backbone", "text_depth", "head_width")
        ):
            weights = {
                name.removeprefix("reader."): tensor
                for name, tensor in load_file(folder / checkpoint.WEIGHTS_FILE).items()
                if name.startswith("reader.") and not name.startswith("reader.facets.2")
            }
            self.model.reader.load_state_dict(weights, strict=False)
