"""Trying the grasp presets in the order that suits this sort of task."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from spatio_perception import Scene
from spatio_policies.grasping.presets import PRESETS, GraspPreset
from spatio_policies.grounding.goals import Goal

from spatio_research.common.situations import task_type
from spatio_research.fits import Fit, Fitted

NAME = "cclrec"


class PresetRanking(Fitted):
    def __init__(self, fit: Path | Fit | None = None) -> None:
        super().__init__(NAME, fit)

    def rank(self, goal: Goal, scene: Scene) -> list[GraspPreset]:
        """A task that it has no record of borrows from those whose words are most like its own."""
        self.check(scene.model)
        words, notes = set(task_type(goal.object, scene).split()), self.fit.notes
        overlaps = np.array(
            [
                len(words & set(task.split())) / len(words | set(task.split()))
                for task in notes["tasks"]
            ]
        )
        scores = self.fit.arrays["scores"][overlaps == overlaps.max()].mean(0)
        return [PRESETS[notes["presets"][index]] for index in np.argsort(-scores, kind="stable")]
