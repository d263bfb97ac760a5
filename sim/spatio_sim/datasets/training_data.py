"""Rendering training sets, with the simulator as the teacher."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from spatio_perception.data.dataset import Dataset, Exchange, Manifest
from spatio_perception.data.labels import DepthLabel, FrameLabels, ObjectLabels
from spatio_robot import SO101, Kinematics
from spatio_robot.utils.progress import track
from spatio_robot.utils.storage import job_folder

from spatio_sim.datasets.questions import TOPICS, sample_question_layout, sample_questions
from spatio_sim.datasets.training_scenes import sample_training_world
from spatio_sim.world.catalogue import VOCABULARY
from spatio_sim.world.world import World

# Episodes are seeded by one integer. These longer keys can never give an episode's random stream.
_SCENE_STREAM, _QUESTION_SCENE_STREAM, _QUESTION_STREAM = 1, 3, 4
MIN_VISIBLE = 0.25
_QUESTIONS_OF_A_KIND = 6


def generate_scenes(folder: Path, frames: int, seed: int) -> None:
    """Write a set for geometry. Run again, it resumes, or adds frames if more are asked for."""
    with job_folder(folder, {"job": "scenes", "seed": seed}):
        dataset, kinematics = Dataset(folder), Kinematics(SO101)
        _render(
            dataset,
            frames,
            lambda index: sample_training_world(stream(seed, _SCENE_STREAM, index), kinematics),
        )
        dataset.finish(Manifest(frames, VOCABULARY))


def generate_questions(folder: Path, frames: int, seed: int) -> None:
    """Write a set whose frames come with spatial questions. It resumes too."""

    def world_of(index: int) -> World:
        return World(sample_question_layout(stream(seed, _QUESTION_SCENE_STREAM, index)))

    def exchange(index: int) -> Exchange:
        rng = stream(seed, _QUESTION_STREAM, index)
        asked = sample_questions(world_of(index), rng, "training", _QUESTIONS_OF_A_KIND)
        return Exchange([index], [[(question.text, question.answer)] for question in asked])

    with job_folder(folder, {"job": "questions", "seed": seed}):
        dataset = Dataset(folder)
        _render(dataset, frames, world_of)
        dataset.write_exchanges(map(exchange, track(range(frames), "Writing questions")))
        dataset.finish(Manifest(frames, VOCABULARY, TOPICS))


def _render(dataset: Dataset, frames: int, world_of: Callable[[int], World]) -> None:
    missing = [index for index in range(frames) if not dataset.has_frame(index)]
    for index in track(missing, "Rendering scenes"):
        with closing(world_of(index)) as world:
            rgb, depth = world.render()
            dataset.write_frame(index, world.expose(rgb), label_world(world, depth))


def stream(seed: int, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def label_world(world: World, depth: np.ndarray) -> FrameLabels:
    items = [world.item(index) for index in range(len(world.layout.items))]
    camera, (height, width) = world.layout.camera, depth.shape
    objects = ObjectLabels.from_poses(
        camera,
        ([item.kind for item in items], [item.colour for item in items]),
        position=np.array([item.position for item in items]).reshape(-1, 3),
        size=np.array([(item.width, item.height) for item in items]).reshape(-1, 2),
        yaw=np.array([item.yaw if item.kind == "cube" else np.nan for item in items]),
        visible=np.array([world.visible_share(index) for index in range(len(items))])
        >= MIN_VISIBLE,
    )
    halved = depth.reshape(height // 2, 2, width // 2, 2).mean(axis=(1, 3))
    return FrameLabels(width / height, camera, DepthLabel(halved), objects)
