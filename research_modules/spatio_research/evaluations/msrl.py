"""Clusters for balanced sampling, and how well they match the objects' true kinds."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.optimize import linear_sum_assignment
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.token_teacher import TokenTeacher
from spatio_perception.detection.tabletop.placement import FOUND
from spatio_perception.scene.features import cells_at
from spatio_perception.training.sampling import FrameWeights
from spatio_robot import SpatioError

from spatio_research.data_tools.msrl import cluster
from spatio_research.data_tools.sets import DATA, sights, weigh_frames
from spatio_research.study.rows import Row, first_against_rest
from spatio_research.study.study import Study

_RUNS = 5


def fit(
    study: Study,
    data: Path = DATA,
    of: Literal["frames", "crops"] = "frames",
    clusters: Annotated[int, Field(ge=2, le=100)] = 8,
    balance: Annotated[float, Field(ge=0, le=100)] = 2.0,
    encoder: str = "",
) -> FrameWeights:
    """The views are the frozen encoder, our heads, and any DINOv2 ``encoder``. No label is read."""
    dataset, owners, rows = Dataset(data), [], []
    third = TokenTeacher(encoder, study.perceiver.device) if encoder else None
    for frame, (sight, _) in enumerate(sights(study.perceiver, dataset)):
        grids = [cells.cpu().numpy() for cells in sight.cells.values()]
        if third:
            grids.append(np.concatenate(third(dataset.image(frame))))
        centres = np.reshape(
            [found.centre for found in sight.instances if found.presence >= FOUND], (-1, 2)
        )
        rows.append(
            [
                cells_at(grid, centres) if of == "crops" else grid.mean(0, keepdims=True)
                for grid in grids
            ]
        )
        owners += [frame] * len(rows[-1][0])
    if len(owners) < 2 * clusters:
        raise SpatioError(f"{data} has {len(owners)} {of}, too few for {clusters} clusters.")
    labels = cluster([np.concatenate(view) for view in zip(*rows, strict=True)], clusters, balance)
    sizes = np.bincount(labels, minlength=clusters)
    # A cluster of a few odd frames must not become a large share of the training.
    weights = 1 / sizes.clip(min=len(labels) / clusters / 4)[labels]
    examples = [owners[int(np.argmax(labels == label))] for label in np.flatnonzero(sizes)]
    return weigh_frames(
        dataset, np.array(owners), weights, cluster_sizes=sizes.tolist(), example_frames=examples
    )


def _matched_accuracy(truth: np.ndarray, labels: np.ndarray) -> float:
    counts = metrics.cluster.contingency_matrix(truth, labels)
    return float(counts[linear_sum_assignment(-counts)].sum() / len(truth))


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
        "ours": lambda seed: cluster([patch, close_up], count, steps=steps, seed=seed),
        "no attention": lambda seed: cluster(
            [patch, close_up], count, steps=steps, attend=False, seed=seed
        ),
        "k-means, both views": means(np.hstack([patch, close_up])),
        "k-means, encoder": means(patch),
        "k-means, close-up": means(close_up),
    }
    found = {name: [way(seed) for seed in range(study.count(_RUNS))] for name, way in ways.items()}
    measures = {
        "matched accuracy": _matched_accuracy,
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
