"""Whether ten times the objects, cameras or plan steps cost more than ten times as much."""

from __future__ import annotations

import tracemalloc
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from spatio_perception import Perceiver
from spatio_perception.scene.fusion import fuse
from spatio_policies import Outcome, SkillsPolicy
from spatio_policies.runtime.preview import StillSource
from spatio_robot import SO101, Kinematics, SpatioError

from spatio_sim.benchmarks.timing import interleaved, speed_row
from spatio_sim.demo import demo_episode
from spatio_sim.world.catalogue import sample_item
from spatio_sim.world.layout import Layout, sample_camera
from spatio_sim.world.world import World

_FEW, _TIMES, _REPEATS = 4, 10, 5
Work = Callable[[], object]


def _photograph(layout: Layout) -> np.ndarray:
    with closing(World(layout)) as world:
        return world.photograph()


def _objects(perceiver: Perceiver, count: int) -> Work:
    """A first look at so many cubes."""
    rng, layout = np.random.default_rng(0), demo_episode(None, None, "cube", 0).layout
    places = np.mgrid[0.12:0.33:5j, -0.19:0.19:8j].reshape(2, -1).T
    cubes = [sample_item(rng, "cube").at(*place) for place in rng.permutation(places)[:count]]
    image = _photograph(replace(layout, items=tuple(cubes)))
    return lambda: perceiver.perceive(image, layout.camera, find=["a cube"])


def _cameras(perceiver: Perceiver, count: int) -> Work:
    """An update of each camera's stream, and the fusion of their scenes."""
    rng, episode = np.random.default_rng(0), demo_episode(None, None, None, 0)
    cameras = [sample_camera(rng, episode.layout.items, (640, 480)) for _ in range(count)]
    views = [
        (perceiver.stream(), _photograph(replace(episode.layout, camera=one)), one)
        for one in cameras
    ]
    return lambda: fuse(
        [
            eyes.perceive(image, camera, instruction=episode.instruction).scene
            for eyes, image, camera in views
        ]
    )


def _steps(perceiver: Perceiver, count: int) -> Work:
    """Planning every move of an instruction of so many steps."""
    layout = demo_episode(None, None, "red cube, blue plate, yellow plate", 0).layout
    pair = "put the red cube on the blue plate", "put the red cube on the yellow plate"
    text, kinematics = ", then ".join(pair * (count // 2)), Kinematics(SO101)
    scene = perceiver.perceive(_photograph(layout), layout.camera, instruction=text).scene

    def plan() -> None:
        policy = SkillsPolicy(kinematics, StillSource(scene), text)
        if isinstance(moves := policy.preview_all(scene, np.array(layout.joints)), Outcome):
            raise SpatioError(f"The plan of {count} steps was refused. {moves.reason}")

    return plan


def _peak_megabytes(work: Work) -> float:
    """Return the most that Python and NumPy hold meanwhile. Tensors and MuJoCo's arrays are not seen."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def scaling_rows(perceiver: Perceiver) -> list[dict[str, Any]]:
    rows = []
    for name, make, few in (
        ("objects", _objects, _FEW),
        ("cameras", _cameras, 1),
        ("steps", _steps, _FEW),
    ):
        works = {"many": make(perceiver, _TIMES * few), "few": make(perceiver, few)}
        many, some = interleaved(works, _REPEATS).values()
        row = speed_row(
            f"{_TIMES * few} {name}",
            many.tolist(),
            (_TIMES * some).tolist(),
            "ms",
            f"ten times {few}",
        )
        large, small = map(_peak_megabytes, works.values())
        rows.append({**row, "memory_ratio": large / small})
    return rows
