"""A training set on disk.

``frames/N.jpg`` and ``frames/N.safetensors`` hold frame N and its labels, and ``exchanges.jsonl``
any questions about the frames. ``dataset.json`` is written last, and marks the set as whole.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from spatio_robot import Camera, Pose, SpatioError
from spatio_robot.utils.storage import atomic_path, read_document, write_document

from spatio_perception.data.labels import DepthLabel, FrameLabels, MaskLabels, ObjectLabels
from spatio_perception.io.images import load_image, save_image
from spatio_perception.language.vocabulary import Vocabulary

MANIFEST = "dataset.json"
_MASK_ARRAYS = ("owners", "boxes", "traits")
_EXCHANGES = "exchanges.jsonl"
_INTRINSICS = ("width", "height", "fx", "fy", "cx", "cy", "table_height")

Thread = Sequence[Sequence[str]]  # one conversation's questions, each with its answer


@dataclass(frozen=True)
class Exchange:
    """Some frames, and separate conversations about them. With ``times`` they are a video's."""

    frames: Sequence[int]
    threads: Sequence[Thread]
    times: Sequence[float] | None = None
    duration: float = 0.0


@dataclass(frozen=True)
class Manifest:
    frames: int
    vocabulary: Vocabulary
    topics: tuple[str, ...] = ()  # of its questions, if they are all on some that the reader knows
    masks: bool = False  # whether its frames have them, and so can train an open-vocabulary model


class Dataset:
    """Reads and writes the training set in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, index: int, suffix: str) -> Path:
        return self.folder / "frames" / f"{index:06d}{suffix}"

    def has_frame(self, index: int) -> bool:
        return self._path(index, ".safetensors").exists()

    def image_path(self, index: int) -> Path:
        return self._path(index, ".jpg")

    def image(self, index: int) -> np.ndarray:
        return load_image(self.image_path(index))

    def write_frame(self, index: int, image: np.ndarray, labels: FrameLabels) -> None:
        save_image(self.image_path(index), image, quality=95, subsampling=0)
        self.write_labels(index, labels)

    def write_labels(self, index: int, labels: FrameLabels) -> None:
        arrays, notes = _pack(labels)
        with atomic_path(self._path(index, ".safetensors")) as scratch:
            contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
            save_file(contiguous, scratch, {"labels": json.dumps(notes)})

    def labels(self, index: int) -> FrameLabels:
        path = self._path(index, ".safetensors")
        try:
            with safe_open(path, "np") as file:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                return _unpack(arrays, json.loads(file.metadata()["labels"]))
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise SpatioError(
                f"{path} is missing or damaged. Delete it, and repeat the command that made the set."
            ) from error

    def write_exchanges(self, exchanges: Iterable[Exchange]) -> None:
        with atomic_path(self.folder / _EXCHANGES) as scratch, scratch.open("w") as file:
            file.writelines(json.dumps(asdict(exchange)) + "\n" for exchange in exchanges)

    @cached_property
    def _line_starts(self) -> np.ndarray:
        if not (self.folder / _EXCHANGES).exists():
            return np.zeros(1, int)
        with (self.folder / _EXCHANGES).open("rb") as file:
            return np.append(0, np.fromiter(map(len, file), int).cumsum())

    @property
    def exchange_count(self) -> int:
        return len(self._line_starts) - 1

    def exchange(self, index: int) -> Exchange:
        with (self.folder / _EXCHANGES).open("rb") as file:
            file.seek(self._line_starts[index])
            try:
                return Exchange(**json.loads(file.readline()))
            except (TypeError, ValueError) as error:
                raise SpatioError(f"{file.name}, line {index + 1}, is damaged.") from error

    def finish(self, manifest: Manifest) -> None:
        write_document(self.folder / MANIFEST, asdict(manifest))

    @cached_property
    def manifest(self) -> Manifest:
        if not (self.folder / MANIFEST).exists():
            raise SpatioError(
                f"{self.folder} is not a finished training set. Make or resume one with "
                "spatio data scenes, spatio data questions or spatio data label."
            )
        content = read_document(self.folder / MANIFEST)
        words = {name: tuple(names) for name, names in content["vocabulary"].items()}
        return Manifest(
            content["frames"],
            Vocabulary(**words),
            tuple(content["topics"]),
            content.get("masks", False),
        )


def _pack(labels: FrameLabels) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    arrays: dict[str, np.ndarray] = {}
    notes: dict[str, Any] = {"aspect": labels.aspect}
    poses = {"world_from_camera": labels.world_from_camera}
    if camera := labels.camera:
        notes["camera"] = {name: np.asarray(getattr(camera, name)).item() for name in _INTRINSICS}
        poses["base_from_camera"] = camera.base_from_camera
    for name, pose in poses.items():
        if pose is not None:
            arrays[name] = np.concatenate([pose.translation, pose.quaternion_xyzw])
    if depth := labels.depth:
        arrays["depth"], notes["depth"] = depth.values.astype(np.float16), depth.kind
        if depth.confidence is not None:
            arrays["confidence"] = depth.confidence.astype(np.float16)
    if labels.tokens is not None:
        arrays["tokens"] = labels.tokens.astype(np.float16)
    if labels.objects is not None:
        columns = asdict(labels.objects)
        notes["names"] = {name: list(columns.pop(name)) for name in ("kind", "colour")}
        arrays |= columns
    if masks := labels.masks:
        notes["masks"] = {"forms": list(masks.forms), "colours": list(masks.colours)}
        arrays |= {name: getattr(masks, name) for name in _MASK_ARRAYS}
    return arrays, notes


def _unpack(arrays: dict[str, Any], notes: dict[str, Any]) -> FrameLabels:
    def pose(name: str) -> Pose | None:
        return Pose.from_quaternion(*np.split(arrays.pop(name), [3])) if name in arrays else None

    def image(name: str) -> Any:
        return arrays.pop(name).astype(np.float32) if name in arrays else None

    camera = notes.get("camera") and Camera(
        **notes["camera"], base_from_camera=pose("base_from_camera")
    )
    depth = (
        DepthLabel(image("depth"), notes["depth"], image("confidence"))
        if "depth" in notes
        else None
    )
    tokens, world_from_camera = image("tokens"), pose("world_from_camera")
    masks = notes.get("masks") and MaskLabels(*map(arrays.pop, _MASK_ARRAYS), **notes["masks"])
    objects = ObjectLabels(**notes["names"], **arrays) if "names" in notes else None
    return FrameLabels(notes["aspect"], camera, depth, objects, tokens, world_from_camera, masks)
