"""Ranking the presets for grasps on tables that were held out.

A task type has an edge to a preset that worked more often than its median preset did.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from spatio_policies.executor.mover import ATTEMPTS
from spatio_policies.grasping.presets import PRESETS, STANDARD

from spatio_research.common.situations import situations
from spatio_research.fits import Fit
from spatio_research.methods.cclrec.algorithm import cooccurrence, recommend, unit
from spatio_research.methods.cclrec.plugin import NAME, nearest_scores
from spatio_research.study.retries import failed_grasps
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study
from spatio_research.study.tables import ALL_PRESETS_EVERY, Alternatives

_TOP = 5
_STANDARD = list(PRESETS).index(STANDARD.name)


def _tried(study: Study, *splits: str) -> list[Alternatives]:
    """For everyday things these are the failed grasps. For small solids they are a fair sample of all."""
    if study.is_open:
        return failed_grasps(study, *splits)
    tables = (one for one in study.tables(*splits) if one.number % ALL_PRESETS_EVERY == 0)
    return [own for table in tables for own in table.alternatives]


def _log(study: Study, tried: Sequence[Alternatives]) -> tuple[np.ndarray, np.ndarray]:
    """Return each grasp's task type, and (grasps, presets) booleans for whether each worked."""
    task_type = situations(study.is_open).task_type
    tasks = [task_type(one.thing, one.table.scene) for one in tried]
    return np.array(tasks), np.reshape([one.worked for one in tried], (-1, len(PRESETS)))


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
    tasks, worked = _log(study, _tried(study, "training", "calibration"))
    names = np.unique(tasks)
    texts = _embed(study, [preset.description for preset in PRESETS.values()])
    scores = _scores(*_graph(names, tasks, worked), texts)
    notes = {"tasks": names.tolist(), "presets": list(PRESETS), "open": study.is_open}
    return Fit(NAME, study.model, {"scores": scores}, notes)


def evaluate(study: Study) -> list[Row]:
    """A grasp counts if some way of making it worked, and another did not."""
    tasks, worked = _log(study, _tried(study, "training", "calibration"))
    names, unseen = np.unique(tasks), _tried(study, "test")
    unseen = [one for one in unseen if len({*one.worked, *one.next_worked}) == 2]
    texts = _embed(study, [preset.description for preset in PRESETS.values()])
    edges, failures = _graph(names, tasks, worked)
    candidates = {
        "ours": _scores(edges, failures, texts),
        "no consensus weights": _scores(edges, failures, texts, consensus=(1.0, 1.0)),
        "most successful overall": np.tile(worked.sum(0), (len(names), 1)),
        "co-occurrence": edges @ cooccurrence(edges),
        "text alone": _embed(study, names.tolist()) @ texts.T,
        "the presets in their stored order": np.zeros(edges.shape),
    }
    (asked, results), hits = _log(study, unseen), dict[str, np.ndarray]()
    for name, scores in candidates.items():
        own = np.reshape(
            [nearest_scores(task, names.tolist(), scores) for task in asked], results.shape
        )
        if study.is_open:
            own[:, _STANDARD] = np.inf
        hits[name] = np.take_along_axis(results, np.argsort(-own, axis=1, kind="stable"), 1)
    firsts = {name: own[:, :ATTEMPTS] for name, own in hits.items()}
    if study.is_open:
        sampled = np.reshape([[False, *one.next_worked] for one in unseen], (-1, ATTEMPTS))
        firsts = {"ours": firsts["ours"], "the sampler's own order": sampled, **firsts}
    tries = {
        name: 1 + np.pad(own, ((0, 0), (0, 1)), constant_values=True).argmax(1)
        for name, own in firsts.items()
    }
    count, discount = results.sum(1).clip(1, _TOP), 1 / np.log2(np.arange(_TOP) + 2)
    gains = {
        name: own[:, :_TOP] @ discount / discount.cumsum()[count - 1] for name, own in hits.items()
    }
    return [
        *first_against_rest(f"tries, or {ATTEMPTS + 1} if {ATTEMPTS} fail", tries, "tries", False),
        *first_against_rest(
            f"grasped within {ATTEMPTS} tries",
            {name: own.any(1) for name, own in firsts.items()},
            "%",
            True,
        ),
        *first_against_rest(f"NDCG at {_TOP}", gains, "", True),
    ]
