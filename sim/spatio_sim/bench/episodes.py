"""The task benchmark. An episode depends on its seed alone."""

from __future__ import annotations

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver
from spatio_policies import Eyes
from spatio_robot import SpatioError
from spatio_robot.storage import job_folder

from spatio_sim.bench import records
from spatio_sim.bench.report import write_report
from spatio_sim.bench.statistics import wilson_interval
from spatio_sim.eyes import CameraEyes, OracleEyes
from spatio_sim.layout import sample_layout
from spatio_sim.phrasings import check_phrasing
from spatio_sim.rollout import Rollout, roll_out
from spatio_sim.tasks import Episode, Task, check_task, sample_episode
from spatio_sim.video import write_video
from spatio_sim.workshop import in_workshop
from spatio_sim.world import World

# "wrong-image" is the skills policy, shown the same objects in another episode's places and room.
POLICIES = ("skills", "oracle", "wrong-image")


def check_settings(task: str, policy: str, phrasing: str, table: str) -> None:
    check_task(task, table)
    check_phrasing(phrasing)
    if policy not in POLICIES:
        raise SpatioError(f"Unknown policy {policy!r}. Choose from {', '.join(POLICIES)}.")


def bench_episodes(
    task: str,
    policy: str,
    seeds: range,
    perceiver: Perceiver | None,
    out: Path | None = None,
    phrasing: str = "held-out",
    clips: int = 5,
    table: str = "random",
) -> dict[str, Any]:
    """Run or resume. The oracle takes no ``perceiver``. The first ``clips`` failures are filmed."""
    check_settings(task, policy, phrasing, table)
    settings = {
        "job": "bench sim",
        "task": task,
        "policy": policy,
        "phrasing": phrasing,
        "table": table,
        "model": perceiver and perceiver.identity,
    }
    folder = out or records.default_folder(f"bench-{task}-{policy}", settings)

    def run(seed: int) -> records.Record:
        episode = sample_episode(task, np.random.default_rng(seed), phrasing, table=table)
        film = len(list(folder.glob("clips/[0-9]*.mp4"))) < clips
        return _run_episode(
            episode, seed, policy, perceiver, folder / "clips" / f"{seed}.mp4" if film else None
        )

    with job_folder(folder, settings):
        rows = records.collect(folder / "episodes.jsonl", seeds, run, f"{task} ({policy})")
        successes = sum(row["success"] for row in rows)
        results = {
            "episodes": len(rows),
            "success_rate": successes / len(rows),
            "interval": wilson_interval(successes, len(rows)),
            "failures": dict(
                Counter(row["cause"] for row in rows if not row["success"]).most_common()
            ),
            "report": str(folder / "report.html"),
        }
        summary = records.write_summary(folder, results, settings, seeds)
        write_report(folder, summary, rows)
    return summary


def _eyes(
    episode: Episode, seed: int, policy: str, perceiver: Perceiver | None, world: World
) -> Eyes:
    camera = episode.layout.camera
    if policy == "oracle":
        assert episode.task is not None
        return OracleEyes(world, episode.task)
    assert perceiver is not None
    if policy == "skills":
        return CameraEyes(perceiver, world.photograph, camera)
    elsewhere = sample_layout(
        np.random.default_rng([seed, 1]), episode.layout.items, (camera.width, camera.height)
    )
    with closing(World(in_workshop(elsewhere) if episode.layout.workshop else elsewhere)) as other:
        picture = other.photograph()
    return CameraEyes(perceiver, lambda: picture, camera)


def _run_episode(
    episode: Episode, seed: int, policy: str, perceiver: Perceiver | None, clip: Path | None
) -> records.Record:
    assert episode.task is not None
    with closing(World(episode.layout)) as world:
        eyes = _eyes(episode, seed, policy, perceiver, world)
        rollout = roll_out(world, eyes, episode.instruction)
        success = episode.task.achieved(world)
        record = {
            "instruction": episode.instruction,
            "objects": [item.name for item in episode.layout.items],
            "success": success,
            "cause": None if success else _cause(episode.task, rollout),
            "outcome": rollout.outcome.code,
            "reason": rollout.outcome.reason,
            "seconds": round(world.time, 2),
            "penetration_mm": round(rollout.penetration * 1000, 2),
        }
        if clip and not success:
            looks = eyes.looks if isinstance(eyes, CameraEyes) else []
            write_video(
                clip,
                world,
                rollout.snapshots,
                looks,
                episode.instruction,
                False,
                rollout.outcome.reason,
                detail=0.6,
            )
    return record


def _cause(task: Task, rollout: Rollout) -> str:
    """The earliest thing that went wrong."""
    understood = rollout.understood
    if understood and understood.object != task.object:
        return "wrong_object"
    if understood and understood != task:
        return "wrong_destination"
    return (
        "unnoticed_miss" if rollout.outcome.code in ("done", "unverified") else rollout.outcome.code
    )
