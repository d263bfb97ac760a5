"""The one runner behind our tasks, Meta-World and LIBERO.

A benchmark says what its tasks are and plays their episodes. The runner stores the records,
resumes, shares episodes among processes, and writes the summary and the report.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.benchmarks import records
from spatio_sim.benchmarks.records import Record
from spatio_sim.benchmarks.report import write_report

ClipOf = Callable[[int], Path | None]  # where to film a seed's episode if it fails, if anywhere


class Benchmark(ABC):
    """Tasks, and a policy that plays them. An episode depends on its task and its seed alone."""

    name: str  # begins the default folder's name
    title: str  # heads the report
    tasks: Sequence[str]  # each is part of a file's name
    settings: Mapping[str, Any]  # a folder resumes only if these are the same
    notes: Sequence[str] = ()  # sentences that belong beside its figures
    batch: int | None = None  # the most seeds that ``play`` is given at once

    @abstractmethod
    def play(self, task: str, seeds: Sequence[int], clip_of: ClipOf) -> Iterator[Record]:
        """Yield a record for each seed, in order, with ``success`` and a failure's ``cause``.

        The report also shows ``instruction``, ``reason`` and ``seconds``, where a record has them.
        """

    def summarize(self, rows: Mapping[str, Sequence[Record]], ranks: Ranks) -> Record:
        """Return the summary's further keys, given each task's records."""
        return {}

    def records_file(self, task: str) -> str:
        return f"{task}.jsonl"

    def clip_file(self, task: str, seed: int) -> str:
        return f"{task}-{seed}.mp4"


def run_benchmark(
    benchmark: Benchmark,
    seeds: range,
    out: Path | None = None,
    clips: int = 0,
    ranks: Ranks = ALONE,
) -> Record:
    """Run or resume every task on these seeds, and return the summary.

    The first ``clips`` failures are filmed.
    """
    folder = out or records.default_folder(benchmark.name, benchmark.settings)
    played: list[int] = []

    def clip_path(task: str, seed: int) -> Path:
        return folder / "clips" / benchmark.clip_file(task, seed)

    def play(task: str, some: Sequence[int]) -> Iterator[Record]:
        def clip_of(seed: int) -> Path | None:
            is_wanted = len(list(folder.glob("clips/[!.]*.mp4"))) < clips
            return clip_path(task, seed) if is_wanted else None

        played.extend(some)
        return benchmark.play(task, some, clip_of)

    with ranks.job_folder(folder, benchmark.settings):
        files = {task: folder / benchmark.records_file(task) for task in benchmark.tasks}
        batch, started = benchmark.batch or len(seeds), time.monotonic()
        rows = records.collect_tasks(files, seeds, play, batch, benchmark.title, ranks)
        rate = 60 * len(ranks.gather(played)) / (time.monotonic() - started)
        episodes = [{**row, "task": task} for task, own in rows.items() for row in own]
        results = {
            **score(episodes),
            "tasks": {task: score(own) for task, own in rows.items()},
            **benchmark.summarize(rows, ranks),
            "notes": list(benchmark.notes),
            "episodes_per_minute": rate or None,
            "report": str(folder / "report.html"),
        }
        summary = records.write_summary(folder, results, benchmark.settings, seeds)
        for row in episodes:
            clip = clip_path(row["task"], row["seed"])
            row["clip"] = clip.relative_to(folder).as_posix() if clip.exists() else None
        write_report(folder / "report.html", benchmark.title, summary, episodes)
    return summary


def score(rows: Sequence[Record]) -> Record:
    """Return the success rate, its interval, and the failures counted by cause, commonest first."""
    # Meta-World's older records name no cause, and its only one is time.
    causes = Counter(row.get("cause", "timeout") for row in rows if not row["success"])
    return {**records.success_of(rows), "failures": dict(causes.most_common())}


def is_false_success(row: Record) -> bool:
    """Return whether the policy said that it was done, and the benchmark's own check disagreed."""
    return row["outcome"] == "done" and not row["success"]


def cause_of(outcome: str) -> str:
    """Return the cause of a failure of which only the policy's own outcome is known."""
    return "unnoticed_miss" if outcome in ("done", "unverified") else outcome
