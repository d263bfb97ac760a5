"""Recommending held-out items to synthetic users, each of whom is one sample.

A user mostly takes items of one topic. An item's text is a noisy vector of its topic.
"""

from __future__ import annotations

import numpy as np

from spatio_research.methods.cclrec.algorithm import cooccurrence, recommend, unit
from spatio_research.study.reproduction import Reproduction, Seed, seeded
from spatio_research.study.rows import first_against_rest

CLAIM = "Weighing the pairs on which the graph and the text agree improves recommendations."
_USERS, _ITEMS, _TOPICS, _KNOWN, _HIDDEN, _TOP, _STEPS = 120, 160, 8, 8, 4, 20, 200


def reproduce(seed: Seed = 0) -> Reproduction:
    rng = seeded(seed)
    topics, tastes = rng.integers(_TOPICS, size=_ITEMS), rng.integers(_TOPICS, size=(_USERS, 1))
    texts = unit(rng.normal(size=(_TOPICS, 32))[topics] + rng.normal(size=(_ITEMS, 32)))
    appeal = 3 * (tastes == topics) + rng.normal(0, 0.5, _ITEMS) + rng.gumbel(size=(_USERS, _ITEMS))
    taken = rng.permuted(np.argsort(-appeal)[:, : _KNOWN + _HIDDEN], axis=1)
    edges, hidden = (np.eye(_ITEMS)[part].any(1) for part in np.split(taken, [_KNOWN], 1))
    scores = {
        "ours": recommend(edges, texts, steps=_STEPS, seed=seed),
        "no consensus weights": recommend(edges, texts, consensus=(1, 1), steps=_STEPS, seed=seed),
        "co-occurrence": edges @ cooccurrence(edges),
        "text alone": edges @ texts @ texts.T,
    }

    def recall(own: np.ndarray) -> np.ndarray:
        best = np.argsort(np.where(edges, np.inf, -own), kind="stable")[:, :_TOP]
        return np.take_along_axis(hidden, best, 1).sum(1) / _HIDDEN

    recalls = {name: recall(own) for name, own in scores.items()}
    return {"claim": CLAIM, "rows": first_against_rest(f"recall at {_TOP}", recalls, "%", True)}
