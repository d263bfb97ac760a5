"""Recording the skills, given true poses, as demonstrations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from spatio_perception import Scene
from spatio_policies import SkillsPolicy, run_policy
from spatio_policies.recording.columns import Columns
from spatio_policies.recording.dataset import Recording, open_recording
from spatio_policies.recording.episode_buffer import RecordedArm
from spatio_robot import CONTROL_PERIOD, SO101, Guard, Kinematics, SpatioError
from spatio_robot.utils.progress import track

from spatio_sim.datasets.training_data import stream
from spatio_sim.rollout import SimulatedArm
from spatio_sim.scene_sources import OracleSource
from spatio_sim.tasks.tasks import ACTIONS, sample_episode
from spatio_sim.world.layout import PAN_AXIS
from spatio_sim.world.world import World

IMAGE_SIZE = (512, 384)
TASKS = (*ACTIONS, "everyday")
_STREAM = 6
_TRIES = 20
_HOLD_SECONDS = 0.5

# Tries to add one episode under this key, and says whether the demonstration worked.
Demonstrate = Callable[[Recording, str, str, np.random.Generator], bool]


def record_episodes(
    folder: Path,
    columns: Columns,
    tasks: Sequence[str],
    episodes: int,
    seed: int,
    demonstrate: Demonstrate,
) -> Recording:
    """Record ``episodes`` successful demonstrations of each task, and return the data set.

    A failed attempt is dropped. Run again, it adds what is missing.
    """
    with open_recording(folder, columns) as recording:
        done = set(recording.keys)
        wanted = [(task, number) for number in range(episodes) for task in tasks]
        missing = [pair for pair in wanted if f"{pair[0]}/{seed}/{pair[1]}" not in done]
        for task, number in track(missing, "Recording"):
            key = f"{task}/{seed}/{number}"
            rng = stream(seed, _STREAM, number, *task.encode())
            if not any(demonstrate(recording, key, task, rng) for _ in range(_TRIES)):
                raise SpatioError(f"The demonstrator failed {task} {_TRIES} times in a row.")
        return recording


def record_tables(
    folder: Path, tasks: Sequence[str], episodes: int, seed: int, camera_period: float
) -> Recording:
    """Record the skills' demonstrations on simulated tables, and return the data set.

    A new picture is taken every ``camera_period`` seconds, and the frames between repeat it.
    """
    for task in tasks:
        if task not in TASKS:
            raise SpatioError(f"Cannot record {task!r}. Choose from {', '.join(TASKS)}.")
    demonstrate = partial(_demonstrate, Kinematics(SO101), camera_period)
    return record_episodes(folder, Columns.of_arm(IMAGE_SIZE), tasks, episodes, seed, demonstrate)


def slow_camera(photograph: Callable[[], np.ndarray], every: float) -> Callable[[], np.ndarray]:
    """Return a function that takes a new picture once in ``every`` calls, from the first.

    In between, it repeats the last picture.
    """
    calls, picture = 0, np.empty(0)

    def latest() -> np.ndarray:
        nonlocal calls, picture
        if calls % max(1, round(every)) == 0:
            picture = photograph()
        calls += 1
        return picture

    return latest


class _ConsistentSource(OracleSource):
    """An oracle whose scenes make the skills grasp an object the same way every time.

    It hides the object's neighbours, and turns round objects to face the arm's base.
    """

    def look(self, instruction: str, since: float) -> Scene:
        scene, matches = super().look(instruction, since), {}
        for phrase, (thing,) in scene.matches.items():
            x, y = thing.position[:2] - PAN_AXIS
            yaw = float(np.arctan2(y, x)) if thing.round else thing.yaw
            matches[phrase] = (replace(thing, yaw=yaw),)
        return replace(scene, objects=sum(matches.values(), ()), matches=matches)


def _demonstrate(
    kinematics: Kinematics,
    camera_period: float,
    recording: Recording,
    key: str,
    task: str,
    rng: np.random.Generator,
) -> bool:
    episode = sample_episode(task, rng, "training", IMAGE_SIZE)
    assert episode.task is not None
    with closing(World(episode.layout)) as world, recording.take() as take:
        picture = slow_camera(world.photograph, camera_period / CONTROL_PERIOD)
        arm = RecordedArm(SimulatedArm(world), picture, take)
        policy = SkillsPolicy(
            kinematics, _ConsistentSource(world, episode.task), episode.instruction
        )
        policy.attempts, guard = 1, Guard(kinematics, world.joints)
        outcome = run_policy(policy, arm, guard)
        for _ in range(round(_HOLD_SECONDS / CONTROL_PERIOD)):
            arm.read()
            arm.send(guard.brake())
        worked = outcome.code == "done" and episode.task.achieved(world)
        if worked:
            recording.keep(take, key, episode.instruction, episode.layout.camera)
    return worked
