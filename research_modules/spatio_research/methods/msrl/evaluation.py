"""How well the clusters match the objects' true kinds, and how far their weights even those out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.stats import entropy
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from spatio_research.common.training_sets import frame_means
from spatio_research.methods.msrl.algorithm import cluster, matched_accuracy
from spatio_research.methods.msrl.plugin import BALANCE, balancing_weights
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study
from spatio_research.study.training_frames import labelled_objects

_RUNS = 5


class _Objects(NamedTuple):
    frames: np.ndarray
    kinds: np.ndarray
    views: dict[str, np.ndarray]


def _of_training_frames(study: Study) -> _Objects:
    """The set names only its plain solids and dishes. Neither encoder was trained on those names."""
    objects = labelled_objects(study)
    named = objects.forms != ""
    views = {"VLM": objects.views["vlm"][named], "DINOv2": objects.views["geometry"][named]}
    return _Objects(objects.frames[named], objects.forms[named], views)


def _of_small_tables(study: Study) -> _Objects:
    """The close-up was trained on kinds, which flatters every row."""
    real = [(table, row, item) for table in study.tables("test") for row, item in table.real]
    return _Objects(
        np.array([table.number for table, _, _ in real]),
        np.array([table.layout.items[item].kind for table, _, item in real]),
        {
            name: np.array([table.features(stored)[row] for table, row, _ in real], float)
            for name, stored in (("encoder", "patch"), ("close-up", "close_up"))
        },
    )


def _effective_kinds(objects: _Objects, labels: np.ndarray) -> float:
    """Return the perplexity of the kinds that training would draw, with these clusters' frame weights."""
    weights = frame_means(objects.frames, balancing_weights(labels, len(set(objects.kinds))))
    kinds = np.unique(objects.kinds, return_inverse=True)[1]
    return float(np.exp(entropy(np.bincount(kinds, weights[objects.frames]))))


def evaluate(study: Study) -> list[Row]:
    """Intervals are over seeds."""
    objects = _of_training_frames(study) if study.is_open else _of_small_tables(study)
    views = {name: scale(view) for name, view in objects.views.items()}
    both, count, steps = list(views.values()), len(set(objects.kinds)), study.count(600, 50)

    def means(view: np.ndarray) -> Callable[[int], np.ndarray]:
        return lambda seed: KMeans(count, n_init=3, random_state=seed).fit_predict(view)

    ways: dict[str, Callable[[int], np.ndarray]] = {
        "ours": lambda seed: cluster(both, count, BALANCE, steps, seed=seed),
        "no attention": lambda seed: cluster(both, count, BALANCE, steps, attend=False, seed=seed),
        "k-means, both views": means(np.hstack(both)),
        **{f"k-means, {name}": means(view) for name, view in views.items()},
    }
    found = {name: [way(seed) for seed in range(study.count(_RUNS))] for name, way in ways.items()}

    def scores(measure: Callable[[np.ndarray], float]) -> dict[str, list[float]]:
        return {name: list(map(measure, own)) for name, own in found.items()}

    rows = []
    for name, measure in (
        ("matched accuracy", matched_accuracy),
        ("NMI", metrics.normalized_mutual_info_score),
        ("adjusted Rand index", metrics.adjusted_rand_score),
    ):
        rows += first_against_rest(name, scores(partial(measure, objects.kinds)), "%", True)
    found["no weights"] = [np.zeros_like(labels) for labels in found["ours"]]
    evenness = scores(partial(_effective_kinds, objects))
    return rows + first_against_rest("effective kinds, once weighted", evenness, "kinds", True)
