"""Keeping the local answer, or paying for another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field
from spatio_perception import Perceiver, Visuals
from spatio_perception.answering.answerer import Answer, Answerer, details_of, with_details
from spatio_perception.answering.choice import answerer_for
from spatio_perception.answering.spatial import AutoAnswerer
from spatio_robot import SpatioError

from spatio_research.common.probing import Probe
from spatio_research.common.remotes import load_remote
from spatio_research.common.wrapping import Revised
from spatio_research.fits import Fit, Fitted
from spatio_research.methods.deferred_routing.algorithm import LOCAL, Scorer, decide
from spatio_research.study.questions import BE_BRIEF, inner_states

NAME = "deferred_routing"
HIDDEN = (64,)
_OF_ONE_ANSWER = ("answered_by", "declined", "note", "scale", "warning")


class Deferral(Fitted):
    """``price`` is the quality, from 0 to 1, that a second of a remote's time must buy."""

    def __init__(
        self, price: Annotated[float, Field(ge=0)] = 0.2, fit: Path | Fit | None = None
    ) -> None:
        super().__init__(NAME, fit)
        self._price, self.remotes = price, self.fit.notes["remotes"]
        self.scorer = Scorer(len(self.fit.arrays["network.mean"]), len(self.remotes), HIDDEN)
        self.fit.restore(self.scorer)

    def wrap(self, answerer: Answerer, perceiver: Perceiver) -> Answerer:
        """The local answer is the module's, since that is what the scorer has learnt to read."""
        self.check(perceiver.fingerprint)
        remote = cache(partial(load_remote, perceiver=perceiver))

        def revise(
            image: np.ndarray, questions: Sequence[str], answers: list[Answer], longest: int
        ) -> list[Answer]:
            self.check(perceiver.fingerprint)
            texts = [answer.text for answer in answers]
            scores = self.scorer.predict(
                inner_states(Probe(perceiver.model, image), questions, texts)[0]
            )
            routes = decide(scores, self.fit.arrays["costs"], self._price)
            revised = [with_details(answer, route="local") for answer in answers]
            for route in set(routes) - {LOCAL}:
                name, rows = self.remotes[route], np.flatnonzero(routes == route).tolist()
                asked = [questions[row] + BE_BRIEF * (name != "scene") for row in rows]
                try:
                    replies = remote(name).answer(Visuals([image]), asked, longest)
                except (SpatioError, OSError) as error:
                    for row in rows:
                        revised[row] = with_details(revised[row], remote_error=str(error))
                    continue
                for row, reply in zip(rows, replies, strict=True):
                    kept = {
                        a: b for a, b in details_of(answers[row]).items() if a not in _OF_ONE_ANSWER
                    }
                    revised[row] = with_details(
                        reply,
                        **{**kept, "route": name, "local_answer": texts[row]},
                    )
            return revised

        is_auto = isinstance(answerer, AutoAnswerer)
        return Revised(
            NAME,
            answerer_for(perceiver, perceiver.model, "module") if is_auto else answerer,
            revise,
        )
