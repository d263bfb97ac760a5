"""Several distinct routes from a small head, or several answers from the language model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from spatio_perception import Perceiver
from spatio_perception.answering.answerer import Answer, Answerer, with_details
from spatio_perception.model.backbones.base import Backbone
from spatio_perception.model.low_rank import LowRank, projections
from spatio_perception.model.shipped import TABLETOP
from spatio_policies.motion.path_problem import STATIONS, PathProblem
from spatio_robot import SpatioError
from torch import Tensor, nn

from spatio_research.common.probing import Probe
from spatio_research.common.wrapping import Revised
from spatio_research.fits import Fit, Fitted, shipped_path

NAME = "lora_mcl"
HYPOTHESES, RANK, ADAPTED_LAYERS = 3, 8, 2
_WIDTH, _FEATURES = 32, 10
_UNIT = 0.05  # metres


def course_features(course: PathProblem) -> np.ndarray:
    """The ends, and the extent of what stands between them, at about unit size."""
    (first, *start), (last, *goal) = course.ends
    bearing, radius, height = course.cylindrical(course.obstacles).T
    along = (bearing - first) / (last - first or 1)
    between = (along > 0) & (along < 1) & (radius < 1.5 * course.radii[-1])
    extent, span = np.array([0.3, 0.3, 0.0]), np.array([0.5, 0.5])
    if between.any():
        extent = np.array([radius[between].min(), radius[between].max(), height[between].max()])
        span = np.array([along[between].min(), along[between].max()])
    lengths = np.array([*start, *goal, *extent]) - [0.2, 0.1, 0.2, 0.1, 0.2, 0.25, 0.15]
    return np.array([*lengths / _UNIT, *(4 * span - 2), abs(last - first) - 1.5])


def to_target(route: np.ndarray) -> np.ndarray:
    return ((route - [0.17, 0.15]) / _UNIT).ravel()


def to_route(target: Tensor) -> np.ndarray:
    return target.detach().numpy().reshape(STATIONS, 2) * _UNIT + [0.17, 0.15]


class RouteHead(nn.Module):
    """``base`` is trained first, and then frozen under the adapters."""

    def __init__(self, hypotheses: int = HYPOTHESES, rank: int = RANK) -> None:
        super().__init__()
        layers = [nn.Linear(_FEATURES, _WIDTH), nn.Linear(_WIDTH, 2 * STATIONS)]
        self.base = nn.Sequential(layers[0], nn.Tanh(), layers[1])
        self.adapters = LowRank(layers, hypotheses, rank, rank)

    def forward(self, features: Tensor) -> Tensor:
        """(B, features) to (hypotheses, B, 2 * STATIONS)."""
        with self.adapters.attached():
            return self.base(features.expand(self.adapters.hypotheses, -1, -1))

    def routes(self, course: PathProblem) -> list[np.ndarray]:
        features = torch.tensor(course_features(course), dtype=torch.float32)
        return [to_route(target) for target in self(features[None])]


def roomiest_first(course: PathProblem, routes: Sequence[np.ndarray]) -> list[np.ndarray]:
    return sorted(routes, key=lambda route: -course.clearance(course.waypoints(route)))


class RouteHypotheses(Fitted):
    def __init__(self, fit: Path | Fit | None = None) -> None:
        super().__init__(NAME, fit)

    def take_up(self) -> None:
        self.head = RouteHead()
        self.fit.restore(self.head, "routes")

    def propose(self, course: PathProblem) -> list[np.ndarray]:
        routes = roomiest_first(course, self.head.routes(course))
        room = 1000 * course.clearance(course.waypoints(routes[0]))
        self.note = f"proposed {len(routes)} routes, the roomiest with a gap of {room:.0f} mm"
        return routes


def language_adapters(backbone: Backbone) -> LowRank:
    names = "q_proj", "k_proj", "v_proj", "up_proj", "down_proj"
    blocks = backbone.language_model.layers[-ADAPTED_LAYERS:]
    return LowRank(projections(blocks, *names), HYPOTHESES, RANK)


def decode_each(probe: Probe, adapters: LowRank, question: str, longest: int) -> list[str]:
    texts = []
    for hypothesis in range(adapters.hypotheses):
        with adapters.attached(hypothesis):
            texts.append(probe.text(probe.sample(question, 1, longest, None)[0]))
    return texts


class AnswerHypotheses(Fitted):
    """Where the module answers, the answer lists what the hypotheses say, the usual winner first."""

    def __init__(self, fit: Path | Fit | None = None) -> None:
        super().__init__(NAME, fit or shipped_path(NAME, TABLETOP))
        if self.fit.is_open:
            raise SpatioError(
                f"This fit of {NAME} has routes alone. Its answers are for {TABLETOP}."
            )

    def wrap(self, answerer: Answerer, perceiver: Perceiver) -> Answerer:
        self.check(perceiver.fingerprint)
        adapters = language_adapters(perceiver.model.backbone)
        self.fit.restore(adapters, "answers")
        order = np.argsort(-self.fit.arrays["answer_wins"])

        def revise(
            image: np.ndarray, questions: Sequence[str], answers: list[Answer], longest: int
        ) -> list[Answer]:
            self.check(perceiver.fingerprint)
            probe, revised = Probe(perceiver.model, image), list(answers)
            for row, (question, answer) in enumerate(zip(questions, answers, strict=True)):
                if answer.spatial:
                    texts = np.array(decode_each(probe, adapters, question, longest))[
                        order
                    ].tolist()
                    joined = " or ".join(dict.fromkeys(texts))
                    self.note = f"gave {len(set(texts))} of {len(texts)} hypotheses' answers"
                    revised[row] = with_details(answer, joined, hypotheses=texts)
            return revised

        return Revised(NAME, answerer, revise)
