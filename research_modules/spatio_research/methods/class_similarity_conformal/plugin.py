"""A calibrated set of labels for each object."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from spatio_perception import SceneObject
from spatio_perception.detection.tabletop.instances import Instance
from spatio_robot import Camera

from spatio_research.fits import Fit, Fitted
from spatio_research.methods.class_similarity_conformal.algorithm import ClassSets, choose_penalty

NAME = "class_similarity_conformal"
ALPHA = 0.05
Variant = Literal["features", "groups", "plain"]


def joint(kind: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """The probability of each kind in each colour, kind by kind."""
    return np.outer(kind, colour).ravel()


class Candidates(Fitted):
    """``variant`` is "groups" (MA-CS, by kind), "features" (MS-CS) or "plain"."""

    def __init__(
        self,
        variant: Variant = "features",
        alpha: Annotated[float, Field(gt=0, lt=1)] = ALPHA,
        score: Literal["lac", "raps", "saps"] = "lac",
        fit: Path | Fit | None = None,
    ) -> None:
        super().__init__(NAME, fit)
        arrays = self.fit.arrays
        tuning, calibration = (
            (arrays[f"{split}.probabilities"].astype(float), arrays[f"{split}.labels"])
            for split in ("training", "calibration")
        )
        distances = arrays["groups" if variant == "plain" else variant]
        tables, penalty = self.fit.notes["tables"], 0.0
        if variant != "plain":
            penalty = choose_penalty(distances, *tuning, alpha, score, tables)
        self.sets = ClassSets(distances, penalty, base=score).calibrated(
            *calibration, alpha, tables
        )

    def describe(self, thing: SceneObject, instance: Instance, camera: Camera) -> SceneObject:
        shares = joint(instance.kind, instance.colour)
        members = np.flatnonzero(self.sets(shares[None])[0])
        names = (
            self.fit.notes["classes"][index] for index in members[np.argsort(-shares[members])]
        )
        return replace(thing, candidates=tuple(names))
