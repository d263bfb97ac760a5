"""An answerer that stands in front of another."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from spatio_perception import Visuals
from spatio_perception.answering.answerer import Answer, Answerer
from spatio_robot import SpatioError

# From the picture, the questions, the inner answerer's answers and the longest answer, to new ones.
Revise = Callable[[np.ndarray, Sequence[str], list[Answer], int], list[Answer]]


class Revised:
    def __init__(self, name: str, inner: Answerer, revise: Revise) -> None:
        self._name, self._inner, self._revise = name, inner, revise
        self.sampler, self.frames, self.shares_prefill = (
            inner.sampler,
            inner.frames,
            inner.shares_prefill,
        )
        self.identity: dict[str, object] = {**inner.identity, name: True}

    def answer(
        self, visuals: Visuals, questions: Sequence[str], max_new_tokens: int = 64
    ) -> list[Answer]:
        if len(visuals.images) != 1:
            raise SpatioError(f"{self._name} works on one picture, not {len(visuals.images)}.")
        answers = self._inner.answer(visuals, questions, max_new_tokens)
        return self._revise(visuals.images[0], questions, answers, max_new_tokens)
