"""How well one index orders four kinds of failure, beside a count, a regression and cross-entropy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from spatio_research.common.situations import measures
from spatio_research.fits import Fit, weights_of
from spatio_research.methods.nhsic_index import algorithm as method
from spatio_research.methods.nhsic_index.plugin import (
    CODES,
    NAME,
    QUANTILES,
    TAGGED,
    Difficulty,
    tags,
)
from spatio_research.study.attempts import FAILURES
from spatio_research.study.rows import Row, auroc, beside, compare, first_against_rest
from spatio_research.study.study import Study
from spatio_research.study.tables import Attempt

_EPOCHS = 30  # of a thousand cases, where the paper has ten of many thousands
_ESCALATED = 0.2
_SHRINK = 0.3**0.5  # of the regression's inputs, which strengthens its penalty


def _attempts(study: Study, split: str) -> list[Attempt]:
    return [attempt for table in study.tables(split) for attempt in table.standard_attempts]


def _cases(attempts: Sequence[Attempt], edges: np.ndarray) -> method.Cases:
    codes = np.array([tags(attempt.thing, attempt.table.scene, edges) for attempt in attempts])
    return torch.tensor(codes), torch.tensor([attempt.failures for attempt in attempts]).float()


def fit(study: Study) -> Fit:
    from sklearn.isotonic import IsotonicRegression

    training, calibration = _attempts(study, "training"), _attempts(study, "calibration")
    edges = np.quantile(
        [measures(one.thing, one.table.scene)[TAGGED] for one in training], QUANTILES, axis=0
    ).T
    cases, held_out = _cases(training, edges), _cases(calibration, edges)
    index = method.fit_index(cases, held_out, CODES, _EPOCHS)
    with torch.no_grad():
        scores = index.encoder(held_out[0]).double().numpy()
    knots = np.quantile(scores, np.linspace(0, 1, 50))
    curves = [
        IsotonicRegression(out_of_bounds="clip").fit(scores, outcome).predict(knots)
        for outcome in held_out[1].T
    ]
    on_target = [one.table.is_hard and one.table.items[one.row] == 0 for one in calibration]
    arrays = {
        "edges": edges,
        "curve_scores": knots,
        "curves": np.array(curves),
        **weights_of(index.encoder),
    }
    arrays["hard_scores"] = scores[on_target] if any(on_target) else scores
    share = method.rank_one_share(cases[1].numpy(), index.weights)
    return Fit(NAME, study.model, arrays, {"outcomes": FAILURES, "rank_one_share": share})


def _distance_correlation(pairs: np.ndarray) -> float:
    return method.distance_correlation(*pairs[:300].T)


def _caught(pairs: np.ndarray) -> float:
    top = np.argsort(-pairs[:, 0], kind="stable")[: round(_ESCALATED * len(pairs))]
    return float(pairs[top, 1].sum() / pairs[:, 1].sum())


def evaluate(study: Study) -> list[Row]:
    from sklearn.linear_model import LogisticRegression

    fitted, test = fit(study), _attempts(study, "test")
    training, held_out, unseen = (
        _cases(_attempts(study, s), fitted.arrays["edges"])
        for s in ("training", "calibration", "test")
    )
    index, failed = Difficulty(fit=fitted), training[1].amax(1).numpy()
    known, flags = (
        functional.one_hot(cases[0], CODES).amax(1).numpy() for cases in (training, unseen)
    )
    adverse = known.T @ failed > known.sum(0) * failed.mean()
    torch.manual_seed(0)
    plain = method.SetEncoder(CODES)
    method.train_encoder(
        plain,
        lambda scores, outcomes: (
            -functional.binary_cross_entropy_with_logits(scores, outcomes.amax(1))
        ),
        training,
        held_out,
        _EPOCHS,
    )
    scores = {
        "ours": [index.score(attempt.thing, attempt.table.scene) for attempt in test],
        "count of adverse tags": flags[:, adverse].sum(1),
        "logistic regression": LogisticRegression()
        .fit(_SHRINK * known, failed)
        .decision_function(_SHRINK * flags),
        "cross-entropy": plain(unseen[0]).detach().numpy(),
    }
    outcomes, groups = unseen[1].numpy(), [attempt.table.number for attempt in test]
    anything = beside(scores, outcomes.max(1))
    rows = first_against_rest("AUROC, any failure", anything, "AUROC", True, auroc, groups)
    rows += first_against_rest(
        "failures caught in the top fifth", anything, "%", True, _caught, groups
    )
    for name, outcome in zip(FAILURES, outcomes.T, strict=True):
        pairs = beside({key: scores[key] for key in ("ours", "logistic regression")}, outcome)
        rows += first_against_rest(f"AUROC, {name}", pairs, "AUROC", True, auroc, groups)
        rows += first_against_rest(
            f"distance correlation, {name}", pairs, "", True, _distance_correlation, groups
        )
    unrelated = {
        "unrelated outcomes": np.column_stack(
            [np.random.default_rng(t).permutation(column) for t, column in enumerate(outcomes.T)]
        )
    }
    return rows + compare(
        "rank-one share",
        outcomes,
        unrelated,
        "%",
        True,
        lambda own: method.rank_one_share(own, np.ones(own.shape[1])),
        groups,
    )
