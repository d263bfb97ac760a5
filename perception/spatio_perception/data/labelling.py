"""Labelling footage once, resumably, with whichever teachers there are."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
from spatio_robot import Camera, Pose, SpatioError
from spatio_robot.utils.progress import track
from spatio_robot.utils.ranks import Ranks

from spatio_perception.data.alignment import align_depth
from spatio_perception.data.boxes import Box, label_boxes, split_name, undistort_box
from spatio_perception.data.dataset import Dataset, Manifest
from spatio_perception.data.footage import Footage, Shot
from spatio_perception.data.labels import DepthLabel, FrameLabels
from spatio_perception.data.masks import label_masks
from spatio_perception.geometry.depth_sensor import register_sensor
from spatio_perception.language.vocabulary import Vocabulary

_IMAGE_SIDE, _DEPTH_SIDE = 1024, 320  # the longest that are stored


@dataclass(frozen=True)
class Estimate:
    """What a depth teacher says of one picture."""

    depth: DepthLabel
    tokens: np.ndarray | None = None
    camera: Camera | None = None  # at any size
    world_from_camera: Pose | None = None


@dataclass(frozen=True)
class Teachers:
    """The models or files that label footage, any of which may be absent.

    The depth, box and token teachers are given the picture as it was taken. ``settings`` records
    which teachers they are.
    """

    depth: Callable[[Shot, np.ndarray], Estimate] | None = None
    boxes: Callable[[Shot, np.ndarray], Sequence[Box] | None] | None = None  # None: cannot tell
    tokens: Callable[[np.ndarray], np.ndarray] | None = None
    containers: Sequence[str] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    wanted: Sequence[str] = ()  # the names that a detector was asked for
    # The (H, W) owners of an undistorted picture's pixels, as in ``MaskLabels``.
    masks: Callable[[Shot, np.ndarray], np.ndarray] | None = None


def label_footage(
    footage: Footage, out: Path, teachers: Teachers, ranks: Ranks
) -> dict[str, object]:
    """Write a training set, and return a summary of its labels."""
    dataset = Dataset(out)
    settings = {
        "job": "label",
        "footage": footage.identity,
        "camera": repr(footage.camera),
        **teachers.settings,
    }
    with ranks.job_folder(out, settings):
        frames = footage.count
        for index, shot in zip(track(range(frames), "Labelling"), footage.shots(), strict=True):
            if index % ranks.count == ranks.index and not dataset.has_frame(index):
                try:
                    dataset.write_frame(index, *label_shot(shot, footage.camera, teachers))
                except SpatioError as error:
                    raise SpatioError(f"{shot.name or f'Frame {shot.number}'}: {error}") from error
        ranks.wait()
        summary, vocabulary = _survey(dataset, frames, teachers.containers)
        summary["never_found"] = [
            name for name in teachers.wanted if split_name(name)[0] not in vocabulary.kinds
        ]
        if ranks.is_first:
            if footage.exchanges:
                dataset.write_exchanges(footage.exchanges())
            dataset.finish(Manifest(frames, vocabulary, masks=teachers.masks is not None))
    return {"folder": str(out), "frames": frames, **summary, "ranks": ranks.count}


def label_shot(
    shot: Shot, camera: Camera | None, teachers: Teachers
) -> tuple[np.ndarray, FrameLabels]:
    """Run the teachers on one frame, and return the undistorted picture and its labels."""
    image = shot.image()
    height, width = image.shape[:2]
    if camera:
        camera.check_size(image)
    estimate = teachers.depth(shot, image) if teachers.depth else None
    boxes = teachers.boxes(shot, image) if teachers.boxes else None
    tokens = teachers.tokens(image) if teachers.tokens else estimate.tokens if estimate else None
    lens = camera or Camera.from_field_of_view(width, height, 1.0)  # with none, nothing to undo
    sensor = register_sensor(shot.sensor(), lens) if shot.sensor else None

    def ideal(values: np.ndarray) -> np.ndarray:
        small = _at_most(values, _DEPTH_SIDE, cv2.INTER_NEAREST_EXACT)
        return lens.resized(*small.shape[::-1]).undistort(small)

    depth = (
        None
        if sensor is None
        else DepthLabel(_at_most(sensor, _DEPTH_SIDE, cv2.INTER_NEAREST_EXACT))
    )
    moved = None
    if estimate:
        taught = estimate.depth
        confidence = None if taught.confidence is None else ideal(taught.confidence)
        aligned = align_depth(
            DepthLabel(ideal(taught.values), taught.kind, confidence), camera, sensor
        )
        depth = depth if depth and aligned.kind != "metric" else _storable(aligned)
        if moved := estimate.world_from_camera:
            # The teacher's cameras move in the units of its depth, and must be rescaled with it.
            scale = np.nanmedian(depth.values) / np.nanmedian(taught.values)
            moved = Pose(moved.rotation, scale * moved.translation)
    if boxes is not None:
        boxes = [undistort_box(box, lens) for box in boxes]
    objects = None if boxes is None else label_boxes(boxes, width / height, camera, depth)
    stored = _at_most(lens.undistort(image), _IMAGE_SIDE, cv2.INTER_AREA)
    known = camera or (estimate.camera if estimate else None)
    known = known and replace(
        known.resized(stored.shape[1], stored.shape[0]), distortion=(), fisheye=False
    )
    masks = None
    if teachers.masks:
        masks = label_masks(teachers.masks(shot, stored), known, depth)
    return stored, FrameLabels(width / height, known, depth, objects, tokens, moved, masks)


def _storable(depth: DepthLabel) -> DepthLabel:
    """Check a depth label, and standardise inverse depth so that it fits in 16-bit floats.

    Its scale and shift are arbitrary anyway.
    """
    if not np.isfinite(depth.values).any():
        raise SpatioError("The teacher gave no valid depth.")
    if depth.kind != "inverse":
        return depth
    centred = depth.values - np.nanmean(depth.values)
    return replace(depth, values=centred / max(float(np.nanstd(centred)), 1e-30))


def _at_most(values: np.ndarray, side: int, interpolation: int) -> np.ndarray:
    scale = min(1.0, side / max(values.shape[:2]))
    size = max(1, round(values.shape[1] * scale)), max(1, round(values.shape[0] * scale))
    return cv2.resize(values, size, interpolation=interpolation)


def _survey(
    dataset: Dataset, frames: int, containers: Sequence[str]
) -> tuple[dict[str, object], Vocabulary]:
    """Return counts of frames by kind of depth and of objects by kind, and the vocabulary."""
    depths: dict[str, int] = {}
    kinds: dict[str, int] = {}
    colours: dict[str, None] = {}
    unnamed = 0
    for labels in map(dataset.labels, range(frames)):
        if labels.depth:
            depths[labels.depth.kind] = depths.get(labels.depth.kind, 0) + 1
        if labels.masks and labels.masks.forms:
            unnamed += len(labels.masks.forms)
        for kind, colour in (
            zip(labels.objects.kind, labels.objects.colour, strict=True) if labels.objects else ()
        ):
            kinds[kind] = kinds.get(kind, 0) + 1
            colours[colour] = None
    hollow = tuple(kind for kind, _ in map(split_name, containers) if kind in kinds)
    return {
        "depth": depths,
        "objects": kinds | ({"masked": unnamed} if unnamed else {}),
    }, Vocabulary(tuple(kinds), tuple(filter(None, colours)), hollow)
