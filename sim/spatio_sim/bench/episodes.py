"""The task benchmark. An episode depends on its seed alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perception
from spatio_robot.ranks import ALONE, Ranks

from spatio_sim.bench import records
from spatio_sim.bench.contestants import Contestant
from spatio_sim.bench.report import write_report
from spatio_sim.phrasings import check_phrasing
from spatio_sim.rollout import Rollout, follow_policy
from spatio_sim.tasks import Episode, ObstacleTask, SortTask, Task, check_task, sample_episode
from spatio_sim.video import write_video
from spatio_sim.world import World


def check_settings(task: str, phrasing: str, table: str) -> None:
    check_task(task, table)
    check_phrasing(phrasing)


def bench_episodes(
    task: str,
    contestant: Contestant,
    seeds: range,
    out: Path | None = None,
    phrasing: str = "held-out",
    clips: int = 5,
    table: str = "random",
    ranks: Ranks = ALONE,
) -> dict[str, Any]:
    """Run or resume. The first ``clips`` failures are filmed."""
    check_settings(task, phrasing, table)
    settings = {
        "job": "bench sim",
        "task": task,
        "policy": contestant.name,
        "phrasing": phrasing,
        "table": table,
        "model": contestant.model,
        **({"modules": contestant.modules} if contestant.modules else {}),
    }
    folder = out or records.default_folder(f"bench-{task}-{contestant.name}", settings)

    def run(seed: int) -> records.Record:
        rng = np.random.default_rng(seed)
        episode = sample_episode(task, rng, phrasing, contestant.image_size, table)
        film = len(list(folder.glob("clips/[0-9]*.mp4"))) < clips
        return run_episode(
            episode, seed, contestant, folder / "clips" / f"{seed}.mp4" if film else None
        )

    with ranks.job_folder(folder, settings):
        label = f"{task} ({contestant.name})"
        rows = records.collect(folder / "episodes.jsonl", seeds, run, label, ranks)
        results = {
            **records.success_of(rows),
            "failures": dict(
                Counter(row["cause"] for row in rows if not row["success"]).most_common()
            ),
            "attempted": sum(row.get("attempted", True) for row in rows),
            "report": str(folder / "report.html"),
        }
        summary = records.write_summary(folder, results, settings, seeds)
        write_report(folder, summary, rows)
    return summary


def run_episode(
    episode: Episode, seed: int, contestant: Contestant, clip: Path | None = None
) -> records.Record:
    assert episode.task is not None
    with closing(World(episode.layout)) as world:
        policy, looks = contestant.enter(episode, seed, world)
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
    understood = None if isinstance(task, SortTask) else rollout.understood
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
