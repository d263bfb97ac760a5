"""Rendering a training set, with the simulator as the teacher."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from spatio_perception.training.dataset import Dataset, FrameLabels, ObjectLabels
from spatio_robot import SO101, Kinematics
from spatio_robot.progress import track
from spatio_robot.storage import job_folder

from spatio_sim.catalogue import COLOURS, KINDS
from spatio_sim.language.sentences import training_sentence
from spatio_sim.training_scenes import sample_training_world
from spatio_sim.world import World

# Episodes are seeded by one integer. These longer keys can never give an episode's random stream.
_FRAME_STREAM, _SENTENCE_STREAM = 1, 2


def generate_dataset(folder: Path, frames: int, sentences: int, seed: int) -> None:
    """Write a training set. Run again, it resumes, or adds frames if more are asked for."""
    with job_folder(folder, {"job": "scenes", "seed": seed}):
        dataset, kinematics = Dataset(folder), Kinematics(SO101)
        missing = [index for index in range(frames) if not dataset.has_frame(index)]
        for index in track(missing, "Rendering scenes"):
            world = sample_training_world(_stream(seed, _FRAME_STREAM, index), kinematics)
            rgb, depth = world.render()
            dataset.write_frame(index, world.expose(rgb), label_world(world, depth))
            world.close()
        rng = _stream(seed, _SENTENCE_STREAM)
        dataset.write_sentences(training_sentence(rng) for _ in range(sentences))
        dataset.finish(frames, KINDS, COLOURS)


def _stream(seed: int, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def label_world(world: World, depth: np.ndarray) -> FrameLabels:
    items = [world.item(index) for index in range(len(world.layout.items))]
    objects = ObjectLabels(
        kind=np.array([KINDS.index(item.kind) for item in items], np.int64),
        colour=np.array([COLOURS.index(item.colour) for item in items], np.int64),
        position=np.array([item.position for item in items]).reshape(-1, 3),
        size=np.array([(item.width, item.height) for item in items]).reshape(-1, 2),
        yaw=np.array([item.yaw if item.kind == "cube" else np.nan for item in items]),
        visible=np.array([world.visible_share(index) for index in range(len(items))]),
    )
    height, width = depth.shape
    halved = depth.reshape(height // 2, 2, width // 2, 2).mean(axis=(1, 3))
    return FrameLabels(world.layout.camera, halved, objects)
