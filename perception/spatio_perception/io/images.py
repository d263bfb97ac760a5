"""Reading people's pictures, and bringing them to the model's size."""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import IO

import numpy as np
import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError
from spatio_robot import SpatioError
from spatio_robot.utils.storage import atomic_path

MIN_SIDE = 16
MAX_PIXELS = 64_000_000

pi_heif.register_heif_opener()


def load_image(path: Path | str) -> np.ndarray:
    """(H, W, 3) uint8 RGB, upright as a viewer would show it, with transparency over white."""
    return read_image(path, name=str(path))


def read_image(source: Path | str | IO[bytes], name: str) -> np.ndarray:
    """``load_image`` for a file or a stream, which errors call by ``name``."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(source) as image:
                _check_size(*image.size, name=name)
                return _to_rgb(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError as error:
        raise SpatioError(f"{name} has over {MAX_PIXELS:,} pixels. Scale it down.") from error
    except UnidentifiedImageError as error:
        raise SpatioError(
            f"{name} is not an image that can be read. Use PNG, JPEG or HEIC."
        ) from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise SpatioError(f"Cannot read {name}: {error.strerror}.") from error
        raise SpatioError(
            f"{name} is truncated or damaged ({error}). Copy or save it again."
        ) from error


def _check_size(width: int, height: int, name: str) -> None:
    if min(width, height) < MIN_SIDE or width * height > MAX_PIXELS:
        raise SpatioError(
            f"{name} is {width}x{height}. An image needs at least {MIN_SIDE} pixels a side "
            f"and at most {MAX_PIXELS:,} in all."
        )


def _to_rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips deep greys at 255 instead of scaling them.
        grey = np.nan_to_num(np.asarray(image, dtype=np.float32))
        white = 65535 if image.mode != "F" else 1 if grey.max() <= 1 else 255
        image = Image.fromarray((grey * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image.convert("RGB"))


def save_image(path: Path, image: np.ndarray, **options: int) -> None:
    # Encoded in memory, because Pillow does not notice when a full disk cuts its last block short.
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, Image.registered_extensions()[path.suffix], **options)
    with atomic_path(path) as scratch:
        scratch.write_bytes(encoded.getvalue())


def check_rgb(image: np.ndarray) -> None:
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
        raise SpatioError(f"An image must be (H, W, 3) uint8 RGB, not {image.shape} {image.dtype}.")
    _check_size(image.shape[1], image.shape[0], name="The image")


def stretch(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """The whole picture in so many pixels, whatever its aspect ratio."""
    return np.array(Image.fromarray(image).resize((width, height), Image.Resampling.BICUBIC))
