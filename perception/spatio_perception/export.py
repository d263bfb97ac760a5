"""Running the model on image files, and writing what it sees beside one another."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from spatio_robot import Camera, SpatioError
from spatio_robot.utils.storage import atomic_path, unused_paths

from spatio_perception.geometry.cloud import write_ply
from spatio_perception.io.depth_files import load_depth
from spatio_perception.io.images import load_image, save_image
from spatio_perception.io.overlay import draw_depth, draw_overlay
from spatio_perception.perceiver import Perceiver
from spatio_perception.scene.perception import Perception
from spatio_perception.scene.world import SceneObject

_SUFFIXES = {
    "depth": ".depth.npy",
    "depth_image": ".depth.png",
    "cloud": ".cloud.ply",
    "overlay": ".overlay.png",
}
_NOTHING = {
    **dict.fromkeys(("id", "label", "pixel", "box", "position", "size", "hollow")),
    "confidence": 0.0,
}


def check_images(
    paths: Sequence[Path], camera: Camera | None, depth_files: Sequence[Path] = ()
) -> None:
    """Fail on the first bad image, before the model loads or anything is written."""
    if depth_files and len(depth_files) != len(paths):
        raise SpatioError(
            f"Give a --depth for each image: there are {len(depth_files)} for {len(paths)}."
        )
    for index, path in enumerate(paths):
        image = load_image(path)
        try:
            if camera:
                camera.check_size(image)
        except SpatioError as error:
            raise SpatioError(f"{path}: {error}") from error
        if depth_files:
            load_depth(depth_files[index], image, camera)


def perceive_file(
    perceiver: Perceiver,
    path: Path,
    camera: Camera | None,
    find: Sequence[str],
    out: Path,
    depth_file: Path | None = None,
) -> dict[str, Any]:
    """Write one image's results under a name that is still free, and describe them."""
    image = load_image(path)
    sensor = load_depth(depth_file, image, camera) if depth_file else None
    perception = perceiver.perceive(image, camera, find=find, sensor_depth=sensor)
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
        "doubt": perception.scene.doubt,
        "modules": dict(perception.scene.notes),
        "all_objects": [describe_object(perception, thing) for thing in perception.scene.objects],
        "objects": [_describe(perception, query) for query in find],
    }


def describe_object(perception: Perception, thing: SceneObject) -> dict[str, Any]:
    """Return JSON values. The pixel and the box are in the picture as it was taken."""
    camera, box = perception.camera, None
    if thing.box is not None:
        corners = thing.box[[[0, 1], [2, 1], [2, 3], [0, 3]]] - 0.5
        taken = np.array([camera.distort_pixel(corner) + 0.5 for corner in corners])
        box = np.append(taken.min(0), taken.max(0)).round().astype(int).tolist()
    return {
        "id": thing.id,
        "label": thing.label,
        "pixel": camera.distort_pixel(thing.pixel).round(2).tolist(),
        "box": box,
        "position": thing.position.round(5).tolist(),
        "size": thing.size.round(5).tolist(),
        "hollow": thing.hollow,
        "confidence": round(thing.confidence, 4),
    }


def _describe(perception: Perception, query: str) -> dict[str, Any]:
    scene = perception.scene
    instances = [describe_object(perception, thing) for thing in scene.matches[query]]
    return {
        "query": query,
        "found": bool(instances),
        "ambiguous": query in scene.ambiguous,
        **(instances[0] if instances else _NOTHING),
        "frame": scene.frame,
        "instances": instances,
    }
