"""Listing an answer's modes, and withholding it where they are too many."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from scipy.special import softmax
from spatio_perception import Perceiver, Visuals
from spatio_perception.answering.answerer import Answer, Answerer, details_of, with_details
from torch import Tensor
from torch.nn import functional

from spatio_research.common.probing import Probe, Replay, probe_of
from spatio_research.common.wrapping import Wrapped, revising_generated
from spatio_research.methods.continuation_modes.algorithm import Continuations, standardised

NAME = "continuation_modes"
UNSURE = "I am not sure."
REGIONS = ("top left", "top right", "bottom left", "bottom right")
_LONGEST = 20


@dataclass(frozen=True)
class Samples:
    """The distinct continuations of one question."""

    ids: list[list[int]]
    counts: np.ndarray
    masses: np.ndarray
    meanings: np.ndarray
    attributions: np.ndarray  # (N, taps * regions + 1) the module's, and last any voice's

    def view(self, beta: float, gamma: float) -> Continuations:
        return Continuations(
            self.masses, self.meanings, standardised(self.attributions, self.masses), beta, gamma
        )


def centred_logit(replay: Replay) -> Tensor:
    return (replay.logits.gather(1, replay.targets[:, None])[:, 0] - replay.logits.mean(1)).sum()


@contextmanager
def injections(probe: Probe, gains: Tensor) -> Iterator[None]:
    """Meanwhile what the module adds is scaled by (taps, regions) gains.

    The gradient by a gain is then activation times gradient, pooled over that tap and region.
    """
    side = round(probe.encoded.tokens.shape[2] ** 0.5)
    half = 2 * torch.arange(side) // side
    region = (2 * half[:, None] + half).flatten()
    with ExitStack() as hooks:
        for writer, own in zip(probe.writers, gains, strict=True):
            hook = lambda _, __, added, own=own: added * own[region, None].to(added)  # noqa: E731
            hooks.enter_context(writer.register_forward_hook(hook))
        yield


def draw_samples(probe: Probe, question: str, count: int, longest: int) -> Samples:
    drawn = [
        tuple(ids)
        for ids in probe.sample(question, count, longest, torch.Generator().manual_seed(0))
    ]
    distinct, rows = list(dict.fromkeys(drawn)), []
    for ids in distinct:
        gains = torch.ones(len(probe.writers), len(REGIONS), requires_grad=True)
        with torch.enable_grad(), injections(probe, gains):
            replay, attribution = probe.replay(question, ids), np.zeros(gains.numel() + 1)
            if probe.writers and len(distinct) > 1:
                by_gain, by_state = torch.autograd.grad(
                    centred_logit(replay), [gains, replay.voiced]
                )
                by_voice = (by_state * (replay.voiced - replay.final)).sum()
                attribution = np.append(by_gain.numpy(), float(by_voice.detach()))
        meaning = replay.states[-max(1, len(ids)) :].detach().float().mean(0)
        rows.append(
            (float(replay.log_probabilities.detach().mean()), meaning.cpu().numpy(), attribution)
        )
    log_probabilities, meanings, attributions = map(np.array, zip(*rows, strict=True))
    meanings = functional.normalize(torch.tensor(meanings)).numpy()
    counts = np.array([drawn.count(ids) for ids in distinct])
    return Samples(
        list(map(list, distinct)), counts, softmax(log_probabilities), meanings, attributions
    )


class AnswerModes:
    """Above an entropy of ``limit`` nats, the answer is withheld."""

    open_vocabulary = True

    def __init__(
        self,
        samples: Annotated[int, Field(ge=2, le=500)] = 16,
        beta: Annotated[float, Field(gt=0, le=1000)] = 2.0,
        gamma: Annotated[float, Field(ge=0, le=1)] = 0.5,
        limit: Annotated[float, Field(ge=0)] = 1.0,
    ) -> None:
        self._samples, self._beta, self._gamma, self._limit = samples, beta, gamma, limit
        self.note = ""

    def wrap(self, answerer: Answerer, perceiver: Perceiver) -> Answerer:
        def describe(
            image: np.ndarray, questions: Sequence[str], answers: list[Answer], longest: int
        ) -> list[Answer]:
            probe_for, described = cache(partial(probe_of, perceiver, image)), []
            for question, answer in zip(questions, answers, strict=True):
                probe = probe_for(answer.spatial)
                entropy, modes = self.modes(probe, question, min(longest, _LONGEST))
                described.append(with_details(answer, entropy=entropy, modes=modes))
            return described

        inner = revising_generated(NAME, answerer, describe)

        def respond(visuals: Visuals, questions: Sequence[str], longest: int) -> list[Answer]:
            return self._withhold(inner.answer(visuals, questions, longest))

        return Wrapped(NAME, inner, respond)

    def _withhold(self, answers: list[Answer]) -> list[Answer]:
        """This comes last, or "auto" would put another answer in the place of a withheld one."""
        details: list[dict[str, Any]] = [details_of(answer) for answer in answers]
        doubted = [own.get("entropy", 0) > self._limit for own in details]
        self.note = "left the measured answers alone"
        if modes := sum(len(own.get("modes", ())) for own in details):
            found = f"found {modes} mode{'s' * (modes > 1)}"
            self.note = f"{found}, and withheld {sum(doubted)} of {len(answers)} answers"
        return [
            with_details(answer, UNSURE) if is_doubted else answer
            for answer, is_doubted in zip(answers, doubted, strict=True)
        ]

    def modes(
        self, probe: Probe, question: str, longest: int
    ) -> tuple[float, list[dict[str, Any]]]:
        samples = draw_samples(probe, question, self._samples, longest)
        view = samples.view(self._beta, self._gamma)
        labels, modes = view.cluster()[0], []
        for label in np.unique(labels):
            typical = view.medoid(labels == label)
            *taps, voice = samples.attributions[typical]
            regions = np.reshape(taps, (-1, len(REGIONS))).sum(0).round(4).tolist()
            attribution = dict(zip(REGIONS, regions, strict=True), voice=round(float(voice), 4))
            modes.append(
                {
                    "answer": probe.text(samples.ids[typical]),
                    "mass": float(samples.masses[labels == label].sum()),
                    "attribution": attribution,
                }
            )
        return view.entropy(labels), modes
