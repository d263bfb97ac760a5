"""A training set on disk: labelled frames, and sentences with their meanings.

``frames/N.jpg`` and ``frames/N.safetensors`` hold frame N, and ``sentences.jsonl`` the sentences.
``dataset.json`` is written last, and marks the set as whole.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file
from spatio_robot import Camera, Pose, SpatioError
from spatio_robot.storage import atomic_path, read_document, write_document, write_text


@dataclass(frozen=True)
class ObjectLabels:
    """One row per object, in the base frame, whose z = 0 is the table. Metres and radians."""

    kind: np.ndarray  # (N,) index into the set's kinds
    colour: np.ndarray  # (N,) index into the set's colours
    position: np.ndarray  # (N, 3) centre
    size: np.ndarray  # (N, 2) width and height
    yaw: np.ndarray  # (N,) NaN for round things
    visible: np.ndarray  # (N,) share in view, 0 to 1


@dataclass(frozen=True)
class FrameLabels:
    camera: Camera
    depth: np.ndarray  # (h, w) metres over the whole image, at any resolution
    objects: ObjectLabels


@dataclass(frozen=True)
class Mention:
    """Characters ``start`` to ``end`` name a thing. A facet is a name, "any" or "unknown"."""

    start: int
    end: int
    colour: str
    kind: str


@dataclass(frozen=True)
class Sentence:
    """``verb`` is "lift", "put", "name" for a bare phrase, or "other" for what no skill does."""

    text: str
    verb: str
    object: Mention | None
    destination: Mention | None


def training_frames(frames: int) -> int:
    """How many frames are trained on. The last few are kept for validation."""
    return frames - max(1, min(192, frames // 20))


class Dataset:
    """Reads and writes one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, index: int, suffix: str) -> Path:
        return self.folder / "frames" / f"{index:06d}{suffix}"

    def has_frame(self, index: int) -> bool:
        return self._path(index, ".safetensors").exists()

    def write_frame(self, index: int, image: np.ndarray, labels: FrameLabels) -> None:
        with atomic_path(self._path(index, ".jpg")) as scratch:
            Image.fromarray(image).save(scratch, quality=95, subsampling=0)
        camera = labels.camera
        arrays = {
            "depth": labels.depth.astype(np.float16),
            "intrinsics": np.array(
                [camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy]
            ),
            "base_from_camera": np.concatenate(
                [camera.pose.translation, camera.pose.quaternion_xyzw]
            ),
            **asdict(labels.objects),
        }
        with atomic_path(self._path(index, ".safetensors")) as scratch:
            save_file(
                {name: np.ascontiguousarray(array) for name, array in arrays.items()}, scratch
            )

    def image_path(self, index: int) -> Path:
        return self._path(index, ".jpg")

    def labels(self, index: int) -> FrameLabels:
        arrays = load_file(self._path(index, ".safetensors"))
        width, height, fx, fy, cx, cy = arrays.pop("intrinsics").tolist()
        pose = Pose.from_quaternion(*np.split(arrays.pop("base_from_camera"), [3]))
        camera = Camera(int(width), int(height), fx, fy, cx, cy, base_from_camera=pose)
        return FrameLabels(camera, arrays.pop("depth").astype(np.float32), ObjectLabels(**arrays))

    def write_sentences(self, sentences: Iterable[Sentence]) -> None:
        lines = (json.dumps(asdict(sentence)) + "\n" for sentence in sentences)
        write_text(self.folder / "sentences.jsonl", "".join(lines))

    def sentences(self) -> list[Sentence]:
        lines = (self.folder / "sentences.jsonl").read_text(encoding="utf-8").splitlines()
        return [
            Sentence(
                row["text"],
                row["verb"],
                row["object"] and Mention(**row["object"]),
                row["destination"] and Mention(**row["destination"]),
            )
            for row in map(json.loads, lines)
        ]

    def finish(self, frames: int, kinds: Sequence[str], colours: Sequence[str]) -> None:
        write_document(
            self.folder / "dataset.json", {"frames": frames, "kinds": kinds, "colours": colours}
        )

    def contents(self) -> tuple[int, tuple[str, ...], tuple[str, ...]]:
        """The number of frames, the kinds and the colours."""
        if not (self.folder / "dataset.json").exists():
            raise SpatioError(
                f"{self.folder} is not a finished training set. "
                f"Make or resume one with: spatio data scenes --out {self.folder}"
            )
        manifest = read_document(self.folder / "dataset.json")
        return manifest["frames"], tuple(manifest["kinds"]), tuple(manifest["colours"])
