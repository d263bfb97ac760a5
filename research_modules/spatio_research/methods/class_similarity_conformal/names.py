"""Conformal sets of the objects that a name may mean, for an open-vocabulary model.

The classes are one picture's objects, after a first class that means "none of them".
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax
from spatio_perception import Scene

from spatio_research.common.conformal import conformal_threshold
from spatio_research.methods.class_similarity_conformal.algorithm import (
    PENALTIES,
    base_scores,
    group_distances,
)

_SHARPNESS = 2.0  # times a fit's logit


class Cases(NamedTuple):
    """Each array is (names, classes). A picture with fewer objects is padded with probability 0."""

    probabilities: np.ndarray
    features: np.ndarray  # each class's distance from the likeliest, by the names' embeddings
    groups: np.ndarray  # likewise, as 0 for an object of the same kind and 1 for another
    right: np.ndarray  # booleans. Several masks may be of the one thing that is meant.

    def only(self, chosen: np.ndarray) -> Cases:
        return Cases(*(part[chosen] for part in self))


def cases_of(scene: Scene, unlikeness: np.ndarray, meant: Mapping[str, Collection[int]]) -> Cases:
    """``meant`` has each name's right objects, as rows of the scene's. It is empty for none of them."""
    shape = len(meant), len(scene.objects)
    fits = np.reshape([[one.fits.get(name, 0) for one in scene.objects] for name in meant], shape)
    logits = np.pad(_SHARPNESS * logit(fits.clip(1e-6, 1 - 1e-6)), ((0, 0), (1, 0)))
    features = np.pad(np.reshape(unlikeness, 2 * shape[1:]), (1, 0), constant_values=1.0)
    features[0, 0], top = 0, logits.argmax(1)
    groups = group_distances(np.array(["", *(one.kind for one in scene.objects)]))
    right = np.zeros(logits.shape, bool)
    for row, own in zip(right, meant.values(), strict=True):
        row[[1 + one for one in own] or 0] = True
    return Cases(softmax(logits, axis=1), features[top], groups[top], right)


def joined(parts: Sequence[Cases]) -> Cases:
    width = max(part.right.shape[1] for part in parts)
    return Cases(
        *(
            np.vstack([np.pad(one, ((0, 0), (0, width - one.shape[1]))) for one in arrays])
            for arrays in zip(*parts, strict=True)
        )
    )


@dataclass(frozen=True)
class NameSets:
    variant: str  # "features", "groups" or "plain"
    base: str
    penalty: float = 0.0
    threshold: float = np.inf

    def _scores(self, cases: Cases) -> np.ndarray:
        distances = cases.groups if self.variant == "groups" else cases.features
        return base_scores(cases.probabilities, self.base) + self.penalty * distances

    def calibrated(self, cases: Cases, alpha: float, pictures: int) -> NameSets:
        scores = np.where(cases.right, self._scores(cases), np.inf).min(1)
        return replace(self, threshold=conformal_threshold(scores, alpha, pictures))

    def tuned(self, cases: Cases, alpha: float, pictures: int) -> NameSets:
        """Return it with the penalty that gives the smallest sets. Calibrate it on other cases."""
        choices = [
            replace(self, penalty=one) for one in ((0,) if self.variant == "plain" else PENALTIES)
        ]
        return min(choices, key=lambda one: one.calibrated(cases, alpha, pictures)(cases).sum())

    def __call__(self, cases: Cases) -> np.ndarray:
        """Return (names, classes) booleans, whether each is in the set. The likeliest always is."""
        sets = (self._scores(cases) <= self.threshold) & (cases.probabilities > 0)
        sets[np.arange(len(sets)), cases.probabilities.argmax(1)] = True
        return sets
