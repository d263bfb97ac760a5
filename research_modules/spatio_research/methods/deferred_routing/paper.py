"""A small network reads scikit-learn's digits, and may defer to a support vector machine.

Each problem is another split of the same 1,797 pictures.
"""

from __future__ import annotations

import numpy as np
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from spatio_research.methods.deferred_routing.algorithm import deferral_auc, train_scorer
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = (
    "A scorer on the local model's hidden state finds the requests that a larger model does better."
)
_LOCAL, _REMOTE, _ROUTER, _PROBLEMS = 60, 400, 900, 6  # pictures that each learns from


def _solve(rng: np.random.Generator) -> Scores:
    pictures, digits = load_digits(return_X_y=True)
    order = rng.permutation(len(digits))
    pictures, digits = pictures[order] / 16, digits[order]
    local = MLPClassifier([32], solver="lbfgs", max_iter=500, random_state=0)
    local.fit(pictures[:_LOCAL], digits[:_LOCAL])
    remote = SVC().fit(pictures[:_REMOTE], digits[:_REMOTE])
    asked, truth = pictures[_REMOTE:], digits[_REMOTE:]
    gaps = (remote.predict(asked) == truth).astype(float) - (local.predict(asked) == truth)
    # The paper's state comes after the answer, so this one holds the answer too.
    hidden, chances = asked @ local.coefs_[0] + local.intercepts_[0], local.predict_proba(asked)
    states = np.hstack([hidden.clip(min=0), chances])
    held_out = np.arange(_ROUTER) % 10 == 0
    scorer = train_scorer(states[:_ROUTER], gaps[:_ROUTER, None], held_out, (64,), 1, 25, 1e-2)
    scores = {
        "ours": scorer.predict(states[_ROUTER:])[:, 0],
        "confidence": -chances[_ROUTER:].max(1),
        "random": rng.random(len(gaps) - _ROUTER),
    }
    return {name: [deferral_auc(own, gaps[_ROUTER:])] for name, own in scores.items()}


def reproduce(seed: Seed = 0) -> Reproduction:
    measure = "deferral AUC", "", True
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, measure)}
