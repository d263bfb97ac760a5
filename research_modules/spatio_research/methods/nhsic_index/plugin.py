"""Declining the grasps that a difficulty index puts in its top share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from spatio_perception import Scene, SceneObject
from spatio_policies.grounding.goals import Goal

from spatio_research.common.situations import MEASURES, measures
from spatio_research.fits import Fit, Fitted
from spatio_research.methods.nhsic_index.algorithm import SetEncoder

NAME = "nhsic_index"
QUANTILES = (0.05, 0.1, 0.15, 0.35, 0.65, 0.85, 0.9, 0.95)
# With all the measures, a few hundred attempts are learnt by heart.
TAGGED = [MEASURES.index(name) for name in ("presence_doubt", "lift", "room", "finger_room")]
_KINDS = ("cube", "ball", "cylinder")
CODES = 1 + len(TAGGED) * len(QUANTILES) + len(_KINDS) + 1


def tags(thing: SceneObject, scene: Scene, edges: np.ndarray) -> np.ndarray:
    """Code ids: the thing's kind, and each of the (measures, quantiles) edges that it lies beyond.

    "Beyond" is away from the median, so that a usual grasp has few codes and a rare one many.
    """
    values = measures(thing, scene)[TAGGED, None]
    beyond = np.where(np.array(QUANTILES) > 0.5, values > edges, values < edges).ravel()
    kind = _KINDS.index(thing.kind) if thing.kind in _KINDS else len(_KINDS)
    codes = np.append(1 + np.flatnonzero(beyond), 1 + beyond.size + kind)
    return np.pad(codes, (0, 1 + beyond.size // 2 - len(codes)))


class Difficulty(Fitted):
    """``decline`` is the share of grasps on hard tables, hardest first, that it objects to."""

    def __init__(
        self, decline: Annotated[float, Field(ge=0, le=1)] = 0.2, fit: Path | Fit | None = None
    ) -> None:
        super().__init__(NAME, fit)
        self._encoder = SetEncoder(CODES)
        self.fit.restore(self._encoder)
        self._limit = (
            np.quantile(self.fit.arrays["hard_scores"], 1 - decline) if decline else np.inf
        )

    @torch.no_grad()
    def score(self, thing: SceneObject, scene: Scene) -> float:
        self.check(scene.model)
        return float(
            self._encoder(torch.tensor(tags(thing, scene, self.fit.arrays["edges"])[None]))
        )

    def objection(self, goal: Goal, scene: Scene) -> str | None:
        score, arrays = self.score(goal.object, scene), self.fit.arrays
        if score <= self._limit:
            return None
        risks = (
            f"{name} {np.interp(score, arrays['curve_scores'], curve):.0%}"
            for name, curve in zip(self.fit.notes["outcomes"], arrays["curves"], strict=True)
        )
        return f"Grasping the {goal.object.label} is too risky: {', '.join(risks)}."

    def observe(self, goal: Goal, scene: Scene, worked: bool, doubt: float) -> None:
        """The index does not learn as it goes."""
