"""A rule with no memory for which grasp to try after one has failed."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import numpy as np
from spatio_perception import Scene
from spatio_policies.grasping.presets import PRESETS, GraspPreset
from spatio_policies.grounding.goals import Goal

from spatio_research.common.situations import is_crowded
from spatio_research.fits import Fit, Fitted

NAME = "sos_games"


class CertifiedRetries(Fitted):
    """``rule`` is best on "average", or in the "worst" case of an opponent who picks the object."""

    def __init__(
        self, rule: Literal["average", "worst"] = "average", fit: Path | Fit | None = None
    ) -> None:
        super().__init__(NAME, fit)
        self._chances = self.fit.arrays[rule]

    def recover(self, goal: Goal, scene: Scene) -> GraspPreset:
        self.check(scene.model)
        # Every look differs in its last digits. So this is a fresh draw, and yet can be repeated.
        rng = np.random.default_rng(list(goal.object.position.tobytes()))
        chances = self._chances[int(is_crowded(goal.object, scene))]
        return PRESETS[rng.choice(self.fit.notes["presets"], p=chances / chances.sum())]
