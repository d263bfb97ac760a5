"""A moving camera's poses, in the text format of the TUM RGB-D benchmark.

A line is ``time x y z qx qy qz qw``: seconds, and the optical frame's pose in metres.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation, Slerp
from spatio_robot import Pose, SpatioError
from spatio_robot.utils.settings_file import text_lines

MAX_POSES, _LONGEST_LINE = 1_000_000, 10_000
_NEAREST = 0.25  # seconds from a frame, within which there must be a pose


def load_poses(path: Path, count: int, times: Sequence[float] | None = None) -> list[Pose]:
    """Return a pose for each of so many stills, or for a video's frames at these ``times``."""
    rows = _read(path)
    if times is None:
        if len(rows) != count:
            raise SpatioError(
                f"The number of poses in {path} is {len(rows)}, and of pictures {count}. "
                "Give a line for each picture, in the same order."
            )
        return [Pose.from_quaternion(row[1:4], row[4:]) for row in rows]
    stamps = rows[:, 0]
    if len(rows) < 2 or (np.diff(stamps) <= 0).any():
        raise SpatioError(f"{path} must have two or more poses, in the order of their times.")
    for time in times:
        if np.abs(stamps - time).min() > _NEAREST:
            raise SpatioError(
                f"{path} has no pose within {_NEAREST} s of the video's frame at {time:.2f} s. "
                f"Its times run from {stamps[0]:.2f} to {stamps[-1]:.2f}, and must count from the "
                "video's start."
            )
    within = np.clip(times, stamps[0], stamps[-1])
    rotations = Slerp(stamps, Rotation.from_quat(rows[:, 4:]))(within).as_matrix()
    places = np.column_stack([np.interp(within, stamps, column) for column in rows[:, 1:4].T])
    return [Pose(*pair) for pair in zip(rotations, places, strict=True)]


def _read(path: Path) -> np.ndarray:
    rows = []
    for number, line in enumerate(text_lines(path, _LONGEST_LINE), 1):
        if not (words := line.partition("#")[0].replace(",", " ").strip("\x1a").split()):
            continue
        try:
            row = np.array(words, float).reshape(8)
        except ValueError as error:
            raise SpatioError(
                f"{path}, line {number}: a pose is eight numbers, time x y z qx qy qz qw."
            ) from error
        if not (np.isfinite(row).all() and abs(np.linalg.norm(row[4:]) - 1) < 0.02):
            raise SpatioError(
                f"{path}, line {number}: a pose is finite numbers that end in a unit quaternion."
            )
        rows.append(row)
        if len(rows) > MAX_POSES:
            raise SpatioError(f"{path} has over {MAX_POSES:,} poses. Keep every tenth.")
    return np.reshape(rows, (-1, 8))
