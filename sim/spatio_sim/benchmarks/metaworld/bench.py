"""The Meta-World benchmark. An episode is won at the first step that Meta-World calls a success."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version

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
from spatio_robot.utils.ranks import Ranks
from spatio_robot.utils.storage import library_versions

from spatio_sim.benchmarks.metaworld.tasks import COLUMNS, MAX_STEPS, Sawyer, check_tasks, sawyer
from spatio_sim.benchmarks.records import Record
from spatio_sim.benchmarks.runner import Benchmark, ClipOf

Player = Callable[[Sawyer], Callable[[], np.ndarray | None]]


class MetaWorldBenchmark(Benchmark):
    """The Meta-World tasks as a benchmark.

    ``policy`` is "learned", a trained policy's folder, or "expert", which knows the positions.
    """

    name = "bench-metaworld"

    def __init__(
        self, tasks: Sequence[str], policy: str, load_perceiver: Callable[[], Perceiver]
    ) -> None:
        check_tasks(tasks)
        settings = {"job": "bench metaworld", "policy": policy, "metaworld": version("metaworld")}
        settings["mujoco"] = library_versions()["mujoco"]
        self._player: Player = lambda arm: arm.expert_action
        if policy != "expert":
            source = SHIPPED / "metaworld" if policy == "learned" else locate_head(policy)
            head = load_head(source)
            if head.config.robot != COLUMNS.robot:
                raise SpatioError(f"{policy} did not learn from Meta-World's demonstrations.")
            perceiver = load_perceiver()
            pair_with(head, perceiver.fingerprint)
            settings |= {"policy": f"learned-{head_identity(source)}", "model": perceiver.identity}
            self._player = partial(_learned, head, perceiver)
        self.tasks, self.settings = tasks, settings
        self.title = f"Meta-World, with the {settings['policy']} policy"

    def play(self, task: str, seeds: Sequence[int], clip_of: ClipOf) -> Iterator[Record]:
        arm = sawyer(task)
        for seed in seeds:
            arm.reset(seed)
            act, steps, success = self._player(arm), 0, False
            while not success and steps < MAX_STEPS:
                action, steps = act(), steps + 1
                success = arm.step(np.zeros(len(COLUMNS.action)) if action is None else action)
            yield {
                "instruction": arm.sentence,
                "success": success,
                "cause": None if success else "timeout",
                "steps": steps,
                "seconds": round(steps / COLUMNS.fps, 2),
            }

    def summarize(self, rows: Mapping[str, Sequence[Record]], ranks: Ranks) -> Record:
        return {"mujoco": self.settings["mujoco"]}


def _learned(
    head: ActionHead, perceiver: Perceiver, arm: Sawyer
) -> Callable[[], np.ndarray | None]:
    stream = perceiver.stream()

    def look() -> Scene:
        features = head.config.asks_for
        return stream.perceive(arm.photograph(), instruction=arm.sentence, features=features).scene

    actor = Actor(head, look(), look)
    return lambda: actor.act(arm.hand)
