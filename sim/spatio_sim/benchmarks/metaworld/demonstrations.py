"""Recording Meta-World's scripted experts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from spatio_policies.recording.dataset import Recording

from spatio_sim.benchmarks.metaworld.tasks import COLUMNS, check_tasks, sawyer
from spatio_sim.datasets.demonstrations import record_episodes, slow_camera

_FIRST_SEED = 2**32  # above every benchmark's
_LONGEST = 200
_AFTER_SUCCESS = 8
_PUSHED_STEPS, _PUSH, _PUSH_MEMORY = 90, 0.5, 0.95


def record_metaworld(
    folder: Path, tasks: Sequence[str], episodes: int, seed: int, camera_period: float
) -> Recording:
    check_tasks(tasks)
    demonstrate = partial(_demonstrate, camera_period)
    return record_episodes(folder, COLUMNS, tasks, episodes, seed, demonstrate)


def _demonstrate(
    camera_period: float, recording: Recording, key: str, task: str, rng: np.random.Generator
) -> bool:
    """Try to record one expert episode, and return whether it succeeded.

    At first the hand is pushed about while the expert's own action is recorded, so the data shows
    how to recover.
    """
    arm = sawyer(task)
    arm.reset(_FIRST_SEED + int(rng.integers(2**62)))
    picture = slow_camera(arm.photograph, COLUMNS.fps * camera_period)
    pushed_steps, push, successes = rng.integers(_PUSHED_STEPS), rng.normal(0, _PUSH, 3), 0
    with recording.take() as take:
        for step in range(_LONGEST):
            action = arm.expert_action()
            take.add(picture(), arm.hand, action)
            push = _PUSH_MEMORY * push + np.sqrt(1 - _PUSH_MEMORY**2) * rng.normal(0, _PUSH, 3)
            successes += arm.step(action + np.append(push, 0) * (step < pushed_steps))
            if successes == _AFTER_SUCCESS:
                recording.keep(take, key, arm.sentence)
                return True
    return False
