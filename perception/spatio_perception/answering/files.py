"""From the files that a user names to what a model is shown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from PIL import Image, UnidentifiedImageError
from spatio_robot import Camera, SpatioError

from spatio_perception.io.depth_files import load_depth
from spatio_perception.io.images import load_image
from spatio_perception.io.trajectories import load_poses
from spatio_perception.io.video import Video
from spatio_perception.io.visuals import Point, Visuals, check_count

_POINT = re.compile(r"([A-Za-z])=\(?(-?\d+\.?\d*),(-?\d+\.?\d*)\)?(?:@([1-9]\d{0,5}))?")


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


def parse_points(words: Sequence[str]) -> dict[str, Point]:
    """Read each as ``A=U,V``, or as ``A=U,V@N`` for the Nth picture, counted from 1."""
    points: dict[str, Point] = {}
    for word in words:
        if not (match := _POINT.fullmatch(re.sub(r"\s*([=,@()])\s*", r"\1", word.strip()))):
            raise SpatioError(
                f"Cannot read the point {word!r}. Give a letter and pixels from the left and the "
                "top, such as A=320,240, or A=320,240@2 for the second picture."
            )
        letter, u, v, number = match.groups("1")
        if letter.upper() in points:
            raise SpatioError(f"Point {letter.upper()} is given twice.")
        points[letter.upper()] = Point(float(u), float(v), int(number) - 1)
    return points


def with_geometry(
    visuals: Visuals,
    cameras: Sequence[Camera],
    depths: Sequence[Path],
    poses: Path | None,
    from_video: bool,
) -> Visuals:
    """Return the pictures with their calibrations and depth images. One camera serves for all."""
    count = len(visuals.images)
    if from_video and (depths or len(cameras) > 1):
        raise SpatioError("A video takes one --camera, and no --depth. Give stills instead.")
    if poses and len(cameras) != 1:
        raise SpatioError("--poses needs one --camera, for the lens.")
    cameras = [*cameras] * (count if len(cameras) == 1 else 1)
    if poses:
        placed = load_poses(poses, count, visuals.times if from_video else None)
        cameras = [replace(cameras[0], base_from_camera=pose, mount=None) for pose in placed]
        for number, camera in enumerate(cameras, 1):
            try:
                if camera.pose.translation[2] <= camera.table_height:
                    raise SpatioError("the camera is not above the table. Its frame has z up.")
                camera.check_sees_table()
            except SpatioError as error:
                raise SpatioError(f"{poses}, picture {number}: {error}") from error
    visuals = replace(visuals, cameras=cameras)
    if len(depths) not in (0, count):
        raise SpatioError(
            f"Give one --depth for each of the pictures, and not {len(depths)} for {count}."
        )
    each = zip_longest(depths, visuals.images, cameras) if depths else ()
    return replace(visuals, depths=[load_depth(*own) for own in each])
