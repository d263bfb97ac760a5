"""A calibrated set of the objects that a name may mean, or of the labels that an object may have."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from spatio_perception import Scene, SceneObject
from spatio_perception.slots import Shortlist
from spatio_robot import Camera

from spatio_research.common.everyday_situations import unlikeness
from spatio_research.fits import Fit, Fitted
from spatio_research.methods.class_similarity_conformal.algorithm import ClassSets, choose_penalty
from spatio_research.methods.class_similarity_conformal.names import Cases, NameSets, cases_of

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
        self._variant, self._alpha, self._score = variant, alpha, score
        super().__init__(NAME, fit)

    def take_up(self) -> None:
        if self.fit.is_open:
            self.name_sets = self._for_names()
        else:
            self.sets = self._for_labels()

    def _for_names(self) -> NameSets:
        tuning, calibration = (
            (
                Cases(*(self.fit.arrays[f"{split}.{name}"] for name in Cases._fields)),
                self._alpha,
                self.fit.notes["pictures"][split],
            )
            for split in ("training", "calibration")
        )
        return NameSets(self._variant, self._score).tuned(*tuning).calibrated(*calibration)

    def _for_labels(self) -> ClassSets:
        arrays, variant, alpha, score = self.fit.arrays, self._variant, self._alpha, self._score
        tuning, calibration = (
            (arrays[f"{split}.probabilities"].astype(float), arrays[f"{split}.labels"])
            for split in ("training", "calibration")
        )
        distances = arrays["groups" if variant == "plain" else variant]
        tables, penalty = self.fit.notes["tables"], 0.0
        if variant != "plain":
            penalty = choose_penalty(distances, *tuning, alpha, score, tables)
        return ClassSets(distances, penalty, base=score).calibrated(*calibration, alpha, tables)

    def describe(self, thing: SceneObject, instance: Any, camera: Camera) -> SceneObject:
        """Give it the labels that it may have, if the model has a fixed list of them."""
        if self.fit.is_open:
            return thing
        shares = joint(instance.kind, instance.colour)
        members = np.flatnonzero(self.sets(shares[None])[0])
        names = (
            self.fit.notes["classes"][index] for index in members[np.argsort(-shares[members])]
        )
        self.note = "listed the labels that each object may have"
        return replace(thing, candidates=tuple(names))

    def shortlist(
        self, names: Sequence[str], scene: Scene, instances: Sequence[Any]
    ) -> dict[str, Shortlist]:
        found = [name for name in names if scene.matches[name] and name in scene.objects[0].fits]
        if not found:
            self.note = ""
            return {}
        sets = self.name_sets(cases_of(scene, unlikeness(instances), dict.fromkeys(found, ())))
        doubted = [f'"{name}"' for name, own in zip(found, sets, strict=True) if own.sum() > 1]
        self.note = f"is unsure of {' and '.join(doubted)}" if doubted else "is sure of each name"
        return {
            name: Shortlist(tuple(np.flatnonzero(own[1:]).tolist()), bool(own[0]))
            for name, own in zip(found, sets, strict=True)
        }
