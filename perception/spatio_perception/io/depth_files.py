"""Reading a depth camera's image from a file."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from spatio_robot import Camera, SpatioError

from spatio_perception.geometry.depth_sensor import check_registered
from spatio_perception.geometry.plane import Plane
from spatio_perception.io.images import MAX_PIXELS

_FORMS = "Give a 16-bit PNG in millimetres, or a float .npy in metres."
_NEAREST, _FARTHEST = 0.05, 5.0  # metres, of a table's typical pixel
_MOST_MISFIT = 2.0  # the ratio to the calibrated table's depth that a wrong unit explains
_ON_TABLE = 0.02  # the share of the calibrated table's depth by which a pixel on it may differ
_SATURATED = 65535  # what depth cameras store for a point that is out of range
_CHECKED_SIDE = 160  # pixels


def load_depth(path: Path, image: np.ndarray, camera: Camera | None = None) -> np.ndarray:
    """Return (h, w) float32 metres, with NaN in the holes, if the file can be of this picture.

    The file is an image or a ``.npy``. Integers are millimetres, and floats are metres.
    """
    try:
        depth = check_registered(_read(path), image.shape[1], image.shape[0])
        _check_values(depth, camera)
    except SpatioError as error:
        raise SpatioError(f"{path}: {error}") from error
    return depth


def _read(path: Path) -> np.ndarray:
    try:
        values = (_read_array if path.suffix.lower() == ".npy" else _read_picture)(path).squeeze()
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or "it is damaged, or of another sort"
        raise SpatioError(f"The depth cannot be read: {reason}. {_FORMS}") from error
    kind = values.dtype.kind
    if values.ndim != 2 or not values.size or kind not in "fiu" or values.itemsize == 1:
        raise SpatioError(f"The depth is {values.dtype}, of shape {values.shape}. {_FORMS}")
    metres = np.array(values, np.float32)
    if kind != "f":
        metres[values == _SATURATED] = 0
        metres /= 1000
    return np.where(np.isfinite(metres) & (metres > 0), metres, np.nan)


def _read_array(path: Path) -> np.ndarray:
    values = np.lib.format.open_memmap(path, "r")
    _check_size(values.size)
    return values


def _read_picture(path: Path) -> np.ndarray:
    with Image.open(path) as file:
        _check_size(file.width * file.height)
        if getattr(file, "is_animated", False):
            raise SpatioError("The file holds several images. Save this picture's depth alone.")
        # Pillow would stretch such a PGM's values to the whole range.
        if (file.format, file.mode) == ("PPM", "I") and file.tile[0][0] != "raw":
            raise SpatioError(f"A PGM must be binary, with a maximum of {_SATURATED}. {_FORMS}")
        return np.asarray(ImageOps.exif_transpose(file))


def _check_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise SpatioError(f"The depth has over {MAX_PIXELS:,} pixels. Scale it down.")


def _check_values(depth: np.ndarray, camera: Camera | None) -> None:
    """Refuse what cannot be a table's depth in metres, or the calibrated table's."""
    size = min(depth.shape[1], _CHECKED_SIDE), min(len(depth), _CHECKED_SIDE)
    depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    if np.isfinite(depth).mean() < 0.05:
        raise SpatioError("The depth is nearly all holes.")
    typical = float(np.nanmedian(depth))
    if not _NEAREST < typical < _FARTHEST:
        raise SpatioError(
            f"The typical depth reads as {typical:.3g} m, so its unit is wrong. {_FORMS}"
        )
    if camera and (table := Plane.of(camera)):
        _check_table(depth, table.depth_along(camera.resized(*size).ray_grid()))


def _check_table(depth: np.ndarray, expected: np.ndarray) -> None:
    # Much of a picture may be floor, or things that are nearer. Some of it must be table.
    low, high = np.nanpercentile(depth / expected, [10, 90])
    if low > _MOST_MISFIT or high < 1 / _MOST_MISFIT:
        raise SpatioError(
            f"The depth is about {np.nanmedian(depth / expected):.2g} times that of the calibrated "
            f"table, so its unit or the calibration is wrong. {_FORMS}"
        )
    as_it_is, *flipped = (
        np.sum(np.abs(np.flip(depth, axes) / expected - 1) < _ON_TABLE) / np.isfinite(depth).sum()
        for axes in ((), 0, 1, (0, 1))
    )
    if max(flipped) > max(0.5, 3 * as_it_is):
        raise SpatioError(
            "The depth fits the calibrated table only upside down or mirrored. Save it the same "
            "way up as the picture."
        )
