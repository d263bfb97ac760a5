"""Declining the grasps that a difficulty index puts in its top share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import torch
from pydantic import Field
from spatio_perception import Scene, SceneObject
from spatio_policies.grounding.goals import Goal

from spatio_research.common.situations import Situations, situations_of
from spatio_research.fits import Fit, Fitted
from spatio_research.methods.nhsic_index.algorithm import SetEncoder

NAME = "nhsic_index"
QUANTILES = (0.05, 0.1, 0.15, 0.35, 0.65, 0.85, 0.9, 0.95)
# With all the measures, a few hundred attempts are learnt by heart. A fit may name its own few.
TAGGED = ("presence_doubt", "lift", "room", "finger_room")


class Tagger(NamedTuple):
    """Turns a grasp into code ids: the thing's kind, and each edge that a measure lies beyond.

    "Beyond" is away from the median, so that a usual grasp has few codes and a rare one many.
    """

    known: Situations
    tagged: Sequence[str]
    edges: np.ndarray  # (tagged measures, QUANTILES)

    @classmethod
    def of(cls, fit: Fit) -> Tagger:
        return cls(situations_of(fit), fit.notes.get("tagged", TAGGED), fit.arrays["edges"])

    @property
    def codes(self) -> int:
        return 1 + self.edges.size + len(self.known.kinds) + 1

    def __call__(self, thing: SceneObject, scene: Scene) -> np.ndarray:
        known, edges = self.known, self.edges
        values = known.measures(thing, scene)[list(map(known.names.index, self.tagged)), None]
        beyond = np.where(np.array(QUANTILES) > 0.5, values > edges, values < edges).ravel()
        kind = [*known.kinds, known.kind_of(thing)].index(known.kind_of(thing))
        codes = np.append(1 + np.flatnonzero(beyond), 1 + beyond.size + kind)
        return np.pad(codes, (0, 1 + beyond.size // 2 - len(codes)))


class Difficulty(Fitted):
    """``decline`` is the share of grasps on hard tables, hardest first, that it objects to."""

    def __init__(
        self, decline: Annotated[float, Field(ge=0, le=1)] = 0.2, fit: Path | Fit | None = None
    ) -> None:
        self._decline = decline
        super().__init__(NAME, fit)

    def take_up(self) -> None:
        self._tagger, decline = Tagger.of(self.fit), self._decline
        self._encoder = SetEncoder(self._tagger.codes)
        self.fit.restore(self._encoder)
        self._limit = (
            np.quantile(self.fit.arrays["hard_scores"], 1 - decline) if decline else np.inf
        )

    @torch.no_grad()
    def score(self, thing: SceneObject, scene: Scene) -> float:
        self.check(scene.model)
        return float(self._encoder(torch.tensor(self._tagger(thing, scene)[None])))

    def objection(self, goal: Goal, scene: Scene) -> str | None:
        score, arrays = self.score(goal.object, scene), self.fit.arrays
        harder = np.mean(arrays["hard_scores"] < score)
        verdict = "allowed" if score <= self._limit else "declined"
        self.note = (
            f"{verdict} the {goal.object.label}, which is harder than {harder:.0%} of grasps"
        )
        if score <= self._limit:
            return None
        risks = (
            f"{name} {np.interp(score, arrays['curve_scores'], curve):.0%}"
            for name, curve in zip(self.fit.notes["outcomes"], arrays["curves"], strict=True)
        )
        return f"Grasping the {goal.object.label} is too risky: {', '.join(risks)}."

    def observe(self, goal: Goal, scene: Scene, worked: bool, doubt: float) -> None:
        """The index does not learn as it goes."""
