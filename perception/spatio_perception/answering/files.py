"""From the files that a user names to what a model is shown."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, UnidentifiedImageError
from spatio_robot import SpatioError

from spatio_perception.io.images import load_image
from spatio_perception.io.video import Video
from spatio_perception.io.visuals import Visuals, check_count


def open_media(paths: Sequence[Path], as_video: bool) -> Visuals | Video:
    """Stills, or one video whose frames are still to be chosen. Told by content, not by name."""
    check_count(len(paths))
    if len(paths) == 1 and not _is_still(paths[0]):
        video = Video(paths[0])
        video.read([0])
        return video
    for path in paths:
        if not _is_still(path):
            raise SpatioError(f"{path} is not an image. Give several images, or one video.")
    images = [load_image(path) for path in paths]
    return Visuals.as_video(images) if as_video else Visuals(images)


def _is_still(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.format != "MPEG" and not (
                image.format == "GIF" and getattr(image, "is_animated", False)
            )
    except UnidentifiedImageError:
        return path.suffix.lower() in (".png", ".jpg", ".jpeg")
    except (OSError, Image.DecompressionBombError):
        return True  # reading it as an image gives the better error
