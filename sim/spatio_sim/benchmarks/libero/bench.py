"""The LIBERO benchmark. A seed is one of a task's initial states, and LIBERO's own check judges."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from spatio_perception import Perceiver
from spatio_robot import SpatioError
from spatio_robot.utils.ranks import Ranks

from spatio_sim.benchmarks.libero.env import (
    STEP_LIMITS,
    STEP_PERIOD,
    LiberoEnv,
    check_installed,
    task_names,
)
from spatio_sim.benchmarks.records import Record, rate_of
from spatio_sim.benchmarks.runner import Benchmark, ClipOf, cause_of, is_false_success, score
from spatio_sim.rendering.video import encode_video
from spatio_sim.scene_sources import check_sensor

STATES = 50  # initial states of each task
_CLIP_SIZE, _CLIP_FPS = 320, round(0.5 / STEP_PERIOD)  # a replay has every other step


class Player(NamedTuple):
    """A policy that can play LIBERO's episodes.

    ``play`` takes an environment that has been reset and the seed, and plays one episode. It
    returns the policy's ``outcome`` and ``reason``, and the ``cause`` if it knows of a failure.
    """

    name: str
    model: str | None
    note: str  # how what it gets differs from what the published policies get
    play: Callable[[LiberoEnv, int], Record]


class LiberoBenchmark(Benchmark):
    """LIBERO's suites as a benchmark. ``indices`` chooses tasks in each, or if empty, all."""

    name = "bench-libero"

    def __init__(
        self,
        suites: Sequence[str],
        perturbation: str | None,
        indices: Sequence[int],
        seeds: range,
        sensor: str,
        load_player: Callable[[], Player],
    ) -> None:
        packages = check_installed()
        check_sensor(sensor)
        if seeds[-1] >= STATES:
            raise SpatioError(
                f"A task has initial states 0 to {STATES - 1}, and --seed and --episodes ask for "
                f"{seeds[0]} to {seeds[-1]}."
            )
        self._chosen: dict[str, tuple[str, int]] = {}
        for suite in (one for name in suites for one in (STEP_LIMITS if name == "all" else [name])):
            count = len(task_names(suite, perturbation))
            for index in sorted(indices) or range(count):
                if not 0 <= index < count:
                    raise SpatioError(f"{suite} has tasks 0 to {count - 1}, and no task {index}.")
                self._chosen[f"{suite}-{index}"] = suite, index
        self._perturbation, self._player = perturbation, load_player()
        changed = f"LIBERO-PRO ({perturbation} changed)" if perturbation else "LIBERO"
        self.tasks, self.title = (
            list(self._chosen),
            f"{changed}, with the {self._player.name} policy",
        )
        self.settings = {
            "job": "bench libero",
            "policy": self._player.name,
            "model": self._player.model,
            "sensor": sensor,
            "perturbation": perturbation,
            "packages": packages,
        }
        self.notes = [
            f"This set-up differs from the published ones. {self._player.note}",
            f"Each task ran {len(seeds)} of its {STATES} initial states, from number {seeds[0]}.",
            *(["Only some of a suite's tasks ran."] if indices else []),
            f"The step limits are LeRobot's: libero_spatial has {STEP_LIMITS['libero_spatial']}, "
            "where others give it 220. A task that is declined counts as failed.",
            f"Scored by {', '.join(f'{name} {version}' for name, version in packages.items())}.",
        ]

    def play(self, task: str, seeds: Sequence[int], clip_of: ClipOf) -> Iterator[Record]:
        suite, index = self._chosen[task]
        with closing(LiberoEnv(suite, self._perturbation, index)) as env:
            for seed in seeds:
                env.reset(seed)
                account = self._player.play(env, seed)
                cause = account["cause"] or cause_of(account["outcome"])
                record = {
                    "instruction": env.sentence,
                    **account,
                    "success": env.success,
                    "cause": None if env.success else cause,
                    "steps": env.steps,
                    "seconds": round(env.steps * STEP_PERIOD, 2),
                }
                if not env.success and (clip := clip_of(seed)):
                    encode_video(clip, env.replay(_CLIP_SIZE), (_CLIP_SIZE,) * 2, _CLIP_FPS)
                yield record

    def summarize(self, rows: Mapping[str, Sequence[Record]], ranks: Ranks) -> Record:
        suites: dict[str, list[Record]] = {}
        for task, own in rows.items():
            suites.setdefault(self._chosen[task][0], []).extend(own)
        claims = [is_false_success(row) for own in rows.values() for row in own]
        return {
            "suites": {suite: score(own) for suite, own in suites.items()},
            "sentences": {task: own[0]["instruction"] for task, own in rows.items()},
            **rate_of("false_success", claims),
            "packages": self.settings["packages"],
        }


def load_player(
    policy: str, sensor: str, load_perceiver: Callable[[], Perceiver], device: str
) -> Player:
    """Load the player for ``policy``, which is "skills" or a LeRobot checkpoint's folder."""
    if policy == "skills":
        from spatio_sim.benchmarks.libero.skills import play_skills

        perceiver, depth = load_perceiver(), " and depth" if sensor == "rgbd" else ""
        note = (
            f"The skills get two cameras' pictures at up to 1024 px, with calibration{depth}, and "
            "learnt from no demonstrations, though their code was developed on these scenes. "
            "Published policies mostly get 256 px RGB, and learnt from demonstrations of the unperturbed tasks."
        )
        return Player(
            policy, perceiver.identity, note, lambda env, _: play_skills(env, perceiver, sensor)
        )
    if not (Path(policy) / "config.json").is_file():
        raise SpatioError(
            f"Unknown policy {policy!r}. Give skills, or a LeRobot checkpoint's folder."
        )
    if sensor != "rgb":
        raise SpatioError(f"--sensor {sensor} is for the skills. A LeRobot policy gets no depth.")
    from spatio_sim.benchmarks.libero.lerobot_player import LeRobotPlayer

    stock = LeRobotPlayer(Path(policy), device)
    return Player(stock.identity, None, stock.note, stock.play)
