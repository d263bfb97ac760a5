"""Writing a tabletop question set, in the layout that ``spatio vsi run --data`` reads."""

from __future__ import annotations

import json
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from spatio_perception.vsi.dataset import QUESTIONS_FILE
from spatio_robot import Camera, SpatioError
from spatio_robot.utils.progress import track
from spatio_robot.utils.storage import job_folder, write_text

from spatio_sim.datasets.tabletop.questions import Row, UnsuitableTableError, ask_about
from spatio_sim.datasets.tabletop.scenes import FPS, flight, sample_table, visibility
from spatio_sim.rendering.video import encode_video
from spatio_sim.world.world import World

DATASET = "tabletop"
_STREAM = 4


def draw_table(seed: int, number: int) -> tuple[World, list[Camera], list[Row]]:
    """Return the world, cameras and questions of a random table that allows every question type."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(_STREAM, number)))
    while True:
        # SpatioError here means that the objects drawn did not fit on the table.
        with suppress(UnsuitableTableError, SpatioError):
            world, cameras = World(sample_table(rng, number)), flight(rng)
            questions = ask_about(world.layout.items, visibility(world, cameras), rng, number)
            return world, cameras, questions


def generate_tabletop(folder: Path, videos: int, seed: int) -> int:
    """Write the videos and questions, and return the number of questions.

    Run again, it resumes or adds videos, and never drops any.
    """
    rows: list[Row] = []
    with job_folder(folder, {"job": DATASET, "seed": seed}):
        videos = max(videos, len(list(folder.glob(f"{DATASET}/table*.mp4"))))
        for number in track(range(videos), "Filming tables"):
            world, cameras, questions = draw_table(seed, number)
            name = f"table{number:05d}"
            with closing(world):
                if not (video := folder / DATASET / f"{name}.mp4").exists():
                    size = cameras[0].width, cameras[0].height
                    frames = (world.expose(world.render(camera)[0]) for camera in cameras)
                    encode_video(video, frames, size, FPS)
            for row in questions:
                rows.append({"id": len(rows), "dataset": DATASET, "scene_name": name, **row})
        write_text(folder / QUESTIONS_FILE, "".join(json.dumps(row) + "\n" for row in rows))
    return len(rows)
