"""Conformal sets that are penalised for straying from the top class's kin.

After Fargion, Dabah and Tirer, arXiv 2511.19359. Probabilities are (cases, classes).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatio_research.common.conformal import conformal_threshold

PENALTIES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)


def base_scores(
    probabilities: np.ndarray, kind: str = "lac", weight: float = 0.01, free: int = 1
) -> np.ndarray:
    """ "lac", or the repeatable forms of "raps" and "saps". Larger is less plausible."""
    if kind == "lac":
        return 1 - probabilities
    order = np.argsort(-probabilities, axis=1, kind="stable")
    ranks = np.argsort(order, axis=1) + 1
    if kind == "saps":
        return probabilities.max(1, keepdims=True) + (ranks - 1) * weight
    totals = np.take_along_axis(probabilities, order, 1).cumsum(1)
    return np.take_along_axis(totals, ranks - 1, 1) + weight * (ranks - free).clip(min=0)


def group_distances(groups: np.ndarray) -> np.ndarray:
    """Model-agnostic (MA-CS): 0 within a group of classes, and 1 across."""
    return (groups[:, None] != groups).astype(float)


def feature_distances(features: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Model-specific (MS-CS): 1 less the cosine between centred class means."""
    present = np.unique(labels)
    means = np.array([features[labels == label].mean(0) for label in present], float)
    means -= means.mean(0)
    units = np.zeros((classes, features.shape[1]))
    units[present] = means / np.linalg.norm(means, axis=1, keepdims=True).clip(min=1e-12)
    return (1 - units @ units.T) * (1 - np.eye(classes))


@dataclass(frozen=True)
class ClassSets:
    distances: np.ndarray
    penalty: float
    threshold: float = np.inf
    base: str = "lac"

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        kinship = self.distances[probabilities.argmax(1)]
        return base_scores(probabilities, self.base) + self.penalty * kinship

    def calibrated(
        self, probabilities: np.ndarray, labels: np.ndarray, alpha: float, groups: int | None = None
    ) -> ClassSets:
        scores = self.scores(probabilities)[np.arange(len(labels)), labels]
        return ClassSets(
            self.distances, self.penalty, conformal_threshold(scores, alpha, groups), self.base
        )

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        """(cases, classes) whether each is in the set. The top class always is."""
        sets = self.scores(probabilities) <= self.threshold
        sets[np.arange(len(sets)), probabilities.argmax(1)] = True
        return sets


def choose_penalty(
    distances: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
    alpha: float,
    base: str = "lac",
    groups: int | None = None,
) -> float:
    """The one with the smallest sets. Calibrating on these same cases would void the guarantee."""

    def size(penalty: float) -> float:
        sets = ClassSets(distances, penalty, base=base).calibrated(
            probabilities, labels, alpha, groups
        )
        return float(sets(probabilities).sum(1).mean())

    return min(PENALTIES, key=size)
