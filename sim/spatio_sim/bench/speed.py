"""Speeds, each measured beside its baseline in one run."""

from __future__ import annotations

import os
import platform
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from spatio_perception.answering.answerer import Answerer, load_answerer
from spatio_perception.video import Video
from spatio_perception.vsi.dataset import QuestionSet
from spatio_perception.vsi.questions import MAX_NEW_TOKENS
from spatio_robot import SpatioError
from spatio_robot.progress import track
from spatio_robot.storage import library_versions

from spatio_sim.tabletop.generate import generate_tabletop

_FRAMES = 8


def _vsi(model: Answerer) -> dict[str, Any]:
    """One video's questions on one prefill, against each asked afresh of the same model."""
    with tempfile.TemporaryDirectory() as folder:
        generate_tabletop(Path(folder), 1, seed=0)
        data = QuestionSet(Path(folder))
        video = Video(data.video(data.questions[0].scene))
        visuals = video.read(video.sample("uniform", _FRAMES))
    prompts = [row.to_prompt() for row in data.questions]

    def timed(questions: Sequence[str]) -> tuple[list[str], float]:
        started = time.perf_counter()
        answers = model.answer(visuals, questions, MAX_NEW_TOKENS)
        return [answer.text for answer in answers], time.perf_counter() - started

    timed(prompts[:1])  # the first pass pays for warming up, and is counted for neither
    afresh = []
    for index in track(range(len(prompts)), "Questions asked afresh"):
        if index == len(prompts) // 2:
            together, ours = timed(prompts)
        afresh.append(timed(prompts[index : index + 1]))
    baseline = sum(seconds for _, seconds in afresh)
    return {
        "name": "vsi",
        "ours": ours,
        "baseline": baseline,
        "unit": "s",
        "higher_is_better": False,
        "baseline_name": "each question afresh",
        "speedup": baseline / ours,
        "questions": len(prompts),
        "frames": _FRAMES,
        "identical_answers": together == [texts[0] for texts, _ in afresh],
    }


_ROWS: dict[str, Callable[[Answerer], dict[str, Any]]] = {"vsi": _vsi}


def bench_speed(only: Sequence[str], model: str | None, device: str, dtype: str) -> dict[str, Any]:
    for name in only:
        if name not in _ROWS:
            raise SpatioError(f"Unknown row {name!r}. Choose from {', '.join(_ROWS)}.")
    answerer = load_answerer(model, device, dtype)
    return {
        "rows": [_ROWS[name](answerer) for name in only or _ROWS],
        "settings": answerer.identity,
        "machine": f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        "versions": library_versions(),
    }
