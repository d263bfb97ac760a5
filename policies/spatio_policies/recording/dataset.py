"""Appending episodes to a LeRobot data set (format v3.0), each one whole or not at all.

LeRobot's own writer leaves its tables unreadable until it is closed, and rewrites its index in
place. Here an episode has files of its own, and counts from the moment ``info.json`` is replaced.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from spatio_robot import Camera, SpatioError
from spatio_robot.drivers.so101.extra import import_lerobot
from spatio_robot.utils.storage import (
    atomic_path,
    job_folder,
    read_document,
    write_document,
    write_text,
)

from spatio_policies.recording.columns import ACTION, CAMERA, IMAGE, STATE, Columns, camera_vector
from spatio_policies.recording.episode_buffer import EpisodeBuffer

_FILES_IN_A_CHUNK = 1000
_PLACE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO = f"data/{_PLACE}.parquet", f"videos/{{video_key}}/{_PLACE}.mp4"
_EPISODES = f"meta/episodes/{_PLACE}.parquet"
_COUNTERS = ("frame_index", "episode_index", "index", "task_index")


class Recording:
    """A LeRobot data set that episodes are appended to.

    ``keys`` names the episodes so far, so that a job that is run again can skip them.
    """

    def __init__(self, folder: Path, columns: Columns) -> None:
        self._statistics = import_lerobot("datasets.compute_stats", "lerobot-data")
        self._folder, self._columns = folder, columns
        self._rows: list[dict[str, Any]] = []
        self._summary: dict[str, Any] | None = None
        self.keys: list[str] = []
        if (folder / "meta" / "info.json").exists():
            self._reopen()

    @property
    def frames(self) -> int:
        return self._rows[-1]["dataset_to_index"] if self._rows else 0

    def _reopen(self) -> None:
        import pyarrow.parquet

        info = json.loads((self._folder / "meta" / "info.json").read_text(encoding="utf-8"))
        count = info["total_episodes"]
        self.keys = read_document(self._folder / "meta" / "spatio.json")["episodes"][:count]
        if len(self.keys) != count:
            raise SpatioError(f"Another program has added to {self._folder}. Record to a new one.")
        for episode in range(count):
            self._note(pyarrow.parquet.read_table(self._path(_EPISODES, episode)).to_pylist()[0])

    @contextmanager
    def take(self) -> Iterator[EpisodeBuffer]:
        """Yield a buffer for a new episode, which is discarded unless it is given to ``keep``."""
        video = self._folder / ".take.mp4"
        try:
            with closing(EpisodeBuffer(video, self._columns)) as take:
                yield take
        finally:
            video.unlink(missing_ok=True)

    def keep(self, take: EpisodeBuffer, key: str, task: str, camera: Camera | None = None) -> None:
        import pandas

        take.close()
        episode, length, start = len(self._rows), len(take.states), self.frames
        tasks = list(dict.fromkeys([*(row["tasks"][0] for row in self._rows), task]))
        counted = np.arange(length)
        table = {ACTION: np.stack(take.actions), STATE: np.stack(take.states)}
        if camera is not None:
            table[CAMERA] = np.tile(camera_vector(camera), (length, 1))
        table["timestamp"] = (counted / self._columns.fps).astype(np.float32)
        counters = counted, np.full(length, episode), start + counted
        table |= zip(_COUNTERS, (*counters, np.full(length, tasks.index(task))), strict=True)
        chunk, file = divmod(episode, _FILES_IN_A_CHUNK)
        row = {
            "episode_index": episode,
            "tasks": [task],
            "length": length,
            "dataset_from_index": start,
            "dataset_to_index": start + length,
            f"videos/{IMAGE}/from_timestamp": 0.0,
            f"videos/{IMAGE}/to_timestamp": length / self._columns.fps,
            **self._describe(table, take),
        }
        for part in ("data", f"videos/{IMAGE}", "meta/episodes"):
            row |= {f"{part}/chunk_index": chunk, f"{part}/file_index": file}

        with atomic_path(self._path(_VIDEO, episode)) as scratch:
            take.video.replace(scratch)
        _write_table(self._path(_DATA, episode), table)
        with atomic_path(self._folder / "meta" / "tasks.parquet") as scratch:
            names = pandas.Index(tasks, name="task")
            pandas.DataFrame({"task_index": range(len(tasks))}, names).to_parquet(scratch)
        _write_table(self._path(_EPISODES, episode), {name: [value] for name, value in row.items()})
        self._note(row)
        self.keys.append(key)
        write_document(self._folder / "meta" / "spatio.json", {"episodes": self.keys})
        for name, content in (("stats", self._summary), ("info", self._info(len(tasks)))):
            text = json.dumps(content, indent=2, default=np.ndarray.tolist)
            write_text(self._folder / "meta" / f"{name}.json", text)

    def _path(self, pattern: str, episode: int) -> Path:
        chunk, file = divmod(episode, _FILES_IN_A_CHUNK)
        return self._folder / pattern.format(video_key=IMAGE, chunk_index=chunk, file_index=file)

    def _describe(self, table: Mapping[str, np.ndarray], take: EpisodeBuffer) -> dict[str, Any]:
        """The episode's statistics, as columns of its row."""
        measure = self._statistics.get_feature_stats
        found = {
            name: measure(values.astype(float), axis=0, keepdims=values.ndim == 1)
            for name, values in table.items()
        }
        pixels = measure(np.reshape(take.thumbnails, (-1, 3)) / 255, axis=0, keepdims=False)
        found[IMAGE] = {name: values.reshape(-1, 1, 1) for name, values in pixels.items()}
        found[IMAGE]["count"] = np.array([len(take.states)])
        return {
            f"stats/{column}/{name}": values.tolist()
            for column, statistics in found.items()
            for name, values in statistics.items()
        }

    def _note(self, row: dict[str, Any]) -> None:
        own: dict[str, dict[str, np.ndarray]] = {}
        for label in [label for label in row if label.startswith("stats/")]:
            _, column, name = label.split("/")
            own.setdefault(column, {})[name] = np.array(row.pop(label))
        self._summary = self._statistics.aggregate_stats([*filter(None, [self._summary]), own])
        self._rows.append(row)

    def _info(self, tasks: int) -> dict[str, Any]:
        columns, (width, height) = self._columns, self._columns.image_size
        video = {"height": height, "width": width, "channels": 3, "fps": columns.fps}
        video |= {"codec": "h264", "pix_fmt": "yuv420p"}  # type: ignore[dict-item]
        features: dict[str, Any] = {
            name: {"dtype": "float32", "shape": [len(names)], "names": names}
            for name, names in columns.vectors.items()
        }
        features[IMAGE] = {
            "dtype": "video",
            "shape": [height, width, 3],
            "names": ["height", "width", "channels"],
            "info": {f"video.{name}": value for name, value in video.items()}
            | {"has_audio": False, "is_depth_map": False},
        }
        for name in ("timestamp", *_COUNTERS):
            dtype = "int64" if name in _COUNTERS else "float32"
            features[name] = {"dtype": dtype, "shape": [1], "names": None}
        return {
            "codebase_version": "v3.0",
            "robot_type": columns.robot,
            "total_episodes": len(self._rows),
            "total_frames": self.frames,
            "total_tasks": tasks,
            "chunks_size": _FILES_IN_A_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": columns.fps,
            "splits": {"train": f"0:{len(self._rows)}"},
            "data_path": _DATA,
            "video_path": _VIDEO,
            "features": features,
        }


def _write_table(path: Path, columns: Mapping[str, Any]) -> None:
    import pyarrow.parquet

    arrays = dict(columns)
    for name, values in columns.items():
        if isinstance(values, np.ndarray) and values.ndim == 2:
            flat, width = values.ravel(), values.shape[1]
            # LeRobot stores a vector of one as a number.
            arrays[name] = (
                pyarrow.FixedSizeListArray.from_arrays(flat, width) if width > 1 else flat
            )
    # LeRobot reads every table in the folder, so a half-written one must have another suffix.
    with atomic_path(path, ".tmp") as scratch:
        pyarrow.parquet.write_table(pyarrow.table(arrays), scratch)


@contextmanager
def open_recording(folder: Path, columns: Columns) -> Iterator[Recording]:
    """Open a new data set, or resume one that was recorded with the same columns."""
    if any(side % 2 for side in columns.image_size):
        raise SpatioError(f"A video's sides must be even, and {columns.image_size} are not.")
    with job_folder(folder, {"job": "record", **asdict(columns)}):
        yield Recording(folder, columns)
