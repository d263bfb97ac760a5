"""Errors after retraining a linear head on a weighted set, beside other ways to weigh it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spatio_research.common.training_sets import frame_means
from spatio_research.methods.patterning.plugin import USUAL, weigh
from spatio_research.methods.patterning.shortcut import (
    DISTANCE,
    GROUPS,
    HEIGHT,
    Problem,
    Shortcut,
    Things,
)
from spatio_research.study.rows import Row, compare, first_against_rest
from spatio_research.study.study import Study
from spatio_research.study.tables import Table
from spatio_research.study.training_frames import labelled_objects

_KEPT_UNUSUAL, _RUNS = 0.15, 8


def _things(tables: Sequence[Table]) -> Things:
    rows = []
    for number, table in enumerate(tables):
        looks, camera = table.features("patch"), table.layout.camera
        for row, index in table.real:
            if not (thing := table.scene.objects[row]).hollow:
                item = table.layout.items[index]
                apparent = thing.cues["log_pixels"] - np.log(camera.fx)
                distance = camera.pose.inverse().apply(item.position)[2]
                rows.append((number, looks[row], apparent, np.log(item.width), np.log(distance)))
    return Things(*map(np.array, zip(*rows, strict=True)))


def _sets(study: Study) -> tuple[Shortcut, Things, Things]:
    """Return the shortcut, the set that is weighed, and fresh things from other frames."""
    if not study.is_open:
        weighed, fresh = study.tables("training", "calibration"), study.tables("test")
        return DISTANCE, _things(weighed), _things(fresh)
    objects = labelled_objects(study)
    looks = objects.views["geometry"]
    things = Things.of_heights(objects.frames, looks, objects.widths, objects.heights)
    is_fresh = things.frame % 3 == 0
    return HEIGHT, things.only(~is_fresh), things.only(is_fresh)


def _baselines(problem: Problem) -> dict[str, np.ndarray]:
    """How many times each group counts."""

    def gradient(things: Things) -> np.ndarray:
        return (
            problem.errors(problem.plain_head, things)
            @ problem.inputs(things)
            / max(1, len(things.trait))
        )

    members = [
        problem.training.only(problem.groups == group) if share else problem.training
        for group, share in enumerate(problem.shares)
    ]
    alignment = np.array([gradient(own) @ gradient(problem.unusual) for own in members])
    return {
        "uniform": np.ones(GROUPS),
        "group-balanced": 1 / problem.shares.clip(min=1e-6),
        "by group loss": np.array(
            [np.square(problem.errors(problem.plain_head, own)).mean() for own in members]
        ),
        "by gradient alignment": 4 ** (alignment / np.abs(alignment).max()),
    }


def _as_fitted(shortcut: Shortcut, things: Things, fresh: Things) -> list[Row]:
    """Weigh whole frames, as ``spatio train`` does. Intervals are over the fresh frames."""
    problem, ours, _ = weigh(things)
    owners, errors = problem.training.frame, {}
    for name, ratios in {"ours": ours, **_baselines(problem)}.items():
        head = problem.train(frame_means(owners, ratios[problem.groups])[owners])
        errors[name] = np.abs(problem.errors(head, fresh))
    is_unusual, rows = problem.group_of(fresh) // 2 != 1, []
    for name, chosen in ((f"unusual {shortcut.trait}", is_unusual), ("all things", slice(None))):
        samples = {key: own[chosen] for key, own in errors.items()}
        rows += first_against_rest(
            f"{shortcut.target} error, {name}", samples, "%", False, groups=fresh.frame[chosen]
        )
    return rows


def _when_skewed(shortcut: Shortcut, things: Things, fresh: Things, runs: int) -> list[Row]:
    """Each run keeps few unusual things, which makes the shortcut pay, and weighs single objects."""
    probed, edges = things.frame % 5 == 4, np.quantile(things.trait, USUAL)
    results, changes = dict[str, list[list[float]]](), []
    for run in range(runs):
        lucky = np.random.default_rng(run).random(len(probed)) < _KEPT_UNUSUAL
        kept = lucky | (np.digitize(things.trait, edges) == 1)
        problem = Problem(things.only(kept & ~probed), things.only(probed), edges)
        ours, notes = problem.pattern()
        groups = problem.group_of(fresh)
        for name, ratios in {"ours": ours, **_baselines(problem)}.items():
            errors = np.abs(problem.errors(problem.train(ratios[problem.groups]), fresh))
            worst = max(errors[groups == group].mean() for group in set(groups))
            results.setdefault(name, []).append(
                [errors[groups // 2 != 1].mean(), worst, errors.mean()]
            )
        after, before = (
            np.square(problem.errors(head, problem.unusual)).mean()
            for head in (problem.train(ours[problem.groups]), problem.plain_head)
        )
        changes.append([after / before - 1, notes["expected_change"]])
    rows = []
    for column, name in enumerate((f"unusual {shortcut.trait}", "the worst group", "all things")):
        samples = {key: np.array(own)[:, column] for key, own in results.items()}
        rows += first_against_rest(f"skewed: {shortcut.target} error, {name}", samples, "%", False)
    realised, predicted = np.transpose(changes)
    return rows + compare(
        "skewed: change in the probe's loss", realised, {"as predicted": predicted}, "%", False
    )


def evaluate(study: Study) -> list[Row]:
    """An error is the absolute logarithm of the predicted over the true length."""
    sets = _sets(study)
    return _as_fitted(*sets) + _when_skewed(*sets, study.count(_RUNS))
