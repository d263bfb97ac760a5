"""Errors of position in real RGB pictures, against the centres that a depth sensor gives."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from spatio_perception import load_image
from spatio_perception.geometry.boxes import overlaps
from spatio_perception.io.depth_files import load_depth
from spatio_robot import SpatioError, load_camera
from spatio_sim.benchmarks.photo_lists import Photo, identity_of, read_photos
from spatio_sim.benchmarks.records import Record

from spatio_research.methods.geometric_conformal import plugin
from spatio_research.study.study import Study

_SAME_BOX = 0.5


def _record(study: Study, photo: Photo) -> Record:
    """Each labelled object that both looks find gives its features, and its error along ``ray_axes``."""
    assert photo.camera and photo.depth
    image, camera = load_image(photo.image), load_camera(photo.camera)
    stream, boxes = study.perceiver.stream(), np.array([one.box for one in photo.objects])
    if camera.base_from_camera is None:
        return {"features": [], "errors": []}
    depth = cv2.resize(
        load_depth(photo.depth, image, camera),
        image.shape[1::-1],
        interpolation=cv2.INTER_NEAREST_EXACT,
    )
    looks = [
        stream.perceive(image, camera, sensor_depth=one).scene.objects for one in (None, depth)
    ]
    fits = [overlaps(boxes, np.reshape([one.box for one in own], (-1, 4))) for own in looks]
    pairs = [
        (looks[0][first.argmax()], looks[1][second.argmax()])
        for first, second in zip(*fits, strict=True)
        if min(first.max(initial=0), second.max(initial=0)) > _SAME_BOX
    ]
    return {
        "features": [plugin.scale_features(seen, camera, True).tolist() for seen, _ in pairs],
        "errors": [
            (plugin.ray_axes(seen, camera.pose) @ (sensed.position - seen.position)).tolist()
            for seen, sensed in pairs
        ],
    }


def scaled_errors(
    study: Study, frames: Path, arrays: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, 3) errors, scaled and whitened by a fit's ``arrays``, and the photograph of each."""
    photos = [one for one in read_photos(frames) if one.camera and one.depth and one.objects]
    if not (photos and study.is_open):
        raise SpatioError(
            "frames needs the default sort of model, and photographs with boxes, depth and a calibration."
        )
    name = f"sensed-{identity_of(photos)}"
    records = study.records(name, len(photos), lambda number: _record(study, photos[number]))
    groups = np.array([one["seed"] for one in records for _ in one["errors"]])
    if not len(groups):
        raise SpatioError(f"No labelled object of {frames} was found with a camera's pose.")
    features, errors = (
        np.array([row for one in records for row in one[key]]) for key in ("features", "errors")
    )
    sizes = plugin.expected_error(features, arrays["scale"])
    return errors / sizes[:, None] @ arrays["whitener"], groups
