"""A rule with no memory for which grasp to try after one has failed."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import numpy as np
from spatio_perception import Scene
from spatio_policies.grasping.presets import PRESETS, GraspPreset
from spatio_policies.grounding.goals import Goal

from spatio_research.common.situations import situations_of
from spatio_research.fits import Fit, Fitted

NAME = "sos_games"


class CertifiedRetries(Fitted):
    """``rule`` is best on "average", or in the "worst" case of an opponent who picks the object."""

    def __init__(
        self, rule: Literal["average", "worst"] = "average", fit: Path | Fit | None = None
    ) -> None:
        self._rule = rule
        super().__init__(NAME, fit)

    def recover(self, goal: Goal, scene: Scene) -> GraspPreset:
        self.check(scene.model)
        # Every look differs in its last digits. So this is a fresh draw, and yet can be repeated.
        rng = np.random.default_rng(list(goal.object.position.tobytes()))
        is_awkward = situations_of(self.fit).is_awkward(goal.object, scene)
        chances = self.fit.arrays[self._rule][int(is_awkward)]
        preset = PRESETS[rng.choice(self.fit.notes["presets"], p=chances / chances.sum())]
        self.note = f"chose {preset.name} for the retry"
        return preset
