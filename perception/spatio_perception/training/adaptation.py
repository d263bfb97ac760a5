"""Fitting a model to one table and one camera: capture, label, fine-tune, and measure."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from spatio_robot import Camera, SpatioError
from spatio_robot.utils.progress import track
from spatio_robot.utils.ranks import Ranks
from spatio_robot.utils.storage import job_folder, read_document, write_document

from spatio_perception import checkpoint
from spatio_perception.data.dataset import Dataset
from spatio_perception.data.footage import Choice, Footage
from spatio_perception.data.labelling import Teachers, label_footage
from spatio_perception.data.labels import FrameLabels
from spatio_perception.data.preview import write_preview
from spatio_perception.data.sources import open_footage
from spatio_perception.geometry.boxes import areas, overlaps
from spatio_perception.perceiver import Perceiver
from spatio_perception.scene.perception import Perception
from spatio_perception.training import stages
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.recipe import Recipe


@dataclass(frozen=True)
class Table:
    """The table to adapt to, and who can say what is on it."""

    camera: Camera
    frames: int
    capture: Callable[[Path], None]  # fills a folder with that many frames, unless it is full
    teachers: Callable[[Footage], Teachers]


def adapt(
    table: Table, start: Path, out: Path, recipe: Recipe, compute: stages.Compute
) -> dict[str, Any]:
    """Run or resume. The errors are on frames that were not trained on, against their labels."""
    with job_folder(out, {"job": "adapt", "camera": repr(table.camera), "frames": table.frames}):
        table.capture(out / "frames")
        footage, dataset = (
            open_footage(out / "frames", Choice(table.frames), table.camera),
            Dataset(out / "labels"),
        )
        labels = label_footage(footage, dataset.folder, table.teachers(footage), Ranks())
        write_preview(dataset, dataset.folder / "preview.png")
        if not (labels["objects"] or dataset.manifest.masks):
            raise SpatioError(
                f"The teacher found no objects in {out / 'frames'}. Delete {dataset.folder}, and "
                "repeat this with other names, a lower --threshold or a --coco file."
            )
        model = Path(stages.train([dataset.folder], out / "train", recipe, start, compute)["model"])
        weights = checkpoint.fingerprint(model)
        if (
            not (out / "report.json").exists()
            or read_document(out / "report.json")["weights"] != weights
        ):
            corpus = Corpus([dataset])
            errors = {
                name: _held_out_errors(
                    Perceiver.load(folder, compute.device, compute.dtype), corpus
                )
                for name, folder in (("before", start), ("after", model))
            }
            summary = {
                "weights": weights,
                "labels": labels,
                "held_out_frames": len(corpus.labelled.held_out),
            }
            write_document(out / "report.json", summary | errors)
        return {
            "model": str(model),
            "preview": str(dataset.folder / "preview.png"),
            **read_document(out / "report.json"),
        }


def _held_out_errors(perceiver: Perceiver, corpus: Corpus) -> dict[str, float | None]:
    columns: dict[str, list[float]] = {"depth_abs_rel": [], "objects_found": [], "familiar": []}
    for frame in track(corpus.labelled.held_out.tolist(), "Measuring"):
        labels = corpus.labels(frame)
        seen = perceiver.perceive(corpus.image(frame), labels.camera)
        columns["familiar"].append(seen.scene.familiar)
        columns["objects_found"] += _found(seen, labels)
        if labels.depth and labels.depth.kind == "metric":
            predicted = cv2.resize(seen.raw_depth, labels.depth.values.shape[::-1])
            columns["depth_abs_rel"].append(np.nanmean(np.abs(predicted / labels.depth.values - 1)))
    return {name: float(np.mean(values)) if values else None for name, values in columns.items()}


def _found(seen: Perception, labels: FrameLabels) -> list[bool]:
    """For each labelled object, whether one of its kind was seen within half its width.

    One that has a mask and no kind is found if some object has about the same box.
    """
    objects, size = labels.objects, np.array([seen.camera.width, seen.camera.height])
    if labels.masks:
        found = np.reshape([thing.box for thing in seen.scene.objects], (-1, 4))
        boxes = labels.masks.visible_boxes()
        return (overlaps(boxes[areas(boxes) > 0], found).max(1, initial=0) > 0.5).tolist()
    if objects is None:
        return []
    return [
        any(
            thing.kind == objects.kind[row]
            and np.linalg.norm(thing.pixel + 0.5 - objects.centre[row] * size)
            < objects.extent[row, 0] * size[0] / 2
            for thing in seen.scene.objects
        )
        for row in np.flatnonzero(objects.visible).tolist()
    ]
