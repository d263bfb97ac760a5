"""Predicting a grasp from twenty earlier ones, of which some were recorded wrongly.

A log holds real attempts from one spell of work. Spells differ in how often grasps fail, as good
and bad days do: that is what only the context can tell. In half of them a made-up fault, such as a
bumped camera, causes the failures, which then look like any other attempt. A corrupt record has its
label flipped, and a noisy sign that its check was badly seen.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from scipy.special import expit
from spatio_policies.grounding.goals import Goal
from torch import Tensor

from spatio_research.common.situations import situations
from spatio_research.fits import Fit, weights_of
from spatio_research.methods.mamba_icl.algorithm import GatedPredictor, Prompts, train_predictor
from spatio_research.methods.mamba_icl.plugin import EXTRAS, MEMORY, NAME, RecentAttempts, to_inputs
from spatio_research.study.declining import declining_rows, failure_rows
from spatio_research.study.rows import Row, compare, first_against_rest
from spatio_research.study.study import Study
from spatio_research.study.tables import Attempt

_CORRUPT_IN_TRAINING, _STEPS, _LOGS = 0.6, 2000, 1000
_SIGN_NOISE, _FAULTY = 0.2, 0.5


class _Logs:
    def __init__(
        self, study: Study, split: str, scaling: tuple[np.ndarray, np.ndarray] | None = None
    ) -> None:
        attempts = [attempt for table in study.tables(split) for attempt in table.standard_attempts]
        self.attempts, measures = attempts, situations(study.is_open).measures
        self._values = np.array([measures(one.thing, one.table.scene) for one in attempts])
        self._worked, self._rng = (
            np.array([one.worked for one in attempts]),
            np.random.default_rng(0),
        )
        self.scaling = scaling or (self._values.mean(0), self._values.std(0) + 1e-9)

    def draw(
        self, count: int, corrupt: float, placement: str = "at random"
    ) -> tuple[Prompts, Tensor]:
        rng, shape = self._rng, (count, MEMORY + 1)
        works = rng.random(shape) < rng.beta(1.2, 0.6, (count, 1))
        good, bad = (np.flatnonzero(self._worked == wanted) for wanted in (True, False))
        rows = np.where(
            works,
            *(rng.choice(pool if len(pool) else len(self._worked), shape) for pool in (good, bad)),
        )
        worked = self._worked[rows]
        faulty = rng.random((count, 1)) < _FAULTY
        rows = np.where(faulty & ~worked, rng.integers(len(self._worked), size=shape), rows)
        flipped = rng.random((count, MEMORY)) < corrupt
        if placement != "at random":
            flipped = np.sort(flipped, axis=1)[:, :: 1 if placement == "latest" else -1]
        doubts = np.pad(
            (flipped + rng.normal(0, _SIGN_NOISE, flipped.shape)).clip(0, 1), ((0, 0), (0, 1))
        )
        inputs = to_inputs(self._values[rows], doubts, *self.scaling)
        labels = torch.tensor(2.0 * (worked ^ np.pad(flipped, ((0, 0), (0, 1)))) - 1).float()
        return Prompts(inputs[:, :-1], labels[:, :-1], inputs[:, -1]), labels[:, -1]

    def as_they_came(self) -> Prompts:
        """Return a prompt for each real attempt, with the twenty before it, and nothing made up."""
        rows = (np.arange(len(self._worked))[:, None] + np.arange(-MEMORY, 1)) % len(self._worked)
        inputs = to_inputs(self._values[rows], np.zeros(rows.shape), *self.scaling)
        labels = torch.tensor(2.0 * self._worked[rows[:, :-1]] - 1).float()
        return Prompts(inputs[:, :-1], labels, inputs[:, -1])

    def for_training(self, count: int = 128) -> tuple[Prompts, Tensor]:
        """There a corrupt record's label is random, and not flipped."""
        prompts, truth = self.draw(count, _CORRUPT_IN_TRAINING)
        chance = torch.tensor(self._rng.choice([-1.0, 1.0], prompts.labels.shape)).float()
        return prompts._replace(
            labels=torch.where(prompts.inputs[..., -1] > 2, chance, prompts.labels)
        ), truth


def _trained(study: Study, logs: _Logs, gated: bool) -> GatedPredictor:
    torch.manual_seed(0)
    model = GatedPredictor(len(logs.scaling[0]) + EXTRAS, gated)
    train_predictor(model, logs.for_training, study.count(_STEPS, 50))
    return model.requires_grad_(False)


def _logistic(predict: Callable[[Prompts], Tensor], logs: _Logs) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    prompts, truth = logs.draw(_LOGS, 0.2)
    if len(truth.unique()) < 2:
        return np.array([1.0, 0.0])
    line = LogisticRegression().fit(predict(prompts)[:, None], truth)
    return np.append(line.coef_, line.intercept_)


def fit(study: Study) -> Fit:
    logs = _Logs(study, "training")
    return _fit_of(study, _trained(study, logs, True), logs.scaling)


def _fit_of(study: Study, model: GatedPredictor, scaling: tuple[np.ndarray, np.ndarray]) -> Fit:
    (mean, scale), logistic = scaling, _logistic(model, _Logs(study, "calibration", scaling))
    arrays = {"mean": mean, "scale": scale, "logistic": logistic, **weights_of(model)}
    return Fit(NAME, study.model, arrays, {"open": study.is_open})


def _nearest_vote(prompts: Prompts) -> Tensor:
    nearest = (
        (prompts.inputs - prompts.query[:, None])[..., :-1].norm(dim=-1).topk(5, largest=False)[1]
    )
    return prompts.labels.gather(1, nearest).mean(1)


def _recent_vote(prompts: Prompts) -> Tensor:
    weights = 0.9 ** torch.arange(MEMORY).flip(0) * (prompts.inputs[..., -1] < 2)
    return (weights * prompts.labels).sum(1) / weights.sum(1).clamp(min=1e-6)


def _in_turn(fitted: Fit, attempts: Sequence[Attempt]) -> list[Row]:
    """Offer the plug-in itself each attempt in turn. It learns only the results of those that it allows."""
    plugin, tried = RecentAttempts(fit=fitted), np.zeros(len(attempts), bool)
    for row, one in enumerate(attempts):
        goal, scene = Goal(one.thing, None), one.table.scene
        tried[row] = plugin.objection(goal, scene) is None
        if tried[row]:
            plugin.observe(goal, scene, one.worked, 0)
    everything, tables = np.ones_like(tried), [one.table.number for one in attempts]
    return [
        *failure_rows("failures per attempt, as it runs", attempts, {"ours": tried}),
        *compare(
            "attempted, as it runs", tried, {"attempting all": everything}, "%", True, groups=tables
        ),
    ]


def evaluate(study: Study) -> list[Row]:
    logs = _Logs(study, "training")
    calibration, test = (_Logs(study, split, logs.scaling) for split in ("calibration", "test"))
    ours = _trained(study, logs, True)
    predictors: dict[str, Callable[[Prompts], Tensor]] = {
        "ours": ours,
        "linear attention": _trained(study, logs, False),
        "nearest-neighbour vote": _nearest_vote,
        "threshold, then recent vote": _recent_vote,
        "it always works": lambda prompts: torch.ones(len(prompts.query)),
    }
    real, draw = test.as_they_came(), partial(test.draw, _LOGS)
    risks = {name: -predict(real).numpy() for name, predict in list(predictors.items())[:-1]}
    rows = declining_rows(test.attempts, risks) + _in_turn(
        _fit_of(study, ours, logs.scaling), test.attempts
    )
    for corrupt, placement in [
        *((share, "at random") for share in (0, 0.4, 0.8)),
        (0.4, "earliest"),
        (0.4, "latest"),
    ]:
        prompts, truth = draw(corrupt, placement)
        right = {
            name: (predict(prompts).sign() == truth).numpy() for name, predict in predictors.items()
        }
        rows += first_against_rest(
            f"accuracy, {corrupt:.0%} corrupt, {placement}", right, "%", True
        )
    prompts, truth = draw(0.4)
    chances = {
        name: expit(np.polyval(_logistic(predict, calibration), predict(prompts).numpy()))
        for name, predict in predictors.items()
    }
    errors = {name: np.square(chance - (truth > 0).numpy()) for name, chance in chances.items()}
    return rows + first_against_rest("Brier score, 40% corrupt", errors, "", False)
