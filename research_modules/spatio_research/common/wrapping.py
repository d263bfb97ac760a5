"""An answerer that stands in front of another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from spatio_perception import Visuals
from spatio_perception.answering.answerer import Answer, Answerer
from spatio_perception.answering.routing import Router
from spatio_robot import SpatioError

# From the pictures, the questions and the longest answer, to the answers.
Respond = Callable[[Visuals, Sequence[str], int], list[Answer]]
# From the picture, the questions, the inner answerer's answers and the longest answer, to new ones.
Revise = Callable[[np.ndarray, Sequence[str], list[Answer], int], list[Answer]]


class Wrapped:
    """Takes the ``inner`` answerer's place, for questions about one picture."""

    def __init__(self, name: str, inner: Answerer, respond: Respond) -> None:
        self._name, self._respond = name, respond
        self.sampler, self.frames = inner.sampler, inner.frames
        self.shares_prefill = inner.shares_prefill
        self.identity: dict[str, object] = {**inner.identity, name: True}

    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        if len(visuals.images) != 1:
            raise SpatioError(f"{self._name} works on one picture, not {len(visuals.images)}.")
        return self._respond(visuals, questions, max_new_tokens)


class Revised(Wrapped):
    """Lets the ``inner`` answerer answer, and then revises what it said."""

    def __init__(self, name: str, inner: Answerer, revise: Revise) -> None:
        def respond(visuals: Visuals, questions: Sequence[str], longest: int) -> list[Answer]:
            answers = inner.answer(visuals, questions, longest)
            return revise(visuals.images[0], questions, answers, longest)

        super().__init__(name, inner, respond)


def revising_generated(name: str, answerer: Answerer, revise: Revise) -> Answerer:
    """Return an answerer in which ``revise`` gets only what a language model wrote.

    "auto" rewords a question and letters its points anew, so ``revise`` goes behind it, where it sees
    what the model saw.
    """

    def generated(
        image: np.ndarray, questions: Sequence[str], answers: list[Answer], longest: int
    ) -> list[Answer]:
        # A measurement has no prompt but its question.
        rows = [row for row, answer in enumerate(answers) if answer.prompt != questions[row]]
        if not rows:
            return answers
        asked, said = [questions[row] for row in rows], [answers[row] for row in rows]
        revised = dict(zip(rows, revise(image, asked, said, longest), strict=True))
        return [revised.get(row, answer) for row, answer in enumerate(answers)]

    if not isinstance(answerer, Router):
        return Revised(name, answerer, generated)
    module = answerer.module and Revised(name, answerer.module, generated)
    return Router(answerer.scene, module, Revised(name, answerer.base, generated))
