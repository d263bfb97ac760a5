"""Ranking the presets for grasps on tables that were held out.

A task type has an edge to a preset that worked more often than its median preset did.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from spatio_policies.grasping.presets import PRESETS

from spatio_research.common.situations import task_type
from spatio_research.fits import Fit
from spatio_research.methods.cclrec.algorithm import cooccurrence, recommend, unit
from spatio_research.methods.cclrec.plugin import NAME
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study
from spatio_research.study.tables import Table

_TOP, _FOLDS = 5, 4


def _tried(tables: Sequence[Table]) -> tuple[np.ndarray, np.ndarray]:
    """Each grasp's task type, and whether each preset worked."""
    own = [table for table in tables if table.samples_presets and table.preset_results is not None]
    tasks = [task_type(table.first_object, table.scene) for table in own]
    return np.array(tasks), np.array([table.preset_results for table in own])


def _embed(study: Study, texts: Sequence[str]) -> np.ndarray:
    states = np.array([study.perceiver.model.words(text) for text in texts])
    return unit(states - states.mean(0))


def _graph(
    names: np.ndarray, tasks: np.ndarray, worked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Edges, and the presets that did worse than the median. A type with no record has neither."""
    wins = (names[:, None] == tasks).astype(float) @ worked
    middle = np.median(wins, axis=1, keepdims=True)
    return (wins > middle) | (
        (wins == wins.max(1, keepdims=True)) & (wins > wins.min(1, keepdims=True))
    ), wins < middle


def _scores(
    edges: np.ndarray, failures: np.ndarray, texts: np.ndarray, **settings: tuple[float, float]
) -> np.ndarray:
    """Where a type's presets all did alike, the order is that of the types that had a preference."""
    scores = recommend(edges, texts, failures, **settings)  # type: ignore[arg-type]
    return np.where(edges.any(1, keepdims=True), scores, edges.sum(0))


def fit(study: Study) -> Fit:
    tasks, worked = _tried(study.all_tables)
    names = np.unique(tasks)
    texts = _embed(study, [preset.description for preset in PRESETS.values()])
    scores = _scores(*_graph(names, tasks, worked), texts)
    return Fit(
        NAME, study.model, {"scores": scores}, {"tasks": names.tolist(), "presets": list(PRESETS)}
    )


def evaluate(study: Study) -> list[Row]:
    """On the grasps for which some presets worked and some did not, each ranked without its fold."""
    tasks, worked = _tried(study.all_tables)
    names, types = np.unique(tasks, return_inverse=True)
    texts, wording = (
        _embed(study, [preset.description for preset in PRESETS.values()]),
        _embed(study, names.tolist()),
    )
    folds, ranked = np.arange(len(tasks)) % _FOLDS, dict[str, np.ndarray]()
    for fold in np.unique(folds):
        known = folds != fold
        edges, failures = _graph(names, tasks[known], worked[known])
        candidates = {
            "ours": _scores(edges, failures, texts),
            "no consensus weights": _scores(edges, failures, texts, consensus=(1.0, 1.0)),
            "most successful overall": np.tile(worked[known].sum(0), (len(names), 1)),
            "co-occurrence": edges @ cooccurrence(edges),
            "text alone": wording @ texts.T,
            "the standard grasp first": np.zeros(edges.shape),
        }
        for name, scores in candidates.items():
            order = np.argsort(-scores[types[~known]], axis=1, kind="stable")
            ranked.setdefault(name, worked.copy())[~known] = np.take_along_axis(
                worked[~known], order, 1
            )
    telling = worked.any(1) & ~worked.all(1)
    count, discount = worked[telling].sum(1), 1 / np.log2(np.arange(_TOP) + 2)
    measures = {
        ("trials to the first success", "trials", False): lambda hits: 1 + hits.argmax(1),
        (f"recall at {_TOP}", "%", True): lambda hits: hits[:, :_TOP].sum(1) / count,
        (f"NDCG at {_TOP}", "", True): lambda hits: (
            hits[:, :_TOP] @ discount / discount.cumsum()[count.clip(max=_TOP) - 1]
        ),
    }
    return [
        row
        for (name, unit_name, higher), measure in measures.items()
        for row in first_against_rest(
            name, {key: measure(hits[telling]) for key, hits in ranked.items()}, unit_name, higher
        )
    ]
