"""Prediction sets of a trained classifier, for 100 Gaussian classes in 20 superclasses."""

from __future__ import annotations

import numpy as np
from sklearn.linear_model import LogisticRegression

from spatio_research.methods.class_similarity_conformal.algorithm import (
    ClassSets,
    choose_penalty,
    feature_distances,
    group_distances,
)
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = "A penalty on dissimilar classes makes conformal sets smaller, at the same coverage."
_CLASSES, _KIN, _WIDTH, _CASES, _ALPHA, _PROBLEMS = 100, 5, 32, 2000, 0.05, 10


def _solve(rng: np.random.Generator) -> Scores:
    groups = np.arange(_CLASSES) // _KIN
    means = rng.normal(0, 0.6, (_CLASSES // _KIN, _WIDTH))[groups]
    means += rng.normal(0, 0.35, means.shape)
    # The four splits train the classifier, choose the penalty, calibrate and test.
    labels = np.tile(np.arange(_CASES) % _CLASSES, (4, 1))
    labels[1:] = rng.integers(_CLASSES, size=(3, _CASES))
    features = means[labels] + rng.normal(size=(4, _CASES, _WIDTH))
    classifier = LogisticRegression(max_iter=500).fit(features[0], labels[0])
    tuning, calibration, test = map(classifier.predict_proba, features[1:])

    def measured(distances: np.ndarray) -> list[float]:
        penalty = choose_penalty(distances, tuning, labels[1], _ALPHA)
        sets = ClassSets(distances, penalty).calibrated(calibration, labels[2], _ALPHA)(test)
        superclasses = sets.reshape(_CASES, -1, _KIN).any(2).sum(1)
        return [sets.sum(1).mean(), superclasses.mean(), sets[range(_CASES), labels[3]].mean()]

    return {
        "MS-CS": measured(feature_distances(features[0], labels[0], _CLASSES)),
        "no penalty": measured(np.zeros((_CLASSES, _CLASSES))),
        "MA-CS": measured(group_distances(groups)),
    }


def reproduce(seed: Seed = 0) -> Reproduction:
    measures = (
        ("set size", "labels", False),
        ("superclasses in a set", "groups", False),
        ("coverage, of 95 wanted", "%", True),
    )
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, *measures)}
