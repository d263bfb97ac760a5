"""Learning from its own answers, as it gives them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from spatio_perception import Perceiver
from spatio_perception.answering.answerer import Answer, Answerer, with_details
from spatio_perception.model.low_rank import LowRank, projections
from spatio_perception.model.shipped import TABLETOP_FINGERPRINT
from spatio_perception.model.spatiolm import SpatioLM
from torch import Tensor

from spatio_research.common.probing import Probe, probe_of
from spatio_research.common.wrapping import revising_generated
from spatio_research.fits import Fit, weights_of
from spatio_research.methods.fg_ttl import algorithm as method

NAME = "fg_ttl"
RATE = 1e-4
Lesson = tuple[Probe, str, Sequence[int]]  # a picture, a question, and the model's own answer


class Learner:
    """An adapter on the layers that neither the heads nor the reader depend on."""

    def __init__(
        self, model: SpatioLM, rate: float = RATE, select: method.Selector = method.select
    ) -> None:
        self._model, self._rate, self._select, self.updates = model, rate, select, 0
        blocks = model.backbone.language_model.layers[model.config.layers_in_use :]
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.adapter = LowRank(projections(blocks, "q_proj", "v_proj"), alpha=16)
        self._untrained = Fit(NAME, None, weights_of(self.adapter), {"updates": 0})

    def learn(self, lessons: Sequence[Lesson]) -> None:
        """A step for each that has a position to learn from. The adapter must be attached."""

        def sequences() -> Iterator[tuple[Tensor, int]]:
            for probe, question, answer in lessons:
                logits = probe.text_logits(question, answer)
                yield logits, len(logits) - len(answer)

        parameters = list(self.adapter.parameters())
        self.updates += method.learn(parameters, sequences(), self._rate, self._select)

    def restore(self, fit: Fit | None = None) -> None:
        """With none, to how it was before any lesson."""
        fit = fit or self._untrained
        fit.restore(self.adapter)
        self.updates = fit.notes["updates"]


class TestTimeLearning:
    """It learns after every ``batch`` answers. A ``state`` file carries that from run to run.

    ``reset`` starts afresh. Once it has learnt, whatever was fitted to the model is refused.
    """

    def __init__(
        self,
        rate: Annotated[float, Field(gt=0, le=0.1)] = RATE,
        batch: Annotated[int, Field(ge=1, le=64)] = 1,
        state: Path | None = None,
        reset: bool = False,
    ) -> None:
        self._rate, self._batch, self._state = rate, batch, state
        # Read even to be reset, so that a file of another sort is never overwritten.
        stored = Fit.load(NAME, state) if state and state.exists() else None
        self._stored = None if reset else stored
        self.open_vocabulary = not self._stored or self._stored.model != TABLETOP_FINGERPRINT
        self.note = ""
        self._learner: Learner | None = None
        self._lessons: list[Lesson] = []

    def wrap(self, answerer: Answerer, perceiver: Perceiver) -> Answerer:
        if self._learner is None:
            self._model, self._origin = perceiver.model, perceiver.fingerprint
            if self._stored:
                self._stored.check(self._origin)
            self._learner = Learner(self._model, self._rate)
            self._model.adaptations.enter_context(self._learner.adapter.attached())
            self._learner.restore(self._stored)
            self._announce(self._learner)
        learner = self._learner

        def revise(
            image: np.ndarray, questions: Sequence[str], answers: list[Answer], _: int
        ) -> list[Answer]:
            probe_for = cache(partial(probe_of, perceiver, image))
            for question, answer in zip(questions, answers, strict=True):
                probe = probe_for(answer.spatial)
                self._lessons.append((probe, question, probe.answer_ids(answer.text)))
            self.note = f"has gathered {len(self._lessons)} of {self._batch} answers to learn from"
            if len(self._lessons) >= self._batch:
                before = learner.updates
                learner.learn(self._lessons)
                self.note = (
                    f"learnt from {learner.updates - before} of {len(self._lessons)} answers"
                )
                self._lessons = []
                self._announce(learner)
            return [with_details(answer, updates=learner.updates) for answer in answers]

        return revising_generated(NAME, answerer, revise)

    def reset(self) -> None:
        """The model answers as it first did, and its fits hold again."""
        if self._learner:
            self._lessons, self.note = [], "forgot what it had learnt"
            self._learner.restore()
            self._announce(self._learner)

    def _announce(self, learner: Learner) -> None:
        self._model.alterations.pop(NAME, None)
        if learner.updates:
            self._model.alterations[NAME] = str(learner.updates)
        if self._state:
            notes = {"updates": learner.updates}
            Fit(NAME, self._origin, weights_of(learner.adapter), notes).save(self._state)
