"""How well one index orders four kinds of failure, beside a count, a regression and cross-entropy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from spatio_research.common.situations import situations
from spatio_research.fits import Fit, weights_of
from spatio_research.methods.nhsic_index import algorithm as method
from spatio_research.methods.nhsic_index.plugin import NAME, QUANTILES, TAGGED, Difficulty, Tagger
from spatio_research.study.attempts import FAILURES
from spatio_research.study.declining import declining_rows
from spatio_research.study.rows import Row, auroc, beside, compare, first_against_rest
from spatio_research.study.study import Study
from spatio_research.study.tables import Attempt

_EPOCHS = 30  # of a thousand cases, where the paper has ten of many thousands
_ESCALATED, _MOST_TAGGED = 0.2, 6
_SHRINK = 0.3**0.5  # of the regression's inputs, which strengthens its penalty


def _attempts(study: Study, split: str) -> list[Attempt]:
    return [attempt for table in study.tables(split) for attempt in table.standard_attempts]


def _cases(attempts: Sequence[Attempt], tagger: Tagger) -> method.Cases:
    codes = np.array([tagger(attempt.thing, attempt.table.scene) for attempt in attempts])
    return torch.tensor(codes), torch.tensor([attempt.failures for attempt in attempts]).float()


def _tagger(study: Study, training: Sequence[Attempt]) -> Tagger:
    """For everyday things, it tags the measures that best tell the training failures apart, each alone."""
    known, tagged = situations(study.is_open), list(TAGGED)
    values = np.array([known.measures(one.thing, one.table.scene) for one in training])
    columns = dict(zip(known.names, values.T, strict=True))
    if study.is_open:
        pairs = beside(columns, [any(one.failures) for one in training])
        tagged = sorted(pairs, key=lambda name: -abs(auroc(pairs[name]) - 0.5))[:_MOST_TAGGED]
    return Tagger(
        known, tagged, np.quantile([columns[name] for name in tagged], QUANTILES, axis=1).T
    )


def fit(study: Study) -> Fit:
    from sklearn.isotonic import IsotonicRegression

    training, calibration = _attempts(study, "training"), _attempts(study, "calibration")
    tagger = _tagger(study, training)
    cases, held_out = _cases(training, tagger), _cases(calibration, tagger)
    index = method.fit_index(cases, held_out, tagger.codes, _EPOCHS)
    with torch.no_grad():
        scores = index.encoder(held_out[0]).double().numpy()
    knots = np.quantile(scores, np.linspace(0, 1, 50))
    curves = [
        IsotonicRegression(out_of_bounds="clip").fit(scores, outcome).predict(knots)
        for outcome in held_out[1].T
    ]
    on_target = [
        one.table.is_hard and (study.is_open or one.table.items[one.row] == 0)
        for one in calibration
    ]
    arrays = {
        "edges": tagger.edges,
        "curve_scores": knots,
        "curves": np.array(curves),
        **weights_of(index.encoder),
    }
    arrays["hard_scores"] = scores[on_target] if any(on_target) else scores
    share = method.rank_one_share(cases[1].numpy(), index.weights)
    notes = {"outcomes": FAILURES, "rank_one_share": share, "tagged": tagger.tagged}
    return Fit(NAME, study.model, arrays, {**notes, "open": study.is_open})


def _distance_correlation(pairs: np.ndarray) -> float:
    return method.distance_correlation(*pairs[:300].T)


def _caught(pairs: np.ndarray) -> float:
    top = np.argsort(-pairs[:, 0], kind="stable")[: round(_ESCALATED * len(pairs))]
    return float(pairs[top, 1].sum() / pairs[:, 1].sum())


def evaluate(study: Study) -> list[Row]:
    from sklearn.linear_model import LogisticRegression

    fitted, test = fit(study), _attempts(study, "test")
    tagger = Tagger.of(fitted)
    training, held_out, unseen = (
        _cases(_attempts(study, s), tagger) for s in ("training", "calibration", "test")
    )
    index, failed = Difficulty(fit=fitted), training[1].amax(1).numpy()
    known, flags = (
        functional.one_hot(cases[0], tagger.codes).amax(1).numpy() for cases in (training, unseen)
    )
    adverse = known.T @ failed > known.sum(0) * failed.mean()
    torch.manual_seed(0)
    plain = method.SetEncoder(tagger.codes)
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
    rows = declining_rows(test, scores)
    rows += first_against_rest("AUROC, any failure", anything, "AUROC", True, auroc, groups)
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
