"""The task benchmark. An episode depends on its seed alone."""

from __future__ import annotations

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perception
from spatio_robot import SO101
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.benchmarks import records
from spatio_sim.benchmarks.eval_policies import Entry, EvalPolicy, Trial
from spatio_sim.benchmarks.report import write_report
from spatio_sim.benchmarks.statistics import wilson_interval
from spatio_sim.rendering.video import write_video
from spatio_sim.rollout import Rollout, follow_policy
from spatio_sim.tasks.chore_judge import ChoresTask
from spatio_sim.tasks.judges import ObstacleTask, SortTask, Task
from spatio_sim.tasks.phrasings import check_phrasing
from spatio_sim.tasks.tasks import Episode, check_task, sample_episode
from spatio_sim.world.objects.library import Library
from spatio_sim.world.world import World


def check_settings(task: str, phrasing: str, table: str, library: Library | None = None) -> None:
    check_task(task, table, library)
    check_phrasing(phrasing)


def bench_episodes(
    task: str,
    evaluated: EvalPolicy,
    seeds: range,
    out: Path | None = None,
    phrasing: str = "held-out",
    clips: int = 5,
    table: str = "random",
    ranks: Ranks = ALONE,
    batch: int = records.BATCH,
    library: Library | None = None,
) -> dict[str, Any]:
    """Run or resume. The first ``clips`` failures are filmed."""
    check_settings(task, phrasing, table, library)
    arm = evaluated.arm
    settings = {
        "job": "bench sim",
        "task": task,
        "policy": evaluated.name,
        "phrasing": phrasing,
        "table": table,
        "model": evaluated.model,
        **({"modules": evaluated.modules} if evaluated.modules else {}),
        **({"stream": True} if evaluated.stream else {}),
        **({"arm": f"{arm.name}-{_digest(arm, arm.mjcf)}"} if arm != SO101 else {}),
        **({"sensor": evaluated.sensor} if evaluated.sensor != "rgb" else {}),
        **({"library": _identity(library)} if library else {}),
    }
    folder = out or records.default_folder(f"bench-{task}-{evaluated.name}", settings)

    def clip_of(seed: int) -> Path | None:
        film = len(list(folder.glob("clips/[0-9]*.mp4"))) < clips
        return folder / "clips" / f"{seed}.mp4" if film else None

    ran: list[int] = []
    planning: list[float] = []

    def run(some: Sequence[int]) -> Iterator[records.Record]:
        ran.extend(some)
        size = evaluated.image_size
        episodes = {
            seed: sample_episode(
                task, np.random.default_rng(seed), phrasing, size, table, arm, library
            )
            for seed in some
        }
        return run_episodes(episodes, evaluated, clip_of, planning)

    with ranks.job_folder(folder, settings):
        label, started = f"{task} ({evaluated.name})", time.monotonic()
        rows = records.collect_batches(folder / "episodes.jsonl", seeds, run, batch, label, ranks)
        rate = 60 * len(ranks.gather(ran)) / (time.monotonic() - started)
        times = ranks.gather(planning)
        results = {
            **records.success_of(rows),
            "failures": dict(
                Counter(row["cause"] for row in rows if not row["success"]).most_common()
            ),
            "attempted": sum(row.get("attempted", True) for row in rows),
            **_rates(rows),
            "mean_seconds": float(np.mean([row["seconds"] for row in rows])),
            "episodes_per_minute": rate or None,
            "median_planning_seconds": float(np.median(times)) if times else None,
            "report": str(folder / "report.html"),
        }
        summary = records.write_summary(folder, results, settings, seeds)
        write_report(folder, summary, rows)
    return summary


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:8]


def _identity(library: Library) -> str:
    entries = [(entry.name, entry.noun, entry.scale) for entry in library.entries]
    return f"{library.folder.resolve().name}-{library.split or 'all'}-{_digest(entries)}"


def _rates(rows: Sequence[records.Record]) -> dict[str, Any]:
    """Return the shares of episodes that went wrong in each way. Older records lack some of them."""
    flags = {
        "disturbed": [row["disturbed"] for row in rows if "disturbed" in row],
        "safety_stop": [row["outcome"] in ("stopped", "unsafe") for row in rows],
        "false_success": [row["outcome"] == "done" and not row["success"] for row in rows],
    }
    rates: dict[str, Any] = {}
    for name, each in flags.items():
        rates[f"{name}_rate"] = sum(each) / len(each) if each else None
        rates[f"{name}_interval"] = wilson_interval(sum(each), len(each)) if each else None
    return rates


def run_episodes(
    episodes: Mapping[int, Episode],
    evaluated: EvalPolicy,
    clip_of: Callable[[int], Path | None] = lambda _: None,
    planning: list[float] | None = None,
) -> Iterator[records.Record]:
    """One batch, by seed. ``clip_of`` says where to film a seed if it fails.

    The seconds that each plan took go into ``planning``. They vary, so no record holds them.
    """
    with ExitStack() as worlds:
        trials = [
            Trial(episode, seed, worlds.enter_context(closing(World(episode.layout))))
            for seed, episode in episodes.items()
        ]
        for trial, entry in zip(trials, evaluated.enter(trials), strict=True):
            record = _play(trial, entry, clip_of(trial.seed))
            entry.looks.clear()
            if planning is not None:
                planning += getattr(entry.policy, "planning_seconds", [])
            yield record


def _play(trial: Trial, entry: Entry, clip: Path | None) -> records.Record:
    (episode, _, world), (policy, looks) = trial, entry
    assert episode.task is not None
    rollout = follow_policy(world, policy)
    success, outcome = episode.task.achieved(world), rollout.outcome
    record = {
        "instruction": episode.instruction,
        "objects": [item.name for item in episode.layout.items],
        "success": success,
        "cause": None if success else _cause(episode.task, rollout, world),
        "attempted": bool(getattr(policy, "grasps_tried", 1)),
        "confidence": _confidence(looks),
        "outcome": outcome.code,
        "reason": outcome.reason,
        "disturbed": bool(rollout.displaced - episode.task.named),
        "seconds": round(world.time, 2),
        "penetration_mm": round(rollout.penetration * 1000, 2),
    }
    if clip and not success:
        text = episode.instruction
        write_video(clip, world, rollout.snapshots, looks, text, False, outcome.reason, 0.6)
    return record


def _confidence(looks: Sequence[Perception]) -> float | None:
    """The model's own, in the least sure of the things named, at the first look that found them all."""
    for scene in (look.scene for look in looks):
        if scene.matches and all(scene.matches.values()):
            return round(min(things[0].confidence for things in scene.matches.values()), 5)
    return None


def _cause(task: Task, rollout: Rollout, world: World) -> str:
    """The earliest thing that went wrong."""
    understood = None if isinstance(task, SortTask | ChoresTask) else rollout.understood
    if isinstance(task, ObstacleTask) and world.has_hit_clutter:
        return "hit_obstacle"
    if understood and understood.object != task.object:
        return "wrong_object"
    if understood and (understood.action, understood.destination) != (
        task.action,
        task.destination,
    ):
        return "wrong_destination"
    return (
        "unnoticed_miss" if rollout.outcome.code in ("done", "unverified") else rollout.outcome.code
    )
