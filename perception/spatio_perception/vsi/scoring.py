"""The official score, to its last digit, with intervals from resampling whole scenes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from spatio_robot import SpatioError

from spatio_perception.vsi import parsing
from spatio_perception.vsi.questions import (
    DEBIASED_SIZE,
    DIRECTIONS,
    FULL_SIZE,
    NUMERIC,
    SOURCES,
    TYPES,
    Question,
)

# In float64 the 0.45 and the 0.2 fall just short, and the official scores depend on that.
_TOLERANCES = 1 - np.linspace(0.5, 0.95, 10)
_TASK_OF = {kind: "object_rel_direction" if kind in DIRECTIONS else kind for kind in TYPES}
TASKS = tuple(dict.fromkeys(_TASK_OF.values()))
_CONSTANTS = dict(zip(NUMERIC, (2.0, 1.5, 100.0, 20.0), strict=True))
_RESAMPLES = 2000


def mark(row: Question, answer: str | float | None) -> float:
    """Score an answer from 0 to 1: accuracy for a choice, mean relative accuracy for a number."""
    if not isinstance(answer, float):
        return float(answer is not None and answer.lower() == row.ground_truth.lower())
    return relative_accuracy(answer, float(row.ground_truth))


def relative_accuracy(answer: float, truth: float) -> float:
    """The share of the tolerances, from 50 % down to 5 %, that the answer is within."""
    return float((abs(answer - truth) / truth <= _TOLERANCES).mean())


def _marks(rows: Sequence[Question], parser: parsing.Parser) -> np.ndarray:
    return np.array([mark(row, parser(row)) for row in rows])


def _mean_of_present(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1) / np.isfinite(values).sum(axis=-1)


def aggregate(rows: Sequence[Question], marks: np.ndarray) -> dict[str, Any]:
    """Return the overall and per-task scores from 0 to 100, with 95 % intervals.

    Question types are averaged into tasks, and tasks into the overall score, without weights.
    """
    scenes = {scene: index for index, scene in enumerate(sorted({row.scene for row in rows}))}
    cells = [scenes[row.scene] for row in rows], [TYPES.index(row.question_type) for row in rows]
    sums, counts = np.zeros((2, len(scenes), len(TYPES)))
    np.add.at(sums, cells, marks)
    np.add.at(counts, cells, 1)
    # A scene's questions share its video, so they are drawn together. Row 0 is the set itself.
    even = np.full(len(scenes), 1 / len(scenes))
    draws = np.random.default_rng(0).multinomial(len(scenes), even, _RESAMPLES + 1)
    draws[0] = 1
    with np.errstate(invalid="ignore"):
        by_type = 100 * (draws @ sums) / (draws @ counts)
    owners = np.array(list(_TASK_OF.values()))
    by_task = {task: _mean_of_present(by_type[:, owners == task]) for task in TASKS}
    by_task = {task: values for task, values in by_task.items() if np.isfinite(values[0])}
    overall = _mean_of_present(np.column_stack(list(by_task.values())))

    def interval(values: np.ndarray) -> list[float] | None:
        return np.nanpercentile(values[1:], [2.5, 97.5]).tolist() if len(scenes) > 1 else None

    return {
        "overall": float(overall[0]),
        "interval": interval(overall),
        "tasks": {task: float(values[0]) for task, values in by_task.items()},
        "task_intervals": {task: interval(values) for task, values in by_task.items()},
    }


def is_vsi_bench(rows: Sequence[Question]) -> bool:
    return any(row.dataset.strip().lower() in SOURCES for row in rows)


def _constant_marks(rows: Sequence[Question]) -> np.ndarray:
    """Return each row's mark under the baseline that gives one constant answer per type.

    VSI-Bench has customary constants. Any other set gets its own best answer for each type.
    """
    constants: dict[str, str | float] = {kind: _CONSTANTS.get(kind, "A") for kind in TYPES}
    for kind in () if is_vsi_bench(rows) else {row.question_type for row in rows}:
        alike = [row for row in rows if row.question_type == kind]
        truths: list[Any] = sorted(
            {float(row.ground_truth) if row.numeric else row.ground_truth for row in alike}
        )
        constants[kind] = max(
            truths[:: 1 + len(truths) // 50],
            key=lambda answer: sum(mark(row, answer) for row in alike),
        )
    return np.array([mark(row, constants[row.question_type]) for row in rows])


def _reconciled(rows: Sequence[Question], whole: Sequence[Question] | None) -> list[Question]:
    """Check the rows against the whole set, and copy in its size and ``pruned`` column."""
    if whole is None:
        return list(rows)
    known = {row.id: row for row in whole}
    for row in rows:
        if row.id not in known or not _same_question(row, known[row.id]):
            raise SpatioError(f"The prediction with id {row.id!r} is not for a question of --data.")
    return [
        row.model_copy(
            update={
                "pruned": known[row.id].pruned if row.pruned is None else row.pruned,
                "set_size": len(whole),
            }
        )
        for row in rows
    ]


def _same_question(one: Question, other: Question) -> bool:
    truth = float(other.ground_truth) if other.numeric else other.ground_truth
    same_place = (one.question_type, one.dataset) == (other.question_type, other.dataset)
    return same_place and mark(one, truth) == 1


def _coverage(rows: Sequence[Question]) -> dict[str, Any]:
    official = is_vsi_bench(rows)
    size = max(FULL_SIZE * official, *(row.set_size or 0 for row in rows))
    notes = (
        [] if official else ["These questions are not VSI-Bench's, so this is no VSI-Bench score."]
    )
    if len(rows) < size:
        notes.append(f"Partial: {len(rows)} of {size} questions. It compares with no whole run.")
    elif not size:
        notes.append("Whether any questions are missing is not known. Give --data to check.")
    if any(getattr(row, "protocol", None) for row in rows):
        notes.append(
            "Multiple choice was not asked in the official way, so no published score compares."
        )
    if official and len(rows) == DEBIASED_SIZE:
        notes.append("That is the size of the debiased set.")
    return {
        "benchmark": "VSI-Bench" if official else "+".join(sorted({row.dataset for row in rows})),
        "questions": len(rows),
        "partial": len(rows) < size,
        "notes": notes,
    }


def score(
    rows: Sequence[Question],
    parser: str = parsing.DEFAULT_PARSER,
    whole: Sequence[Question] | None = None,
) -> dict[str, Any]:
    """Return the predictions' scores, intervals and baselines.

    ``whole`` is the question set that they are for, if it is available.
    """
    parse, rows = parsing.find_parser(parser), _reconciled(rows, whole)
    marks, constant = _marks(rows, parse), _constant_marks(rows)
    result = aggregate(rows, marks) | _coverage(rows)
    baseline, lenient = aggregate(rows, constant), aggregate(rows, _marks(rows, parsing.lenient))
    result |= {
        "parser": parser,
        "constant_baseline": baseline["overall"],
        "constant_baseline_tasks": baseline["tasks"],
        "unparsed": sum(parsing.is_unparsed(row, parse(row)) for row in rows),
        "lenient_unofficial": lenient["overall"],
        "lenient_interval": lenient["interval"],
        **dict.fromkeys(("debiased", "debiased_interval", "debiased_constant_baseline")),
    }
    kept = [index for index, row in enumerate(rows) if row.pruned is False]
    if not kept or any(row.pruned is None for row in rows):
        result["notes"].append(
            "No debiased score: that needs rows whose pruned column is false, or --data that says which are."
        )
        return result
    debiased = aggregate([rows[index] for index in kept], marks[kept])
    return result | {
        "debiased": debiased["overall"],
        "debiased_interval": debiased["interval"],
        "debiased_constant_baseline": aggregate([rows[index] for index in kept], constant[kept])[
            "overall"
        ],
    }


def compare(
    first: Sequence[Question], second: Sequence[Question], parser: str = parsing.DEFAULT_PARSER
) -> dict[str, Any]:
    """Return the second run's scores minus the first's, on the questions that both answered."""
    parse, others = parsing.find_parser(parser), {row.id: row for row in second}
    rows = [row for row in first if row.id in others]
    if not rows:
        raise SpatioError("The two runs have no question in common.")
    for row in rows:
        if not _same_question(row, others[row.id]):
            raise SpatioError(f"The id {row.id!r} is a different question in the two runs.")
    before, after = _marks(rows, parse), _marks([others[row.id] for row in rows], parse)
    result = aggregate(rows, after - before) | _coverage(rows)
    if left_out := len(first) + len(second) - 2 * len(rows):
        result["notes"].append(f"{left_out} questions are in one run alone, and are left out.")
    one, other = aggregate(rows, before), aggregate(rows, after)
    return {
        "difference": result.pop("overall"),
        "first": one["overall"],
        "first_interval": one["interval"],
        "second": other["overall"],
        "second_interval": other["interval"],
        "constant_baseline": aggregate(rows, _constant_marks(rows))["overall"],
        **result,
    }
