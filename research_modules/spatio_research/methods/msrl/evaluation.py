"""How well the clusters match the objects' true kinds."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from spatio_research.methods.msrl.algorithm import cluster, matched_accuracy
from spatio_research.methods.msrl.plugin import BALANCE
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

_RUNS = 5


def evaluate(study: Study) -> list[Row]:
    """Intervals are over seeds. The close-up was trained on kinds, which flatters every row."""
    tables = study.tables("test")
    truth = np.array([table.layout.items[item].kind for table in tables for _, item in table.real])
    patch, close_up = (
        scale(
            np.concatenate(
                [
                    table.features(name)[[row for row, _ in table.real]]
                    for table in tables
                    if table.real
                ]
            ).astype(float)
        )
        for name in ("patch", "close_up")
    )
    count, steps = len(set(truth)), study.count(600, 50)

    def means(view: np.ndarray) -> Callable[[int], np.ndarray]:
        return lambda seed: KMeans(count, n_init=3, random_state=seed).fit_predict(view)

    ways: dict[str, Callable[[int], np.ndarray]] = {
        "ours": lambda seed: cluster([patch, close_up], count, BALANCE, steps, seed=seed),
        "no attention": lambda seed: cluster(
            [patch, close_up], count, BALANCE, steps, attend=False, seed=seed
        ),
        "k-means, both views": means(np.hstack([patch, close_up])),
        "k-means, encoder": means(patch),
        "k-means, close-up": means(close_up),
    }
    found = {name: [way(seed) for seed in range(study.count(_RUNS))] for name, way in ways.items()}
    measures = {
        "matched accuracy": matched_accuracy,
        "NMI": metrics.normalized_mutual_info_score,
        "adjusted Rand index": metrics.adjusted_rand_score,
    }
    return [
        row
        for name, measure in measures.items()
        for row in first_against_rest(
            name,
            {key: [measure(truth, labels) for labels in own] for key, own in found.items()},
            "%",
            True,
        )
    ]
