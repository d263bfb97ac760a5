"""Speeds, each measured beside its baseline in one run."""

from __future__ import annotations

import os
import platform
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver
from spatio_perception.answering.answerer import Answerer
from spatio_perception.io.video import Video
from spatio_perception.loading import load_answerer
from spatio_perception.model.shipped import FOR_VIDEOS
from spatio_perception.vsi.dataset import QuestionSet
from spatio_perception.vsi.questions import MAX_NEW_TOKENS
from spatio_robot import CONTROL_PERIOD, SpatioError
from spatio_robot.utils.progress import track
from spatio_robot.utils.storage import library_versions

from spatio_sim.benchmarks.episodes import run_episodes
from spatio_sim.benchmarks.eval_policies import load_eval_policy
from spatio_sim.benchmarks.records import BATCH, Record, success_of
from spatio_sim.benchmarks.timing import interleaved, speed_row
from spatio_sim.datasets.tabletop.generate import generate_tabletop
from spatio_sim.tasks.tasks import sample_episode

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
        **speed_row("vsi", [ours], [baseline], "s", "each question afresh"),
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
    return {
        **speed_row(
            "head", [float(np.median(times))], [1000 * CONTROL_PERIOD], "ms", "the control period"
        ),
        "slowest_in_a_hundred": float(np.quantile(times, 0.99)),
    }


def _episodes(perceiver: Perceiver, count: int) -> dict[str, Any]:
    """``moving`` in batches and on the stream, against the same seeds one by one on full passes."""
    ways = {
        name: (load_eval_policy("skills", lambda _: perceiver, "", stream=stream), batch)
        for name, stream, batch in (("stream", True, BATCH), ("full passes", False, 1))
    }
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    played: dict[str, list[Record]] = {name: [] for name in ways}
    for start in track(range(0, count, BATCH), "Batches of episodes"):
        seeds = range(count)[start : start + BATCH]
        for name, (evaluated, batch) in ways.items():
            started = time.perf_counter()
            for first in range(0, len(seeds), batch):
                episodes = {
                    seed: sample_episode("moving", np.random.default_rng(seed))
                    for seed in seeds[first : first + batch]
                }
                played[name] += run_episodes(episodes, evaluated)
            seconds[name].append((time.perf_counter() - started) / len(seeds))
    return {
        **speed_row(
            "episodes",
            seconds["stream"],
            seconds["full passes"],
            "s",
            "one at a time, on full passes",
        ),
        "episodes_per_minute": {name: 60 / np.mean(own) for name, own in seconds.items()},
        "success": {name: success_of(rows) for name, rows in played.items()},
        "arm_seconds": {
            name: np.mean([row["seconds"] for row in rows]) for name, rows in played.items()
        },
    }


ROWS = ("vsi", "head", "frame", "stream", "episodes", "first-look", "cold-start", "scaling")
_ON_REQUEST = ("cold-start", "scaling")


def bench_speed(
    only: Sequence[str], model: str | None, device: str, dtype: str, episodes: int = 8
) -> dict[str, Any]:
    for name in only:
        if name not in ROWS:
            raise SpatioError(f"Unknown row {name!r}. Choose from {', '.join(ROWS)}.")
    import torch
    from spatio_perception import checkpoint
    from spatio_perception.model.compilation import compile_on_gpu

    from spatio_sim.benchmarks.first_look import cold_start_row, first_look_row
    from spatio_sim.benchmarks.perceiving_speed import Stopwatch, frame_row, stream_row
    from spatio_sim.benchmarks.scaling import scaling_rows

    settings: dict[str, Any] = {}

    @cache
    def perceiver() -> Perceiver:
        loaded = Perceiver.load(model, device, dtype)
        compile_on_gpu(loaded.model)
        settings.update(perceiver=loaded.identity, device=str(loaded.device))
        return loaded

    def vsi() -> dict[str, Any]:
        answerer = load_answerer(model or FOR_VIDEOS, device, dtype)
        settings.update(answerer.identity)
        return _vsi(answerer)

    stopwatch = cache(lambda: Stopwatch(perceiver()))
    options = [f"--device={device}", f"--dtype={dtype}", *([f"--model={model}"] if model else [])]
    measure: dict[str, Callable[[], dict[str, Any]]] = {
        "first-look": lambda: first_look_row(perceiver()),
        "cold-start": lambda: cold_start_row(options),
        "frame": lambda: frame_row(perceiver(), stopwatch()),
        "stream": lambda: stream_row(perceiver(), stopwatch()),
        "episodes": lambda: _episodes(perceiver(), episodes),
        "head": _head,
        "vsi": vsi,
    }
    # Any other kind of model can answer questions, and gives no Scene.
    has_scenes = only or ("://" not in str(model) and checkpoint.find(model))
    every = [name for name in ROWS if name not in _ON_REQUEST] if has_scenes else ROWS[:2]
    rows = []
    for name in only or every:
        rows += scaling_rows(perceiver()) if name == "scaling" else [measure[name]()]
    return {
        "rows": rows,
        "settings": settings,
        "machine": f"{platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        "threads": torch.get_num_threads(),
        "versions": library_versions(),
    }
