"""What a stage leaves for people to look at: loss curves, and samples of depth."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, StrictUndefined
from spatio_robot.utils.storage import write_text

from spatio_perception.data.labels import DepthLabel
from spatio_perception.data.preview import TILE, depth_tile
from spatio_perception.io.images import save_image
from spatio_perception.training.loop import Curves
from spatio_perception.training.vision import VisionTrainer

_POINTS = 100
_SAMPLES = 4


def write_curves(folder: Path, curves: Curves) -> None:
    """``losses.csv`` has every step, and ``losses.svg`` shows their running means."""
    table = np.array([curve.numpy() for curve in curves.values()])
    rows = (
        ",".join([str(step), *(f"{value:.5g}" for value in row)])
        for step, row in enumerate(table.T, 1)
    )
    write_text(folder / "losses.csv", "\n".join([",".join(["step", *curves]), *rows, ""]))
    panels = []
    for name, values in zip(curves, table, strict=True):
        steps = np.flatnonzero(np.isfinite(values))
        groups = np.array_split(steps, min(_POINTS, len(steps)))
        x, y = np.array([(group.mean() / len(values), values[group].mean()) for group in groups]).T
        panels.append(
            (name, y.min(), y.max(), zip(x, (y - y.min()) / (np.ptp(y) or 1), strict=True))
        )
    source = Path(__file__).with_name("curves.svg").read_text()
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    write_text(folder / "losses.svg", template.render(panels=panels, steps=table.shape[-1]))


def write_depth_samples(path: Path, vision: VisionTrainer) -> None:
    """A row for each of the last few frames, which are held out: picture, label and prediction."""
    rows = []
    for frame in range(vision.corpus.frames)[-_SAMPLES:]:
        image, labels = vision.corpus.image(frame), vision.corpus.labels(frame)
        predicted = DepthLabel(
            vision.model.see(vision.encoded([[frame]]), image, labels.camera).depth
        )
        rows.append(
            np.hstack([cv2.resize(image, TILE), depth_tile(labels.depth), depth_tile(predicted)])
        )
    save_image(path, np.vstack(rows))
