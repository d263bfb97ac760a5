"""Running the model on image files, and writing what it sees beside one another."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from spatio_robot import Camera, SpatioError
from spatio_robot.storage import atomic_path, unused_paths

from spatio_perception.geometry.cloud import write_ply
from spatio_perception.io.images import load_image, save_image
from spatio_perception.io.overlay import draw_depth, draw_overlay
from spatio_perception.perceiver import Perceiver, Perception

_SUFFIXES = {
    "depth": ".depth.npy",
    "depth_image": ".depth.png",
    "cloud": ".cloud.ply",
    "overlay": ".overlay.png",
}


def check_images(paths: Sequence[Path], camera: Camera | None) -> None:
    """Fail on the first bad image, before the model loads or anything is written."""
    for path in paths:
        image = load_image(path)
        try:
            if camera:
                camera.check_size(image)
        except SpatioError as error:
            raise SpatioError(f"{path}: {error}") from error


def perceive_file(
    perceiver: Perceiver, path: Path, camera: Camera | None, find: Sequence[str], out: Path
) -> dict[str, Any]:
    """Write one image's results under a name that is still free, and describe them."""
    perception = perceiver.perceive(load_image(path), camera, find=find)
    with unused_paths(out, path.stem, _SUFFIXES) as files:
        depth = perception.camera.distort(perception.depth)
        with atomic_path(files["depth"]) as scratch:
            np.save(scratch, depth)
        save_image(files["depth_image"], draw_depth(depth))
        save_image(files["overlay"], draw_overlay(perception))
        write_ply(files["cloud"], perception.depth, perception.image, perception.camera)
    return {
        "image": str(path),
        **{name: str(file) for name, file in files.items()},
        "aligned": perception.scene.aligned,
        "familiar": perception.scene.familiar,
        "novelty": round(perception.novelty, 3),
        "objects": [_describe(perception, query) for query in find],
    }


def _describe(perception: Perception, query: str) -> dict[str, Any]:
    scene = perception.scene
    instances = [
        {
            "label": thing.label,
            "pixel": perception.camera.distort_pixel(thing.pixel).round(2).tolist(),
            "position": thing.position.round(5).tolist(),
            "confidence": round(thing.confidence, 4),
        }
        for thing in scene.matches[query]
    ]
    best = (
        instances[0]
        if instances
        else {"label": None, "pixel": None, "position": None, "confidence": 0.0}
    )
    return {
        "query": query,
        "found": bool(instances),
        **best,
        "frame": scene.frame,
        "instances": instances,
    }
