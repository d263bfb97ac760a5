"""A LeRobot data set on disk, as footage."""

from __future__ import annotations

import shlex
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import constants
from spatio_robot import SpatioError
from spatio_robot.drivers.so101.extra import import_lerobot

from spatio_perception.data.footage import Choice, Footage, Shot, choose_stream, file_identity
from spatio_perception.model.hub import read_json


def picture_keys(folder: Path) -> tuple[list[str], list[str]]:
    """Return the names of the data set's colour columns, and of its depth columns."""
    features = read_json(folder / "meta" / "info.json").get("features", {})
    pictures = {
        name: (feature.get("info") or {})
        for name, feature in features.items()
        if feature.get("dtype") in ("image", "video")
    }
    depths = [name for name, info in pictures.items() if info.get("is_depth_map")]
    return [name for name in pictures if name not in depths], depths


def set_identity(folder: Path) -> str:
    return file_identity(sorted(path for path in (folder / "meta").rglob("*") if path.is_file()))


def to_rgb(picture: Any) -> np.ndarray:
    """Convert LeRobot's (3, H, W) tensor of 0 to 1 to an (H, W, 3) uint8 array."""
    return (255 * picture).round().byte().permute(1, 2, 0).contiguous().cpu().numpy()


def open_lerobot(folder: Path, choice: Choice) -> Footage:
    colours, depths = picture_keys(folder)
    key = choose_stream(choice.stream, colours, "--stream")
    depth_key = choice.depth_stream and choose_stream(choice.depth_stream, depths, "--depth-stream")
    dataset = load_lerobot(folder)
    row = lru_cache(maxsize=1)(dataset.__getitem__)

    def image(number: int) -> np.ndarray:
        return to_rgb(row(number)[key])

    def sensor(number: int) -> np.ndarray:
        return row(number)[depth_key][0].numpy()

    return choice.of(
        set_identity(folder),
        len(dataset),
        lambda number: Shot(
            partial(image, number), sensor=partial(sensor, number) if depth_key else None
        ),
    )


def load_lerobot(folder: Path) -> Any:
    if read_json(folder / "meta" / "info.json").get("codebase_version") == "v2.1":
        raise SpatioError(
            f"{folder} is in LeRobot's older format, v2.1. This converts it once, and keeps the "
            f"original as {folder.resolve().name}_old: python -m lerobot.scripts.convert_dataset_v21_to_v30 "
            f"--repo-id local/footage --push-to-hub false --root {shlex.quote(str(folder.resolve()))}"
        )
    module = import_lerobot("datasets.lerobot_dataset", "lerobot-data")

    class OnDisk(module.LeRobotDataset):  # type: ignore[name-defined]
        def _download(self, *_: Any, **__: Any) -> None:
            raise FileNotFoundError("some of its files are missing")

    # LeRobot would look on the hub for whatever the folder lacks.
    was_offline, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        return OnDisk(
            "local/footage",
            root=folder,
            revision="main",
            video_backend="pyav",
            depth_output_unit="m",
        )
    except Exception as error:  # LeRobot, Arrow and the hub's client share no base class
        raise SpatioError(
            f"LeRobot cannot open {folder}: {' '.join(str(error).split())[:300]}"
        ) from error
    finally:
        constants.HF_HUB_OFFLINE = was_offline
