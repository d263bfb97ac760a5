"""The stages that give an open-vocabulary model its answer module. The geometry is left as it is."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import torch
from spatio_robot import SpatioError
from torch.nn.attention import SDPBackend, sdpa_kernel

from spatio_perception import checkpoint
from spatio_perception.model.answer_module import AnswerConfig, AnswerModule
from spatio_perception.model.open import OpenModel
from spatio_perception.training.answers.samples import Samples
from spatio_perception.training.answers.trainer import AnswerTrainer, TrainingHeads
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.loop import Curves, Loop, Objective
from spatio_perception.training.recipe import Recipe
from spatio_perception.training.run import Run

_HEADS_FILE = "training-heads.safetensors"
_SPOKEN_SHARE = 0.4  # of the other ablations' epochs, that the full recipe has time for


def choose_stages(recipe: Recipe, corpus: Corpus, is_new: bool) -> list[str]:
    if is_new or set(recipe.stages) - {"language", "ablations"}:
        raise SpatioError(
            "An open-vocabulary model learns to answer once its geometry is trained. Give that "
            "checkpoint as --from, and no other stage than language and ablations."
        )
    if recipe.language_mode != "joint":
        raise SpatioError(
            "--language is for closed-vocabulary models. To compare recipes, add --stage ablations."
        )
    exchanges = (corpus.exchange(row) for row in corpus.exchanges.training)
    if corpus.everything.weights is not None or any(one.threads for one in exchanges):
        raise SpatioError(
            "An open-vocabulary model writes its own questions from depth. Conversations and "
            "--weights train a closed-vocabulary one."
        )
    return ["module", "language", *(stage for stage in recipe.stages if stage == "ablations")]


class AnswerRun(Run[OpenModel]):
    ablations: ClassVar[dict[str, dict[str, bool]]] = {"full": {}, "language-only": {}, "lora": {}}
    _trainer: AnswerTrainer

    @cached_property
    def _samples(self) -> Samples:
        return Samples(self.model, self.corpus, self.out / "cache", self.ranks)

    def _prepare(self) -> None:
        self._start(AnswerConfig().fitted_to(self.model.backbone))

    def _start(self, config: AnswerConfig) -> None:
        torch.manual_seed(0)
        module = AnswerModule(self.model, config)
        heads = TrainingHeads(config.width).to(self.model.backbone.device)
        teacher = self.model.geometry_encoder.encoder_width
        self._trainer = AnswerTrainer(module, heads, self._samples, teacher)

    def _train(self, name: str, loop: Loop) -> tuple[Curves, dict[str, float]]:
        # On a CPU the fused attention's backward pass is the slower, for so few tokens.
        on_cpu = self.model.backbone.device.type == "cpu"
        with sdpa_kernel(SDPBackend.MATH) if on_cpu else nullcontext():
            if name == "ablations/full":
                loop = self._warm_up_briefly(loop)
            objective = self._objective(Path(name).name)
            return loop.fit(objective), loop.validate(objective)

    def _warm_up_briefly(self, loop: Loop) -> Loop:
        """Return the loop for the rest, which with this takes about as long as the other ablations."""
        epochs, state = loop.schedule.epochs, loop.state_file.with_stem("full-warm-up")
        schedule = replace(self.recipe.module, epochs=epochs)
        replace(loop, state_file=state, schedule=schedule).fit(self._objective("module"))
        return replace(loop, schedule=replace(loop.schedule, epochs=_SPOKEN_SHARE * epochs))

    def _objective(self, name: str) -> Objective:
        if name == "language":
            self._load(self.out / "module")
        if name in ("language", "full"):
            return self._trainer.language_objective(geometric=True)
        method = "lora" if name == "lora" else "module"
        self._start(self._trainer.module.config.model_copy(update={"method": method}))
        if method == "module":
            self._trainer.fit_standardisation()
        if name == "module":
            return self._trainer.warm_up_objective()
        return self._trainer.language_objective(geometric=False)

    def _save(self, folder: Path) -> None:
        super()._save(folder)
        checkpoint.save_answer_module(self._trainer.module, folder)
        checkpoint.save_state(self._trainer.heads, folder / _HEADS_FILE)

    def _load(self, folder: Path) -> None:
        self._trainer.module = checkpoint.load_answer_module(self.model, folder)
        checkpoint.load_state(self._trainer.heads, folder / _HEADS_FILE, checkpoint.ANSWER_CONFIG)
