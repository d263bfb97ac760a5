"""A comorbidity index for synthetic patients, each with six of 60 diagnoses and four outcomes.

The outcomes share a severity, in which some pairs of diagnoses interact. The first is death.
"""

from __future__ import annotations

import numpy as np
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from spatio_research.methods.nhsic_index.algorithm import (
    SetEncoder,
    distance_correlation,
    fit_index,
    train_encoder,
)
from spatio_research.study.reproduction import Reproduction, Scores, Seed, over_problems

CLAIM = (
    "An index learnt by nHSIC depends on several outcomes more strongly than a points score does."
)
_CODES, _EACH, _OUTCOMES, _CONDITIONS, _EPOCHS, _PROBLEMS = 60, 6, 4, 17, 10, 5
_TRAINING, _VALIDATION, _TEST = slice(2000), slice(2000, 2400), slice(2400, 3000)


def _solve(rng: np.random.Generator) -> Scores:
    codes = 1 + rng.random((_TEST.stop, _CODES)).argsort(1)[:, :_EACH]
    flags = np.eye(1 + _CODES)[codes].sum(1)
    pairs = rng.random((1 + _CODES, 1 + _CODES)) < 0.03
    severity = flags @ rng.exponential(0.6, 1 + _CODES) + (flags @ pairs * flags).sum(1)
    logits = severity[:, None] + flags @ rng.normal(0, 0.25, (1 + _CODES, _OUTCOMES))
    outcomes = rng.random(logits.shape) < expit(logits - logits.mean(0) - [2, 1.5, 1, 0.5])
    training, validation, test = (
        (torch.tensor(codes[rows]), torch.tensor(outcomes[rows]).float())
        for rows in (_TRAINING, _VALIDATION, _TEST)
    )
    index = fit_index(training, validation, 1 + _CODES, _EPOCHS, int(rng.integers(2**32)))
    plain, offsets = SetEncoder(1 + _CODES), training[1].mean(0).logit()

    def likelihood(scores: Tensor, truth: Tensor) -> Tensor:
        return -functional.binary_cross_entropy_with_logits(scores[:, None] + offsets, truth)

    train_encoder(plain, likelihood, training, validation, _EPOCHS)
    # As in Charlson's index, the 17 deadliest conditions each earn from one to six points.
    risks = LogisticRegression().fit(flags[_TRAINING], outcomes[_TRAINING, 0]).coef_[0]
    points = np.ceil(6 * risks / risks.max()) * (risks >= np.sort(risks)[-_CONDITIONS])
    scores = {
        "ours": index.encoder(test[0]).detach().numpy(),
        "a Charlson-style score": flags[_TEST] @ points,
        "cross-entropy": plain(test[0]).detach().numpy(),
    }
    return {
        name: [float(np.mean([distance_correlation(own, one) for one in test[1].numpy().T]))]
        for name, own in scores.items()
    }


def reproduce(seed: Seed = 0) -> Reproduction:
    measure = "mean distance correlation", "", True
    return {"claim": CLAIM, "rows": over_problems(_solve, _PROBLEMS, seed, measure)}
