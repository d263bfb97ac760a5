"""The training set for answers: tables of things at their usual sizes, with metric depth.

In the everyday set, shapes grow with the view, so its pictures say little about their scale.
"""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from spatio_perception.data.dataset import Dataset, Exchange, Manifest
from spatio_perception.data.labels import DepthLabel, FrameLabels
from spatio_perception.geometry.cloud import heights_above_table
from spatio_perception.language.vocabulary import Vocabulary
from spatio_robot import Camera, Pose
from spatio_robot.utils.progress import track
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.datasets.arrangement import TARGET, Placed, sample_view, slide_free, spot_in_view
from spatio_sim.datasets.photography import photograph
from spatio_sim.datasets.piles import stack_on
from spatio_sim.datasets.shapes import sample_shape, turn
from spatio_sim.datasets.staging import build_stage, sample_robot
from spatio_sim.datasets.training_data import stream
from spatio_sim.rendering.renderer import Renderer

_STREAM = 6
_CYCLE = 8  # frames, of which the last two show one table
_STEP = 0.012  # metres by which a shape slides out of another's way


def generate_life_size(folder: Path, frames: int, seed: int, ranks: Ranks = ALONE) -> None:
    """Write the set. Run again, it resumes, or adds frames if more are asked for."""
    tables = [
        [first, first + 1][: frames - first] if first % _CYCLE == _CYCLE - 2 else [first]
        for first in range(frames)
        if first % _CYCLE != _CYCLE - 1
    ]
    with ranks.job_folder(folder, {"job": "life-size", "seed": seed}):
        dataset = Dataset(folder)
        missing = [own for own in ranks.share(tables) if not all(map(dataset.has_frame, own))]
        for own in track(missing, "Rendering tables"):
            views = sample_views(stream(seed, _STREAM, own[0]), len(own))
            for index, view in zip(own, views, strict=True):
                dataset.write_frame(index, *view)
        ranks.wait()
        if ranks.is_first:
            dataset.write_exchanges(Exchange(own, []) for own in tables if len(own) > 1)
            dataset.finish(Manifest(frames, Vocabulary((), ())))


def sample_views(rng: np.random.Generator, count: int) -> list[tuple[np.ndarray, FrameLabels]]:
    """Return ``count`` pictures of one random table, each with its camera and its depth."""
    camera, (robot, keep_clear) = sample_view(rng), sample_robot(rng)
    stage = build_stage(rng, _lay_out(rng, camera, keep_clear), camera, robot, True)
    views = []
    with closing(Renderer(stage.model)) as renderer:
        for _ in range(count):
            rgb, depth = renderer.render(stage.data, camera)
            labels = FrameLabels(camera.width / camera.height, camera, DepthLabel(depth))
            views.append((photograph(rng, rgb, heights_above_table(depth, camera)), labels))
            camera = _moved(rng, camera)
    return views


def _moved(rng: np.random.Generator, camera: Camera) -> Camera:
    """Return the camera after a step round the table, and towards it or away."""
    outward = turn("z", rng.uniform(-0.5, 0.5)) @ (camera.pose.translation - TARGET)
    eye = TARGET + rng.uniform(0.75, 1.2) * outward
    return replace(camera, base_from_camera=Pose.looking_at(eye, TARGET, rng.laplace(0, 0.05)))


def _lay_out(rng: np.random.Generator, camera: Camera, keep_clear: float) -> list[Placed]:
    """Place 1 to 18 shapes, scattered, gathered or stacked. A wider view tends to hold more."""
    view = np.linalg.norm(camera.pose.translation - TARGET) * camera.width / camera.fx
    count, crowding = np.clip(round(8 * view * rng.lognormal(0, 0.55)), 1, 18), rng.random()
    placed: list[Placed] = []
    for _ in range(count):
        shape, yaw = sample_shape(rng), rng.uniform(-np.pi, np.pi)
        if rng.random() < 0.4 * crowding and (stacked := stack_on(rng, shape, yaw, placed)):
            placed.append(stacked)
            continue
        start = TARGET if rng.random() < crowding else spot_in_view(rng, camera)
        step = _STEP * turn("z", rng.uniform(-np.pi, np.pi))[:, 0]
        if free := slide_free(shape, yaw, start, step, placed, keep_clear):
            placed.append(free)
    return placed
