"""The benchmark of answers about real photographs, which every answerer sees as RGB alone."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver, Visuals, load_image
from spatio_perception.answering.answerer import Answerer, details_of
from spatio_perception.io.images import stretch
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.benchmarks import records
from spatio_sim.benchmarks.photo_lists import Photo, identity_of
from spatio_sim.benchmarks.photo_questions import (
    OBJECT_KINDS,
    Question,
    Sheet,
    is_close,
    object_sheets,
    point_sheets,
)
from spatio_sim.benchmarks.statistics import bootstrap_interval

# Beside the module on points and "auto" on objects, these may be asked too.
RESPONDENTS = ("base", "wrong-image", "rival")
PARTS = ("points", "objects")
_ROWS: dict[str, tuple[str, ...]] = {
    kind: (kind,) for kind in ("point-order", "point-distance", "point-range")
}
_ROWS |= {"objects": OBJECT_KINDS}
_LONGEST_ANSWER = 16
# For the backbone, which was taught no format.
_BE_BRIEF = {
    "point-order": " Answer with a single letter.",
    "point-distance": " Answer with a number of metres.",
    "point-range": " Answer with a number of metres.",
}
_BE_BRIEF |= dict.fromkeys(OBJECT_KINDS, " Answer with a single word or number.")
Asked = list[tuple[int, Sheet, Question]]  # each with its photograph's number


def check_choice(only: Sequence[str], has_rival: bool) -> tuple[list[str], list[str]]:
    """Return the parts and the other respondents that ``only`` selects.

    If it names none of either sort, all of that sort are returned.
    """
    for name in only:
        if name not in (*PARTS, *RESPONDENTS) or (name == "rival" and not has_rival):
            raise SpatioError(
                f"With --frames there is no {name!r}. Choose from "
                f"{', '.join((*PARTS, *RESPONDENTS))}; rival needs --rival."
            )
    parts, others = (
        [one for one in names if one in only] or names for names in (PARTS, RESPONDENTS)
    )
    return list(parts), [name for name in others if has_rival or name != "rival"]


def bench_photo_answers(
    perceiver: Perceiver,
    photos: Sequence[Photo],
    out: Path | None = None,
    only: Sequence[str] = (),
    rival: Perceiver | None = None,
    ranks: Ranks = ALONE,
) -> dict[str, Any]:
    """Run or resume the benchmark, and return a summary with a row for each baseline.

    Intervals resample whole photographs.
    """
    parts, others = check_choice(only, rival is not None)
    auto = perceiver.answerer()
    settings = {
        "job": "bench answers",
        "photos": identity_of(photos),
        "model": auto.identity,
    }
    folder, rows = out or records.default_folder("bench-photo-answers", settings), []
    with ranks.job_folder(folder, settings):
        for part in parts:
            make = point_sheets if part == "points" else object_sheets
            sheets = {row: own for row, photo in enumerate(photos) if (own := make(photo, row))}
            asked = [(a, b, c) for a, own in sheets.items() for b in own for c in b.questions]
            said = {}
            for name in ("ours", *(one for one in others if part == "points" or one == "base")):
                kind = "base" if name == "base" else "module" if part == "points" else "auto"
                answerer = (rival if rival and name == "rival" else perceiver).answerer(kind)
                file = (
                    f"rival-{answerer.identity.get('answer_module')}" if name == "rival" else name
                )
                run = partial(_ask, answerer, name, photos, sheets)
                stored = records.collect(
                    folder / f"{part}-{file}.jsonl",
                    list(sheets),
                    run,
                    f"Answers ({part}, {name})",
                    ranks,
                )
                said[name] = [answer for record in stored for answer in record["answers"]]
            rows += [row for name in _ROWS for row in _rows(name, asked, said)]
        if not rows:
            raise SpatioError("No photograph has phrases, or a depth image and a calibration.")
        return records.write_summary(folder, {"rows": rows}, settings, range(len(photos)))


def _ask(
    answerer: Answerer,
    name: str,
    photos: Sequence[Photo],
    sheets: dict[int, list[Sheet]],
    number: int,
) -> records.Record:
    image, answers = load_image(photos[number].image), []
    if name == "wrong-image":
        # Neighbours in a list are often alike, so the other is half a list away.
        other = photos[(number + (len(photos) + 1) // 2) % len(photos)]
        image = stretch(load_image(other.image), *image.shape[:2])
    for sheet in sheets[number]:
        texts = [one.text + _BE_BRIEF[one.kind] * (name == "base") for one in sheet.questions]
        said = answerer.answer(Visuals([image]).with_points(sheet.points), texts, _LONGEST_ANSWER)
        answers += [
            {**vars(question), "points": sheet.points, "answer": answer.text, **details_of(answer)}
            for question, answer in zip(sheet.questions, said, strict=True)
        ]
    return {"answers": answers}


def _rows(name: str, asked: Asked, said: dict[str, list[records.Record]]) -> list[records.Record]:
    chosen = [row for row, (_, _, question) in enumerate(asked) if question.kind in _ROWS[name]]
    if not chosen:
        return []
    own = [asked[row] for row in chosen]
    marks = {
        who: np.array([asked[row][2].mark(answers[row]["answer"]) for row in chosen], float)
        for who, answers in said.items()
    }
    marks["constant"] = _constant(own)
    if name != "objects":
        marks |= _pixel_rules(own)
    kinds = np.array([question.kind for _, _, question in own])
    photographs = np.unique([number for number, _, _ in own], return_inverse=True)[1]

    def interval(values: np.ndarray) -> list[float]:
        sums, counts = np.bincount(photographs, values), np.bincount(photographs)
        return bootstrap_interval(
            range(len(sums)),
            lambda drawn, axis: np.asarray(100 * sums[drawn].sum(axis) / counts[drawn].sum(axis)),
        )

    def by_kind(values: np.ndarray) -> dict[str, float]:
        return {
            kind: 100 * float(values[kinds == kind].mean()) for kind in _ROWS[name] if kind in kinds
        }

    ours = marks.pop("ours")
    return [
        {
            "name": name,
            "ours": 100 * float(ours.mean()),
            "interval": interval(ours),
            "count": len(ours),
            "baseline": 100 * float(theirs.mean()),
            "baseline_name": baseline,
            "baseline_interval": interval(theirs),
            "lead_interval": interval(ours - theirs),
            "unit": "%",
            "higher_is_better": True,
            "kinds": by_kind(ours),
            "baseline_kinds": by_kind(theirs),
        }
        for baseline, theirs in marks.items()
    ]


def _best_multiple(guesses: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """Return the marks of the guesses, times whichever factor scores best on these very truths."""
    factors = np.geomspace((truths / guesses).min(), (truths / guesses).max(), 500)
    marks = np.asarray(is_close(factors[:, None] * guesses, truths))
    return marks[marks.sum(1).argmax()]


def _constant(asked: Asked) -> np.ndarray:
    """Return the marks of the one answer to each kind of question that scores best."""
    marks = np.zeros(len(asked))
    for kind in {question.kind for _, _, question in asked}:
        rows = [row for row, (_, _, question) in enumerate(asked) if question.kind == kind]
        truths = [asked[row][2].truth for row in rows]
        if isinstance(truths[0], float):
            marks[rows] = _best_multiple(np.ones(len(rows)), np.array(truths))
        else:
            marks[rows] = [truth == Counter(truths).most_common(1)[0][0] for truth in truths]
    return marks


def _pixel_rules(asked: Asked) -> dict[str, np.ndarray]:
    """Return the marks of two baselines that use only the points' pixel positions.

    In the simple rule the lower point is nearer, range falls with the image row, and distance is
    proportional to the distance in pixels. The fitted rule is the best of a family that also allows
    for perspective.
    """
    a, b = (
        np.array([np.divide(sheet.points[one], sheet.side) for _, sheet, _ in asked])
        for one in "AB"
    )
    kind, truths = asked[0][2].kind, np.array([question.truth for _, _, question in asked])
    slopes, bends = np.linspace(0, 4, 17), np.linspace(0, 4, 9)

    def log_range(point: np.ndarray, slope: float, bend: float) -> np.ndarray:
        return bend * (point[:, 0] - 0.5) ** 2 - slope * point[:, 1]

    def marks(slope: float, bend: float) -> np.ndarray:
        if kind == "point-order":
            return (
                np.where(log_range(a, slope, bend) < log_range(b, slope, bend), "A", "B") == truths
            )
        if kind == "point-distance":
            apart = np.linalg.norm((a - b) * [1, 1 + bend / 2], axis=1)
            return _best_multiple(apart * np.exp(log_range((a + b) / 2, slope, 0)), truths)
        point = np.where([["point A" in question.text] for _, _, question in asked], a, b)
        return _best_multiple(np.exp(log_range(point, slope, bend)), truths)

    fitted = max(itertools.starmap(marks, itertools.product(slopes, bends)), key=np.sum)
    plainest = marks(0 if kind == "point-distance" else 1, 0)
    return {"pixel rule": plainest.astype(float), "fitted pixel rule": fitted.astype(float)}
