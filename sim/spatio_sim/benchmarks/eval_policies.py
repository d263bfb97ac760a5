"""Whatever ``spatio bench sim --policy`` can name, set up to play one episode."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from spatio_perception import Perceiver, Perception
from spatio_perception.slots import SEEING
from spatio_policies import Outcome, Policy, PolicyFactory
from spatio_policies.interfaces import Cameras
from spatio_robot import CONTROL_PERIOD, SO101, ArmDescription, JointState, Plugins, SpatioError

from spatio_sim.envs import MAX_STEPS, SETTLED_STEPS
from spatio_sim.scene_sources import (
    CameraSource,
    OracleSource,
    Picture,
    TimedSource,
    camera_of,
    check_cameras,
    check_sensor,
    eyes_of,
    wrist_source,
)
from spatio_sim.tasks.tasks import Episode
from spatio_sim.world.arms import kinematics_of, with_arm
from spatio_sim.world.layout import sample_layout
from spatio_sim.world.workshop import in_workshop
from spatio_sim.world.world import World


class Trial(NamedTuple):
    episode: Episode
    seed: int
    world: World


class Entry(NamedTuple):
    policy: Policy
    looks: list[Perception]  # filled as it goes


@dataclass(frozen=True)
class EvalPolicy:
    name: str  # in results
    model: str | None
    enter: Callable[[Sequence[Trial]], Iterable[Entry]]
    image_size: tuple[int, int] | None = None
    modules: Sequence[str] = ()
    stream: bool = False
    arm: ArmDescription = SO101
    sensor: str = "rgb"
    cameras: str = "fixed"


def load_eval_policy(
    policy: str,
    load_perceiver: Callable[[str | None], Perceiver],
    device: str,
    chosen: Mapping[str, Sequence[str] | None] | None = None,
    stream: bool = True,
    arm: ArmDescription = SO101,
    sensor: str = "rgb",
    cameras: str = "fixed",
) -> EvalPolicy:
    """Besides a pilot's names: "oracle", "wrong-image" and a LeRobot checkpoint's folder.

    ``chosen`` has the modules for each plug-in flag. Without ``stream`` every look is a full pass.
    """
    chosen = chosen or {}
    check_sensor(sensor)
    check_cameras(cameras, policy == "skills")
    if sensor != "rgb" and policy not in ("skills", "learned"):
        raise SpatioError(f"--sensor {sensor} is for the skills and the shipped learned policy.")
    if (Path(policy) / "config.json").is_file():
        Plugins((), **chosen)
        if arm != SO101:
            raise SpatioError("A LeRobot policy drives the SO-101 alone.")
        return _lerobot(Path(policy), device)
    is_control = policy in ("oracle", "wrong-image")
    if not (is_control or policy in ("skills", "learned") or Path(policy).is_dir()):
        raise SpatioError(
            f"Unknown policy {policy!r}. Give skills, learned, oracle, wrong-image, or a policy's folder."
        )
    pilot = PolicyFactory.load("skills" if is_control else policy)
    pilot.check_arm(kinematics_of(arm))
    plugins = Plugins((*pilot.slots, *(() if policy == "oracle" else SEEING)), **chosen)
    pilot = pilot.plug_in(plugins)
    perceiver = (
        None
        if policy == "oracle"
        else load_perceiver(pilot.choose_model(None, plugins)).plug_in(plugins)
    )
    if perceiver:
        pilot.pair_with(perceiver.fingerprint)

    def start(trial: Trial, eyes: Cameras) -> Policy:
        # What a module learns in one episode must not reach the next.
        fresh = replace(pilot, advisers=copy.deepcopy(pilot.advisers))
        return fresh.start(trial.world.kinematics, eyes, trial.episode.instruction)

    def with_truth(trial: Trial) -> Entry:
        assert trial.episode.task is not None
        truth = OracleSource(trial.world, trial.episode.task)
        return Entry(start(trial, TimedSource(truth, trial.world)), [])

    def with_cameras(trial: Trial, model: Perceiver, fixed: CameraSource | None) -> Entry:
        sources, looks = ([fixed], fixed.looks) if fixed else ([], [])
        if cameras != "fixed":
            sources.append(wrist_source(trial.world, model.stream(stream), sensor, looks))
        return Entry(start(trial, eyes_of(sources, trial.world)), looks)

    def fixed_sources(trials: Sequence[Trial], model: Perceiver) -> Iterator[CameraSource]:
        """Their first pictures go through the model together."""
        photographs = [
            _elsewhere(episode, seed) if is_control else camera_of(world, sensor)
            for episode, seed, world in trials
        ]
        firsts = [photograph() for photograph in photographs]
        started = time.perf_counter()
        ready = model.read_ahead(
            [one[0] if isinstance(one, tuple) else one for one in firsts], stream
        )
        each = (time.perf_counter() - started) / len(trials)
        for trial, photograph, first, own in zip(trials, photographs, firsts, ready, strict=True):
            pictures, camera = _starting_with(first, photograph), trial.episode.layout.camera
            yield CameraSource(own, pictures, camera, pilot.features, each)

    def enter(trials: Sequence[Trial]) -> list[Entry]:
        if perceiver is None:
            return [with_truth(trial) for trial in trials]
        if cameras == "wrist":
            return [with_cameras(trial, perceiver, None) for trial in trials]
        pairs = zip(trials, fixed_sources(trials, perceiver), strict=True)
        return [with_cameras(trial, perceiver, fixed) for trial, fixed in pairs]

    name = policy if is_control else pilot.identity
    return EvalPolicy(
        name,
        perceiver.identity if perceiver else None,
        enter,
        modules=plugins.named(*pilot.slots),
        stream=stream and perceiver is not None,
        arm=arm,
        sensor=sensor,
        cameras=cameras,
    )


def _starting_with(first: Picture, then: Callable[[], Picture]) -> Callable[[], Picture]:
    waiting = [first]
    return lambda: waiting.pop() if waiting else then()


def _elsewhere(episode: Episode, seed: int) -> Callable[[], np.ndarray]:
    """A picture of the same objects, in another episode's places and room."""
    camera = episode.layout.camera
    layout = sample_layout(
        np.random.default_rng([seed, 1]), episode.layout.items, (camera.width, camera.height)
    )
    layout = in_workshop(layout) if episode.layout.workshop else layout
    with closing(World(with_arm(layout, episode.layout.arm))) as other:
        picture = other.photograph()
    return lambda: picture


def _lerobot(folder: Path, device: str) -> EvalPolicy:
    from spatio_policies.runtime.lerobot_policy import LeRobotPolicy

    stock = LeRobotPolicy(folder, device)

    def entry(episode: Episode, seed: int, world: World) -> Entry:
        act = stock.start(episode.instruction, episode.layout.camera, seed)
        return Entry(
            _Refereed(lambda state: act(world.photograph(), state.positions), episode, world), []
        )

    def enter(trials: Sequence[Trial]) -> Iterator[Entry]:
        # It holds one episode's state, so each is started only when its turn comes.
        return (entry(*trial) for trial in trials)

    return EvalPolicy(stock.identity, None, enter, stock.image_size)


class _Refereed:
    """A LeRobot policy never says that it has finished. So it is stopped as the environments do."""

    activity = "running"

    def __init__(
        self, act: Callable[[JointState], np.ndarray], episode: Episode, world: World
    ) -> None:
        self._act, self._task, self._world, self._done_for = act, episode.task, world, 0

    def step(self, state: JointState) -> np.ndarray | Outcome:
        assert self._task is not None
        self._done_for = self._done_for + 1 if self._task.achieved(self._world) else 0
        if self._done_for >= SETTLED_STEPS:
            return Outcome("done", "The task has stayed done for half a second.")
        if state.stamp >= MAX_STEPS * CONTROL_PERIOD:
            return Outcome("timeout", "The task was not done in time.")
        return self._act(state)
