"""The camera check's benchmark: how often it refuses wrong calibrations, and the right one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from spatio_perception import Perceiver, Scene
from spatio_policies.grounding.camera_check import check_camera
from spatio_robot import ArmDescription, Pose
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.benchmarks import records
from spatio_sim.benchmarks.statistics import wilson_interval
from spatio_sim.tasks.tasks import sample_episode
from spatio_sim.world.world import World

_ANGLE, _TWIST, _SHIFT = np.radians(2), np.radians(8), 0.015


def _changed(scene: Scene, rng: np.random.Generator) -> Iterator[tuple[str, Scene]]:
    """Yield the scene as each wrong calibration would have it. The arm's mask stays as it was seen."""
    camera, heading, sign = scene.camera, rng.uniform(0, 2 * np.pi), rng.choice([-1, 1])
    assert camera is not None
    across, along = np.array([np.cos(heading), np.sin(heading), 0]), np.array([0, 0, sign])

    def turn(vector: np.ndarray) -> Pose:
        return Pose(Rotation.from_rotvec(vector).as_matrix(), np.zeros(3))

    poses = {
        "none": camera.pose,
        "tilted by 2 degrees": camera.pose @ turn(_ANGLE * across),
        "moved 15 mm across its view": camera.pose @ Pose(np.eye(3), _SHIFT * across),
        "rolled by 2 degrees": camera.pose @ turn(_ANGLE * along),
        "moved 15 mm along its view": camera.pose @ Pose(np.eye(3), _SHIFT * along),
        "the arm's base twisted by 8 degrees": turn(_TWIST * along) @ camera.pose,
    }
    for name, pose in poses.items():
        yield name, replace(scene, camera=replace(camera, base_from_camera=pose))
    mask = scene.arm_mask
    yield "a mirrored picture", replace(scene, arm_mask=None if mask is None else mask[:, ::-1])


def bench_camera_check(
    perceiver: Perceiver,
    arm: ArmDescription,
    seeds: range,
    out: Path | None = None,
    ranks: Ranks = ALONE,
) -> dict[str, Any]:
    """Run or resume the benchmark, on the first picture of each seed's ``everyday`` episode."""

    def view(seed: int) -> records.Record:
        rng = np.random.default_rng(seed)
        layout = sample_episode("everyday", rng, arm=arm).layout
        with closing(World(layout)) as world:
            scene = perceiver.perceive(world.photograph(), layout.camera).scene
            refused = {
                name: check_camera(world.kinematics, one, world.joints) is not None
                for name, one in _changed(scene, rng)
            }
        return {"refused": refused}

    settings = {"job": "bench camera", "arm": arm.name, "model": perceiver.identity}
    folder = out or records.default_folder("bench-camera", settings)
    with ranks.job_folder(folder, settings):
        views = records.collect(folder / "views.jsonl", seeds, view, "camera check", ranks)
        counts = {name: sum(one["refused"][name] for one in views) for name in views[0]["refused"]}
        rows = [
            {
                "name": name,
                "ours": 100 * count / len(views),
                "interval": [100 * end for end in wilson_interval(count, len(views))],
                "count": len(views),
                "baseline": 0.0,
                "baseline_name": "no check",
                "unit": "%",
            }
            for name, count in counts.items()
        ]
        return records.write_summary(folder, {"rows": rows}, settings, seeds)
