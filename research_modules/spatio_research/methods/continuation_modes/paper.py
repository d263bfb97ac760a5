"""Four planted modes, of two meanings by two mechanisms. No language model runs.

Meaning alone cannot tell the mechanisms apart, so the harder baseline is k-means on both views. It is
told how many modes there are.
"""

from __future__ import annotations

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from spatio_research.methods.continuation_modes.algorithm import Continuations, standardised
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = (
    "Clustering by meaning and mechanism together finds modes that clustering by meaning merges."
)
_SAMPLES, _WIDTH, _MODES, _PROBLEMS = 48, 32, 4, 12
_BETA, _GAMMA = 3.0, 0.7


def _solve(rng: np.random.Generator) -> Scores:
    truth, masses = rng.integers(_MODES, size=_SAMPLES), rng.dirichlet(np.full(_SAMPLES, 5))
    meanings, attributions = (
        rng.normal(size=(2, _WIDTH))[part] + rng.normal(0, 0.7, (_SAMPLES, _WIDTH))
        for part in divmod(truth, 2)
    )
    meanings, attributions = normalize(meanings), standardised(attributions, masses)
    both, meaning = (
        Continuations(masses, meanings, attributions, _BETA, gamma) for gamma in (_GAMMA, 1)
    )
    means = KMeans(_MODES, n_init=10, random_state=0)
    found = {
        "ours": both.cluster()[0],
        "meaning alone": meaning.cluster()[0],
        "k-means, both views": means.fit_predict(np.hstack([meanings, attributions])),
    }
    return {
        name: [adjusted_rand_score(truth, labels), both.quality(labels) or 0]
        for name, labels in found.items()
    }


def reproduce(seed: Seed = 0) -> Reproduction:
    measures = ("adjusted Rand index", "", True), ("joint silhouette", "", True)
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, *measures)}
