"""The benchmark of our own tasks. An episode depends on its seed alone."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perception
from spatio_robot import SO101
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.benchmarks import records
from spatio_sim.benchmarks.eval_policies import Entry, EvalPolicy, Trial
from spatio_sim.benchmarks.runner import (
    Benchmark,
    ClipOf,
    cause_of,
    is_false_success,
    run_benchmark,
)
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
    benchmark = TableBenchmark(task, evaluated, phrasing, table, batch, library)
    return run_benchmark(benchmark, seeds, out, clips, ranks)


class TableBenchmark(Benchmark):
    """One of our tasks. A seed gives the same table and sentence, whatever the policy and cameras."""

    def __init__(
        self,
        task: str,
        evaluated: EvalPolicy,
        phrasing: str,
        table: str,
        batch: int,
        library: Library | None,
    ) -> None:
        check_settings(task, phrasing, table, library)
        arm, cameras = evaluated.arm, evaluated.cameras
        self.name, self.tasks, self.batch = f"bench-{task}-{evaluated.name}", [task], batch
        self.title = f"{task}, with the {evaluated.name} policy"
        self.notes = [f"Cameras: {cameras}."] if evaluated.model else []
        # Defaults are left out, so that folders from before a setting existed still resume.
        self.settings = {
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
            **({"cameras": cameras} if cameras != "fixed" else {}),
            **({"library": library.identity} if library else {}),
        }
        self._evaluated, self._planning = evaluated, list[float]()
        self._sample = lambda seed: sample_episode(
            task, np.random.default_rng(seed), phrasing, evaluated.image_size, table, arm, library
        )

    def play(self, task: str, seeds: Sequence[int], clip_of: ClipOf) -> Iterator[records.Record]:
        episodes = {seed: self._sample(seed) for seed in seeds}
        for record in run_episodes(episodes, self._evaluated, clip_of, self._planning):
            yield {**record, "cameras": self._evaluated.cameras}

    def summarize(
        self, rows: Mapping[str, Sequence[records.Record]], ranks: Ranks
    ) -> records.Record:
        (own,), times = rows.values(), ranks.gather(self._planning)
        # Older records lack some keys.
        return {
            "cameras": self._evaluated.cameras,
            "attempted": sum(row.get("attempted", True) for row in own),
            **records.rate_of("disturbed", [row["disturbed"] for row in own if "disturbed" in row]),
            **records.rate_of(
                "safety_stop", [row["outcome"] in ("stopped", "unsafe") for row in own]
            ),
            **records.rate_of("false_success", [is_false_success(row) for row in own]),
            "mean_seconds": float(np.mean([row["seconds"] for row in own])),
            "median_planning_seconds": float(np.median(times)) if times else None,
        }

    def records_file(self, task: str) -> str:
        return "episodes.jsonl"

    def clip_file(self, task: str, seed: int) -> str:
        return f"{seed}.mp4"


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:8]


def run_episodes(
    episodes: Mapping[int, Episode],
    evaluated: EvalPolicy,
    clip_of: ClipOf = lambda _: None,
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
    if notes := getattr(policy, "notes", None):
        record["modules"] = notes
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
    return cause_of(rollout.outcome.code)
