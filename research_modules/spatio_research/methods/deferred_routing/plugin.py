"""Keeping the local answer, or paying for another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field
from spatio_perception import Perceiver, Visuals
from spatio_perception.answering.answerer import Answer, Answerer, details_of, with_details
from spatio_perception.answering.measuring import SceneAnswerer
from spatio_perception.answering.routing import Router
from spatio_perception.answering.spatial import AutoAnswerer
from spatio_robot import SpatioError

from spatio_research.common.probing import probe_of
from spatio_research.common.remotes import OWN, load_remote, plain_answerer
from spatio_research.common.wrapping import Wrapped
from spatio_research.fits import Fit, Fitted
from spatio_research.methods.deferred_routing.algorithm import LOCAL, Scorer, decide
from spatio_research.study.questions import BE_BRIEF, inner_states

NAME = "deferred_routing"
HIDDEN, PRICE = (64,), 0.2
_OF_ONE_ANSWER = ("answered_by", "declined", "note", "scale", "warning")


class Deferral(Fitted):
    """``price`` is the quality, from 0 to 1, that a second of a remote's time must buy."""

    def __init__(
        self, price: Annotated[float, Field(ge=0)] = PRICE, fit: Path | Fit | None = None
    ) -> None:
        self._price = price
        super().__init__(NAME, fit)

    def take_up(self) -> None:
        self.remotes = self.fit.notes["remotes"]
        self.scorer = Scorer(len(self.fit.arrays["network.mean"]), len(self.remotes), HIDDEN)
        self.fit.restore(self.scorer)

    def wrap(self, answerer: Answerer, perceiver: Perceiver) -> Answerer:
        """Under "auto" the local answer is the module's, which the scorer has learnt to read."""
        self._check_model(perceiver)
        local, scene, remote = answerer, SceneAnswerer(perceiver), cache(load_remote)
        if isinstance(answerer, Router):
            local, scene = answerer.module or plain_answerer(perceiver, "module"), answerer.scene
        elif isinstance(answerer, AutoAnswerer):
            local = plain_answerer(perceiver, "module")

        def respond(visuals: Visuals, questions: Sequence[str], longest: int) -> list[Answer]:
            self._check_model(perceiver)
            if visuals.points and isinstance(answerer, Router):
                self.note = "left the marked points to auto"
                return answerer.answer(visuals, questions, longest)
            visuals, said = scene.calibrated(visuals), local.answer(visuals, questions, longest)
            probe = probe_of(perceiver, visuals.images[0])
            states = inner_states(probe, questions, [answer.text for answer in said])[0]
            routes = self._routes(states, [scene.read(one, visuals) is None for one in questions])
            answers = [with_details(answer, route="local") for answer in said]
            for route in sorted(set(routes) - {LOCAL}):
                name, rows = self.remotes[route], np.flatnonzero(routes == route).tolist()
                asked = [questions[row] + BE_BRIEF * (name not in OWN) for row in rows]
                try:
                    replies = remote(name, perceiver).answer(visuals, asked, longest)
                except (SpatioError, OSError) as error:
                    for row in rows:
                        answers[row] = with_details(answers[row], remote_error=str(error))
                    continue
                for row, reply in zip(rows, replies, strict=True):
                    answers[row] = _in_place_of(said[row], reply, name)
            self.note = _summary(answers)
            return answers

        return Wrapped(NAME, local, respond)

    def _routes(self, states: np.ndarray, is_unmeasurable: Sequence[bool]) -> np.ndarray:
        """Return each question's remote, or ``LOCAL``. The scene gets none that it would refuse."""
        scores = self.scorer.predict(states)
        scores[np.outer(is_unmeasurable, [name == "scene" for name in self.remotes])] = -1
        return decide(scores, self.fit.arrays["costs"], self._price)

    def _check_model(self, perceiver: Perceiver) -> None:
        """An answer module can be trained anew without changing the model's fingerprint."""
        self.check(perceiver.fingerprint)
        stored = perceiver.answer_module
        if stored and self.fit.notes.get("answer_module") != stored.fingerprint:
            raise SpatioError(
                f"{NAME} was fitted for another answer module. "
                f"Fit it again, with a new --study: spatio modules fit {NAME}"
            )


def _in_place_of(local: Answer, reply: Answer, remote: str) -> Answer:
    kept = {key: own for key, own in details_of(local).items() if key not in _OF_ONE_ANSWER}
    return with_details(reply, **{**kept, "route": remote, "local_answer": local.text})


def _summary(answers: Sequence[Answer]) -> str:
    details, total = [details_of(answer) for answer in answers], len(answers)
    sent = Counter(own["route"] for own in details if own["route"] != "local")
    parts = [f"sent {count} of {total} questions to {name}" for name, count in sent.items()]
    if failed := sum("remote_error" in own for own in details):
        parts.append(f"got no reply to {failed} of {total} questions")
    return ", and ".join(parts) or f"kept {total} of {total} local answers"
