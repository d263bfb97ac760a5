"""The Meta-World benchmark. An episode is won at the first step that Meta-World calls a success."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from spatio_perception import Perceiver, Scene
from spatio_policies.learned.actor import Actor
from spatio_policies.learned.checkpoint import (
    SHIPPED,
    head_identity,
    load_head,
    locate_head,
    pair_with,
)
from spatio_policies.learned.head import ActionHead
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import ALONE, Ranks
from spatio_robot.utils.storage import library_versions

from spatio_sim.benchmarks import records
from spatio_sim.benchmarks.metaworld.tasks import COLUMNS, MAX_STEPS, Sawyer, check_tasks, sawyer

Player = Callable[[Sawyer], Callable[[], np.ndarray | None]]


def bench_metaworld(
    tasks: Sequence[str],
    policy: str,
    seeds: range,
    load_perceiver: Callable[[], Perceiver],
    out: Path | None = None,
    ranks: Ranks = ALONE,
) -> dict[str, Any]:
    """``policy`` is "learned", a trained policy's folder, or "expert", which knows the positions."""
    from importlib.metadata import version

    check_tasks(tasks)
    settings = {"job": "bench metaworld", "policy": policy, "metaworld": version("metaworld")}
    settings["mujoco"] = library_versions()["mujoco"]
    player: Player = lambda arm: arm.expert_action  # noqa: E731
    if policy != "expert":
        source = SHIPPED / "metaworld" if policy == "learned" else locate_head(policy)
        head = load_head(source)
        if head.config.robot != COLUMNS.robot:
            raise SpatioError(f"{policy} did not learn from Meta-World's demonstrations.")
        perceiver = load_perceiver()
        pair_with(head, perceiver.fingerprint)
        settings |= {"policy": f"learned-{head_identity(source)}", "model": perceiver.identity}
        player = partial(_learned, head, perceiver)
    folder = out or records.default_folder("bench-metaworld", settings)
    with ranks.job_folder(folder, settings):
        rows = {
            task: records.collect(
                folder / f"{task}.jsonl", seeds, partial(_play, player, task), task, ranks
            )
            for task in tasks
        }
        results = {
            **records.success_of([row for own in rows.values() for row in own]),
            "tasks": {task: records.success_of(own) for task, own in rows.items()},
            "mujoco": settings["mujoco"],
        }
        return records.write_summary(folder, results, settings, seeds)


def _learned(
    head: ActionHead, perceiver: Perceiver, arm: Sawyer
) -> Callable[[], np.ndarray | None]:
    stream = perceiver.stream()

    def look() -> Scene:
        features = head.config.asks_for
        return stream.perceive(arm.photograph(), instruction=arm.sentence, features=features).scene

    actor = Actor(head, look(), look)
    return lambda: actor.act(arm.hand)


def _play(player: Player, task: str, seed: int) -> records.Record:
    arm = sawyer(task)
    arm.reset(seed)
    act = player(arm)
    for step in range(1, MAX_STEPS + 1):
        action = act()
        if arm.step(np.zeros(len(COLUMNS.action)) if action is None else action):
            return {"success": True, "steps": step}
    return {"success": False, "steps": MAX_STEPS}
