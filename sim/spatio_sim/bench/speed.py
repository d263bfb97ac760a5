"""Speeds, each measured beside its baseline in one run."""

from __future__ import annotations

import os
import platform
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception.answering.answerer import Answerer, load_answerer
from spatio_perception.video import Video
from spatio_perception.vsi.dataset import QuestionSet
from spatio_perception.vsi.questions import MAX_NEW_TOKENS
from spatio_robot import CONTROL_PERIOD, SpatioError
from spatio_robot.progress import track
from spatio_robot.storage import library_versions

from spatio_sim.bench.timing import interleaved
from spatio_sim.tabletop.generate import generate_tabletop

_FRAMES, _HEAD_STEPS = 8, 1000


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


def _head() -> dict[str, Any]:
    """One step of the shipped action head, against the control period that it must fit in."""
    import torch
    from spatio_policies.learned.checkpoint import SHIPPED, load_head

    head = load_head(SHIPPED)
    with torch.inference_mode():
        times = interleaved({"step": partial(head, *head.blank_inputs())}, _HEAD_STEPS)["step"]
    ours = float(np.median(times))
    return {
        "name": "head",
        "ours": ours,
        "baseline": 1000 * CONTROL_PERIOD,
        "unit": "ms",
        "higher_is_better": False,
        "baseline_name": "the control period",
        "speedup": 1000 * CONTROL_PERIOD / ours,
        "slowest_in_a_hundred": float(np.quantile(times, 0.99)),
    }


_ROWS = ("vsi", "head")


def bench_speed(only: Sequence[str], model: str | None, device: str, dtype: str) -> dict[str, Any]:
    for name in only:
        if name not in _ROWS:
            raise SpatioError(f"Unknown row {name!r}. Choose from {', '.join(_ROWS)}.")
    names = only or _ROWS
    answerer = load_answerer(model, device, dtype) if "vsi" in names else None
    return {
        "rows": [_vsi(answerer) if answerer and name == "vsi" else _head() for name in names],
        "settings": answerer.identity if answerer else {},
        "machine": f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        "versions": library_versions(),
    }
