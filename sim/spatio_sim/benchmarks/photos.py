"""The benchmark on real photographs: names, geometry and the gate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from spatio_perception import Perceiver, Scene, SceneObject, load_image
from spatio_perception.detection.pretrained import OWL_VIT, BoxDetector
from spatio_perception.geometry.boxes import overlaps
from spatio_perception.geometry.cloud import heights_above_table
from spatio_perception.geometry.plane import Plane
from spatio_perception.io.depth_files import load_depth
from spatio_robot import Camera, Pose, SpatioError, load_camera
from spatio_robot.utils.ranks import ALONE, Ranks

from spatio_sim.benchmarks import records
from spatio_sim.benchmarks.photo_lists import Photo, identity_of
from spatio_sim.benchmarks.statistics import bootstrap_interval, wilson_interval

PARTS = ("names", "geometry", "gate")
_NEAR = 0.025  # metres
_DIMMING, _BLUR, _TILT = 0.2, 0.01, np.radians(15)  # the blur is a share of the picture's width
_OWL = "OWL-ViT, asked for the phrase"
# A record's key, the row's name, its baseline, and its unit. Each key holds [ours, theirs] pairs.
_ROWS = (
    ("right", "right object", f"{_OWL}, with no more ghosts", "%"),
    ("ghosts", "absent phrase found", _OWL, "%"),
    ("height", "height error from RGB", "a bare table", "mm"),
    ("raised", "table raised", "a bare table", "%"),
    ("placed", "within 25 mm of the sensor's place", "its box's middle, on the table", "%"),
    ("passes", "passes the gate", "no gate", "%"),
    ("dark", "fails it once darkened", "no gate", "%"),
    ("blurred", "fails it once blurred", "no gate", "%"),
    ("tilted", "fails it with a tilted calibration", "no gate", "%"),
)


def check_parts(parts: Sequence[str]) -> list[str]:
    if unknown := set(parts) - set(PARTS):
        raise SpatioError(f"Unknown part {min(unknown)!r}. Choose from {', '.join(PARTS)}.")
    return [part for part in PARTS if part in parts or not parts]


def bench_photos(
    perceiver: Perceiver,
    photos: Sequence[Photo],
    parts: Sequence[str],
    out: Path | None = None,
    ranks: Ranks = ALONE,
) -> dict[str, Any]:
    """Run or resume the benchmark, and return its summary.

    Intervals treat each phrase or object as independent, and in the other rows each photograph.
    """
    settings = {
        "job": "bench photos",
        "parts": list(parts),
        "photos": identity_of(photos),
        "model": perceiver.identity,
    }
    folder = out or records.default_folder("bench-photos", settings)
    owl = cache(
        lambda: BoxDetector(OWL_VIT, perceiver.device, perceiver.model.backbone.model.dtype)
    )
    numbers = range(len(photos))
    with ranks.job_folder(folder, settings):
        scored = records.collect(
            folder / "photos.jsonl",
            numbers,
            lambda number: _score(perceiver, photos[number], number, parts, owl),
            "Photographs",
            ranks,
        )
        pairs = {
            key: np.reshape([pair for one in scored for pair in one.get(key, ())], (-1, 2)).astype(
                float
            )
            for key, *_ in _ROWS
        }
        _accept_baseline(pairs["right"], pairs["ghosts"])
        rows = [_row(pairs[key], key, *words) for key, *words in _ROWS if len(pairs[key])]
        return records.write_summary(
            folder, {"rows": rows, "photos": len(photos)}, settings, numbers
        )


def _accept_baseline(right: np.ndarray, ghosts: np.ndarray) -> None:
    """Threshold OWL-ViT's scores in place, so that it finds as many absent phrases as we do."""
    scores = np.append(np.sort(ghosts[:, 1])[::-1], 0)
    for pairs in (right, ghosts):
        pairs[:, 1] = pairs[:, 1] > scores[int(ghosts[:, 0].sum())]


def _row(pairs: np.ndarray, key: str, name: str, baseline: str, unit: str) -> records.Record:
    ours, scale = pairs[:, 0], 100 if unit == "%" else 1000
    is_mean = key in ("height", "raised")
    interval = (
        bootstrap_interval(ours.tolist(), np.mean)
        if is_mean
        else wilson_interval(int(ours.sum()), len(ours))
    )
    return {
        "name": name,
        "ours": scale * ours.mean(),
        "interval": [scale * end for end in interval],
        "count": len(ours),
        "baseline": scale * pairs[:, 1].mean(),
        "baseline_name": baseline,
        "unit": unit,
    }


def _score(
    perceiver: Perceiver,
    photo: Photo,
    number: int,
    parts: Sequence[str],
    owl: Callable[[], BoxDetector],
) -> records.Record:
    image, camera = load_image(photo.image), load_camera(photo.camera) if photo.camera else None
    named = {
        thing.phrase: thing.box for thing in photo.objects if thing.phrase and "names" in parts
    }
    absent = photo.absent if "names" in parts else []
    has_depth = (
        photo.depth and camera and camera.base_from_camera and {"geometry", "gate"} & set(parts)
    )
    if not (named or absent or has_depth):
        return {}
    # A stream encodes a picture once, however often it is shown.
    stream, find = perceiver.stream(), [*named, *absent]
    seen, record = stream.perceive(image, camera, find=find), {}
    if find:
        record = _score_names(seen.scene, named, absent, image, owl())
    if has_depth and camera and photo.depth and "geometry" in parts:
        sensor = cv2.resize(
            load_depth(photo.depth, image, camera),
            image.shape[1::-1],
            interpolation=cv2.INTER_NEAREST_EXACT,
        )
        boxes = np.reshape([thing.box for thing in photo.objects], (-1, 4))
        sensed = stream.perceive(image, camera, find=find, sensor_depth=sensor).scene
        record |= _score_heights(seen.depth, sensor, camera, boxes)
        record["placed"] = [_score_place(box, seen.scene, sensed, camera) for box in boxes]
    if has_depth and camera and "gate" in parts:
        # It is tilted up, down, left and right in turn.
        axis = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])[number % 4]
        right = camera.pose.rotation[:, 0] * [1, 1, 0] / np.linalg.norm(camera.pose.rotation[:2, 0])
        turn = Rotation.from_rotvec(
            _TILT * (axis[0] * right + axis[1] * np.cross([0, 0, 1], right))
        )
        tilted = Pose(turn.as_matrix() @ camera.pose.rotation, camera.pose.translation)
        spoilt = {
            "dark": ((image * _DIMMING).astype(np.uint8), camera),
            "blurred": (cv2.GaussianBlur(image, (0, 0), _BLUR * camera.width), camera),
            "tilted": (image, replace(camera, base_from_camera=tilted)),
        }
        record["passes"] = [[seen.scene.familiar, True]]
        record |= {
            key: [[not stream.perceive(*view).scene.familiar, False]]
            for key, view in spoilt.items()
        }
    return record


def _score_names(
    scene: Scene,
    named: dict[str, tuple[int, int, int, int]],
    absent: Sequence[str],
    image: np.ndarray,
    owl: BoxDetector,
) -> records.Record:
    def is_in(pixel: np.ndarray, box: Sequence[int]) -> bool:
        return bool((box[:2] <= pixel).all() and (pixel <= box[2:]).all())

    boxes, scores = owl.best_boxes(image, [*named, *absent])
    right = [
        [
            (best := scene.best(phrase)) is not None and is_in(best.pixel, box),
            float(score) * is_in((theirs[:2] + theirs[2:]) / 2, box),
        ]
        for (phrase, box), theirs, score in zip(named.items(), boxes, scores, strict=False)
    ]
    ghosts = [
        [bool(scene.matches[phrase]), float(score)]
        for phrase, score in zip(absent, scores[len(named) :], strict=True)
    ]
    return {"right": right, "ghosts": ghosts}


def _score_heights(
    depth: np.ndarray, sensor: np.ndarray, camera: Camera, boxes: np.ndarray
) -> records.Record:
    """Return the mean height error on objects, and the share of the table that seems raised.

    Object pixels are those in the boxes that the sensor puts 15 to 300 mm above the table.
    """
    true, ours = (heights_above_table(values, camera) for values in (sensor, depth))
    valid, boxed = (sensor > 0.15) & (sensor < 1.5), np.zeros(sensor.shape, bool)
    for left, top, right, bottom in boxes:
        boxed[top:bottom, left:right] = True
    things, table = valid & boxed & (true > 0.015) & (true < 0.3), valid & (np.abs(true) < 0.006)
    return {
        "height": [[float(np.abs(ours - true)[things].mean()), float(true[things].mean())]]
        if things.any()
        else [],
        "raised": [[float((ours[table] > 0.015).mean()), 0.0]] if table.any() else [],
    }


def _score_place(box: np.ndarray, seen: Scene, sensed: Scene, camera: Camera) -> list[bool]:
    """Return whether our position of an object, and the baseline's, are near the sensor's.

    A labelled object that was not found counts as misplaced.
    """

    def found(scene: Scene) -> SceneObject | None:
        fits = [
            (overlaps(box[None], one.box[None]).item(), one)
            for one in scene.objects
            if one.box is not None
        ]
        fit, best = max(fits, key=lambda pair: pair[0], default=(0, None))
        return best if fit > 0.5 else None

    ours, truth, table = found(seen), found(sensed), Plane.of(camera)
    if ours is None or truth is None or table is None:
        return [False, False]
    ray = camera.rays((box[:2] + box[2:]) / 2)
    flat = camera.pose.apply(ray * table.depth_along(ray))
    return [bool(np.linalg.norm(place - truth.position) < _NEAR) for place in (ours.position, flat)]
