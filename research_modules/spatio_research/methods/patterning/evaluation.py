"""Errors in distance after retraining on a skewed set, beside other ways to weigh it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spatio_research.methods.patterning.plugin import USUAL
from spatio_research.methods.patterning.shortcut import GROUPS, Problem, Things
from spatio_research.study.rows import Row, compare, first_against_rest
from spatio_research.study.study import Study
from spatio_research.study.tables import Table

_KEPT_UNUSUAL, _RUNS = 0.15, 8


def _things(tables: Sequence[Table]) -> Things:
    rows = []
    for table in tables:
        looks, camera = table.features("patch"), table.layout.camera
        for row, index in table.real:
            if not table.scene.objects[row].hollow:
                item, pixels = (
                    table.layout.items[index],
                    table.scene.objects[row].cues["log_pixels"],
                )
                distance = camera.pose.inverse().apply(item.position)[2]
                rows.append(
                    (looks[row], pixels - np.log(camera.fx), np.log(item.width), np.log(distance))
                )
    return Things(*map(np.array, zip(*rows, strict=True)))


def _baselines(problem: Problem) -> dict[str, np.ndarray]:
    """How many times each group counts."""

    def gradient(things: Things) -> np.ndarray:
        return (
            problem.errors(problem.plain_head, things)
            @ problem.inputs(things)
            / max(1, len(things.size))
        )

    members = [
        problem.training.only(problem.groups == group) if share else problem.training
        for group, share in enumerate(problem.shares)
    ]
    alignment = np.array([gradient(own) @ gradient(problem.unusual) for own in members])
    return {
        "uniform": np.ones(len(GROUPS)),
        "group-balanced": 1 / problem.shares.clip(min=1e-6),
        "by group loss": np.array(
            [np.square(problem.errors(problem.plain_head, own)).mean() for own in members]
        ),
        "by gradient alignment": 4 ** (alignment / np.abs(alignment).max()),
    }


def evaluate(study: Study) -> list[Row]:
    """Each run keeps few of the unusual sizes in training, which makes the shortcut pay."""
    training, probe, fresh = (
        _things(study.tables(split)) for split in ("training", "calibration", "test")
    )
    edges = np.quantile(training.size, USUAL)
    results, changes = dict[str, list[list[float]]](), []
    for run in range(study.count(_RUNS)):
        lucky = np.random.default_rng(run).random(len(training.size)) < _KEPT_UNUSUAL
        problem = Problem(
            training.only(lucky | (np.digitize(training.size, edges) == 1)), probe, edges
        )
        ours, notes = problem.pattern()
        groups = problem.group_of(fresh)
        for name, ratios in {"ours": ours, **_baselines(problem)}.items():
            errors = np.abs(problem.errors(problem.train(ratios), fresh))
            worst = max(errors[groups == group].mean() for group in set(groups))
            results.setdefault(name, []).append(
                [errors[groups // 2 != 1].mean(), worst, errors.mean()]
            )
        after, before = (
            np.square(problem.errors(head, problem.unusual)).mean()
            for head in (problem.train(ours), problem.plain_head)
        )
        changes.append([after / before - 1, notes["expected_change"]])
    rows = []
    for column, name in enumerate(("unusual sizes", "the worst group", "all things")):
        samples = {key: np.array(own)[:, column] for key, own in results.items()}
        rows += first_against_rest(f"distance error, {name}", samples, "%", False)
    realised, predicted = np.transpose(changes)
    return rows + compare(
        "change in the probe's loss", realised, {"as predicted": predicted}, "%", False
    )
