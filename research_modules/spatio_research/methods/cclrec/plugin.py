"""Trying the grasp presets in the order that suits this sort of task."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from spatio_perception import Scene
from spatio_policies.grasping.presets import PRESETS, STANDARD, GraspPreset
from spatio_policies.grounding.goals import Goal

from spatio_research.common.situations import situations_of
from spatio_research.fits import Fit, Fitted

NAME = "cclrec"


def nearest_scores(task: str, tasks: Sequence[str], scores: np.ndarray) -> np.ndarray:
    """Return the mean of the (tasks, presets) scores, over the tasks that share most words with this one."""
    words = set(task.split())
    overlaps = np.array(
        [len(words & set(one.split())) / len(words | set(one.split())) for one in tasks]
    )
    return scores[overlaps == overlaps.max()].mean(0)


class PresetRanking(Fitted):
    def __init__(self, fit: Path | Fit | None = None) -> None:
        super().__init__(NAME, fit)

    def rank(self, goal: Goal, scene: Scene) -> list[GraspPreset]:
        """A task that it has no record of borrows from those whose words are most like its own.

        A fit for everyday things has learnt what to try after the standard grasp, which stays first.
        """
        self.check(scene.model)
        task, notes = situations_of(self.fit).task_type(goal.object, scene), self.fit.notes
        order = np.argsort(
            -nearest_scores(task, notes["tasks"], self.fit.arrays["scores"]), kind="stable"
        )
        ranked = [PRESETS[notes["presets"][index]] for index in order]
        if self.fit.is_open:
            ranked.sort(key=lambda preset: preset != STANDARD)
        self.note = f"ranked {', then '.join(one.name for one in ranked[:3])} to {task}"
        return ranked
