"""Reading a depth camera's image from a file."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image
from spatio_robot import Camera, SpatioError

from spatio_perception.geometry.depth_sensor import check_registered
from spatio_perception.geometry.plane import Plane
from spatio_perception.io.images import MAX_PIXELS

_FORMS = "Give a 16-bit PNG in millimetres, or a float .npy in metres."
_NEAREST, _FARTHEST = 0.05, 5.0  # metres, of a table's typical pixel
_MOST_MISFIT = 2.0  # the ratio to the calibrated table's depth that a wrong unit explains


def load_depth(path: Path, image: np.ndarray, camera: Camera | None = None) -> np.ndarray:
    """Return (h, w) float32 metres, with NaN in the holes, if the file can be of this picture."""
    try:
        depth = check_registered(_read(path), image.shape[1], image.shape[0])
        _check_unit(depth, camera)
    except SpatioError as error:
        raise SpatioError(f"{path}: {error}") from error
    return depth


def _read(path: Path) -> np.ndarray:
    values: np.ndarray
    is_array = path.suffix.lower() == ".npy"
    try:
        if is_array:
            values = np.lib.format.open_memmap(path, "r")
            _check_size(values.size)
        else:
            with Image.open(path) as file:
                _check_size(file.width * file.height)
                values = np.asarray(file)
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or "it is damaged, or of another sort"
        raise SpatioError(f"The depth cannot be read: {reason}. {_FORMS}") from error
    values = values.squeeze()
    is_known = (
        values.dtype.kind == "f" if is_array else values.dtype.kind in "iu" and values.itemsize > 1
    )
    if values.ndim != 2 or not is_known:
        raise SpatioError(f"The depth is {values.dtype}, of shape {values.shape}. {_FORMS}")
    metres = np.array(values, np.float32) / (1 if is_array else 1000)
    return np.where(np.isfinite(metres) & (metres > 0), metres, np.nan)


def _check_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise SpatioError(f"The depth has over {MAX_PIXELS:,} pixels. Scale it down.")


def _check_unit(depth: np.ndarray, camera: Camera | None) -> None:
    if np.isfinite(depth).mean() < 0.05:
        raise SpatioError("The depth is nearly all holes.")
    typical = float(np.nanmedian(depth))
    if not _NEAREST < typical < _FARTHEST:
        raise SpatioError(
            f"The typical depth reads as {typical:.3g} m, so its unit is wrong. {_FORMS}"
        )
    if camera and (table := Plane.of(camera)):
        expected = table.depth_along(camera.resized(*depth.shape[::-1]).ray_grid())
        # Much of a picture may be floor, or things that are nearer. Some of it must be table.
        low, high = np.nanpercentile(depth / expected, [10, 90])
        if low > _MOST_MISFIT or high < 1 / _MOST_MISFIT:
            raise SpatioError(
                f"The depth is about {np.nanmedian(depth / expected):.2g} times that of the calibrated "
                f"table, so its unit or the calibration is wrong. {_FORMS}"
            )
