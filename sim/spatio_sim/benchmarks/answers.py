"""The spatial-question benchmark: every answerer gets the same questions about unseen scenes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver
from spatio_perception.io.visuals import Visuals
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.benchmarks import records
from spatio_sim.benchmarks.marking import mark_answer
from spatio_sim.benchmarks.statistics import bootstrap_interval
from spatio_sim.datasets.questions import (
    KINDS,
    TOPICS,
    Question,
    sample_question_layout,
    sample_questions,
)
from spatio_sim.tasks.phrasings import check_phrasing
from spatio_sim.world.world import World

# "wrong-image" is the module, shown another scene. "rival" is another checkpoint's module.
ROWS = ("constant", "base", "rival", "module", "wrong-image", "scene", "scene-uncalibrated")
_OF_EACH_KIND = 2
_CONSTANT_SCENES = 100
_LONGEST_ANSWER = 20
_BE_BRIEF = " Answer with a single word or number."  # for the one that was taught no format


def check_rows(only: Sequence[str], has_rival: bool) -> list[str]:
    for name in only:
        if name not in ROWS or (name == "rival" and not has_rival):
            raise SpatioError(
                f"There is no row {name!r}. Choose from {', '.join(ROWS)}; rival needs --rival."
            )
    return [
        name
        for name in ROWS
        if name in ("constant", *(only or ROWS)) and (has_rival or name != "rival")
    ]


def bench_answers(
    perceiver: Perceiver,
    seeds: range,
    out: Path | None = None,
    phrasing: str = "held-out",
    only: Sequence[str] = (),
    rival: Perceiver | None = None,
    ranks: Ranks = ALONE,
) -> dict[str, Any]:
    """Run or resume the benchmark, and return its summary.

    A score, from 0 to 100, is the mean over the five kinds of question.
    """
    check_phrasing(phrasing)
    names = check_rows(only, rival is not None)
    settings = {"job": "bench answers", "phrasing": phrasing, "model": perceiver.identity}
    folder = out or records.default_folder("bench-answers", settings)
    with ranks.job_folder(folder, settings):
        scenes = {}
        for name in names:
            owner = rival if rival and name == "rival" else perceiver
            file = f"rival-{owner.fingerprint}" if name == "rival" else name
            run = partial(_ask, _respondent(name, owner), phrasing)
            scenes[name] = records.collect(
                folder / f"{file}.jsonl", seeds, run, f"Answers ({name})", ranks
            )
        rows = [_row(name, scenes) for name in names]
        results = {"rows": rows, "scenes": len(seeds), "rival": rival and rival.identity}
        return records.write_summary(folder, results, settings, seeds)


Respondent = Callable[[int, World, Sequence[Question]], list[str]]


def _world(rng: np.random.Generator) -> World:
    return World(sample_question_layout(rng))


def _respondent(name: str, perceiver: Perceiver) -> Respondent:
    if name == "constant":
        constants = _best_constants()
        return lambda _, __, questions: [constants[question.topic] for question in questions]
    kind = "scene" if name.startswith("scene") else "base" if name == "base" else "module"

    def respond(seed: int, world: World, questions: Sequence[Question]) -> list[str]:
        with closing(
            _world(np.random.default_rng([seed, 1])) if name == "wrong-image" else world
        ) as shown:
            image = shown.photograph()
        answerer = perceiver.answerer(kind, world.layout.camera if name == "scene" else None)
        texts = [question.text + _BE_BRIEF * (name == "base") for question in questions]
        return [answer.text for answer in answerer.answer(Visuals([image]), texts, _LONGEST_ANSWER)]

    return respond


def _best_constants() -> dict[str, str]:
    """Return each topic's best constant answer, chosen on scenes outside the benchmark."""
    asked: list[Question] = []
    for index in range(_CONSTANT_SCENES):
        rng = np.random.default_rng([index, 2])
        asked += sample_questions(_world(rng), rng, "training", _OF_EACH_KIND)
    constants = {}
    for topic in TOPICS:
        own = [question for question in asked if question.topic == topic]
        totals = {
            text: sum(mark_answer(text, question.truth) or 0 for question in own)
            for text in {question.answer for question in own}
        }
        constants[topic] = max(sorted(totals), key=totals.__getitem__)
    return constants


def _ask(respond: Respondent, phrasing: str, seed: int) -> records.Record:
    rng = np.random.default_rng(seed)
    world = _world(rng)
    questions = sample_questions(world, rng, phrasing, _OF_EACH_KIND)
    answers = respond(seed, world, questions) if questions else []
    return {
        "questions": [
            {**vars(question), "answer": answer, "mark": mark_answer(answer, question.truth)}
            for question, answer in zip(questions, answers, strict=True)
        ]
    }


def _row(name: str, scenes: dict[str, list[records.Record]]) -> dict[str, Any]:
    """Return one answerer's row of scores and intervals.

    A scene's questions are resampled together, and the same scenes are drawn for every answerer.
    """

    def by_kind(row: str, drawn: np.ndarray) -> np.ndarray:
        marks = [
            [
                [asked["mark"] or 0 for asked in scene["questions"] if asked["topic"] in topics]
                for topics in KINDS.values()
            ]
            for scene in scenes[row]
        ]
        sums, counts = (
            np.array([[total(kind) for kind in scene] for scene in marks])[drawn].sum(-2)
            for total in (sum, len)
        )
        return 100 * sums / counts.clip(min=1)

    def lead_over(other: str | None, drawn: np.ndarray, axis: int = 1) -> np.ndarray:
        return by_kind(name, drawn).mean(-1) - (by_kind(other, drawn).mean(-1) if other else 0)

    everything = np.arange(len(scenes[name]))
    asked = [question for scene in scenes[name] for question in scene["questions"]]
    return {
        "name": name,
        "ours": float(lead_over(None, everything)),
        "baseline": float(by_kind("constant", everything).mean()),
        "unit": "%",
        "higher_is_better": True,
        "interval": bootstrap_interval(everything.tolist(), partial(lead_over, None)),
        "kinds": dict(zip(KINDS, by_kind(name, everything).tolist(), strict=True)),
        "lead_intervals": {
            other: bootstrap_interval(everything.tolist(), partial(lead_over, other))
            for other in ("constant", "base")
            if other in scenes and other != name
        },
        "count": len(asked),
        "unparsed": sum(question["mark"] is None for question in asked),
    }
