"""Quality against cost, beside routing at random, by confidence and by the question's topic."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field
from spatio_perception.scene.serialization import array_from_json

from spatio_research.common.remotes import REMOTES
from spatio_research.fits import Fit, weights_of
from spatio_research.methods.deferred_routing import algorithm as method
from spatio_research.methods.deferred_routing.plugin import HIDDEN, NAME, PRICE
from spatio_research.study.plots import plot
from spatio_research.study.rows import Row, beside, compare, first_against_rest, ratio
from spatio_research.study.study import Study

_FOLDS, _THIRD = 5, 1 / 3
Ranking = Annotated[float, Field(ge=0, le=100)]  # the weight of the pairwise loss


class _Requests:
    def __init__(self, study: Study, remotes: str, ranking: float) -> None:
        self._ranking = ranking
        self.remotes, local = remotes.split("+"), study.answers("local")
        self.states = np.concatenate([array_from_json(record["states"]) for record in local])
        self.quality, self.confidence, self.topics = (
            np.concatenate([record[key] for record in local])
            for key in ("marks", "confidences", "topics")
        )
        self.tables = np.array([record["seed"] for record in local for _ in record["marks"]])
        others = [study.answers(name) for name in self.remotes]
        marks = [np.concatenate([record["marks"] for record in own]) for own in others]
        self.gaps = np.column_stack(marks) - self.quality[:, None]
        # Seconds a question, when a picture's questions are asked together. An endpoint takes no CPU.
        self.local_cost, *costs = (
            sum(record["seconds"] for record in own) / len(self.tables) for own in (local, *others)
        )
        self.costs = np.array(costs)

    def scorer(self, chosen: np.ndarray) -> method.Scorer:
        held_out = self.tables[chosen] % 7 == self.tables[chosen][0] % 7
        return method.train_scorer(
            self.states[chosen], self.gaps[chosen], held_out, HIDDEN, self._ranking, rate=1e-3
        )

    def outcome(self, routes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each request's quality and cost. The local pass is always paid for."""
        deferred = routes != method.LOCAL
        gains = self.gaps[np.arange(len(routes)), routes]
        return self.quality + deferred * gains, self.local_cost + deferred * self.costs[routes]


def fit(
    study: Study, remotes: str = "+".join(REMOTES), costs: str = "", ranking: Ranking = 0.0
) -> Fit:
    """``remotes`` and their ``costs`` have "+" between. The default costs are measured seconds."""
    requests = _Requests(study, remotes, ranking)
    prices = (
        np.array(costs.split("+"), float).reshape(len(requests.remotes))
        if costs
        else requests.costs
    )
    scorer = requests.scorer(np.ones(len(requests.tables), bool))
    stored = study.perceiver.answer_module
    notes = {"remotes": requests.remotes, "answer_module": stored and stored.fingerprint}
    return Fit(NAME, study.model, {"costs": prices, **weights_of(scorer)}, notes)


def _gain_kept(requests: _Requests, scores: Mapping[str, np.ndarray]) -> list[Row]:
    """Compare the shares of each remote's gain that a third of its calls keep, the best remote first."""
    rows, gains = [], requests.gaps.sum(0)
    for column in (column for column in np.argsort(-gains) if gains[column] > 0):
        gaps, rng = requests.gaps[:, column], np.random.default_rng(0)
        own = {name: score[:, column] for name, score in scores.items()}
        own |= {"confidence": -requests.confidence, "random": rng.random(len(gaps))}
        kept = {name: gaps * method.highest(score, _THIRD, rng) for name, score in own.items()}
        name = f"gain of {requests.remotes[column]} kept, at a third of its calls"
        rows += first_against_rest(name, beside(kept, gaps), "%", True, ratio, requests.tables)
    return rows


def _against_auto(study: Study, requests: _Requests, scores: np.ndarray) -> list[Row]:
    """Compare the plug-in, at its default price, with what a user gets without it.

    A remote that is asked anything about a table is charged its time for the whole table.
    """
    routes, auto = method.decide(scores, requests.costs, PRICE), study.answers("auto")
    seconds = np.array([own["seconds"] + own["probing_seconds"] for own in study.answers("local")])
    for route, name in enumerate(requests.remotes):
        asked = requests.tables[routes == route]
        seconds += [own["seconds"] * (own["seed"] in asked) for own in study.answers(name)]
    quality, groups = requests.outcome(routes)[0], requests.tables
    marks = {"auto": np.concatenate([own["marks"] for own in auto])}
    return [
        *compare("quality, at the default price", quality, marks, "%", True, groups=groups),
        *compare("time a table", seconds, {"auto": [own["seconds"] for own in auto]}, "s", False),
    ]


def evaluate(study: Study, remotes: str = "+".join(REMOTES), ranking: Ranking = 0.0) -> list[Row]:
    """Each table is scored by a router that was trained on the other folds."""
    requests = _Requests(study, remotes, ranking)
    gaps, groups = requests.gaps, requests.tables
    scores = {name: np.zeros_like(gaps) for name in ("ours", "topic alone", "confidence", "random")}
    for fold in np.unique(groups % _FOLDS):
        test = groups % _FOLDS == fold
        scores["ours"][test] = requests.scorer(~test).predict(requests.states[test])
        for topic in set(requests.topics):
            own = requests.topics == topic
            scores["topic alone"][own & test] = gaps[own & ~test].sum(0) / max(
                1, (own & ~test).sum()
            )
        best = np.arange(gaps.shape[1]) == gaps[~test].mean(0).argmax()
        scores["confidence"][test] = np.where(best, 1e-6 - requests.confidence[test, None], -1)
        scores["random"][test] = np.where(
            best, np.random.default_rng(fold).random((test.sum(), 1)), -1
        )
    scores["true gaps (oracle)"] = gaps

    def at(own: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        # Lots settle ties, or a baseline whose scores are equal would leave its budget unspent.
        own = own - 1e-7 * np.random.default_rng(0).random(own.shape)
        price = method.price_for_budget(own, requests.costs, share)
        return requests.outcome(method.decide(own, requests.costs, price))

    rows = _gain_kept(requests, scores)
    for share in (0.1, 0.25, 0.5):
        quality = {name: at(own, share)[0] for name, own in scores.items()}
        rows += first_against_rest(
            f"quality, deferring up to {share:.0%}", quality, "%", True, groups=groups
        )
    always = {"always local": requests.quality}
    always |= {
        f"always {name}": requests.quality + gap
        for name, gap in zip(requests.remotes, gaps.T, strict=True)
    }
    rows += compare(
        "quality, deferring up to 25%",
        at(scores["ours"], 0.25)[0],
        always,
        "%",
        True,
        groups=groups,
    )
    if study.is_open:
        rows += _against_auto(study, requests, scores["ours"])
    for column, name in enumerate(requests.remotes):
        if gaps[:, column].sum() <= 0:
            continue
        pairs = beside({key: own[:, column] for key, own in scores.items()}, gaps[:, column])
        rows += first_against_rest(
            f"deferral AUC, {name}",
            pairs,
            "",
            True,
            lambda own: method.deferral_auc(*own.T),
            groups,
        )
    curves = {
        name: np.array([np.mean(at(own, share), axis=1) for share in np.linspace(0, 1, 41)])
        for name, own in scores.items()
    }
    plot(
        study.folder / "results" / f"{NAME}.png",
        {name: curve[:, ::-1] * [1, 100] for name, curve in curves.items()},
        "seconds a question, the local pass included",
        "quality, %",
    )
    return rows
