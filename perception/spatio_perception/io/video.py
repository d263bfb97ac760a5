"""Reading chosen frames of a video, and the named rules for choosing them."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
from spatio_robot import SpatioError

from spatio_perception.io.visuals import Visuals, check_count

MAX_VIDEO_FRAMES = 2_000_000
_LONGEST_SIDE = 2048  # no model here sees more, and hundreds of 8K frames would fill the memory


def _uniform(total: int, _: float, count: int) -> list[int]:
    return np.linspace(0, total - 1, count, dtype=int).tolist()


def _centres(total: int, _: float, count: int) -> list[int]:
    segment = (total - 1) / count
    return [int(segment / 2 + round(segment * number)) for number in range(count)]


def _each_second(total: int, fps: float, count: int) -> list[int]:
    seconds, first, last = total / fps, 0, total - 1
    if seconds - 2 > count:
        first, last = int(fps), min(int(total - fps), total - 1)
    wanted = max(1, min(round(seconds), count))
    return np.unique(np.linspace(first, last, wanted, dtype=int)).tolist()


# Each takes the video's frame count, its rate, and how many frames are wanted.
SAMPLERS: dict[str, Callable[[int, float, int], list[int]]] = {
    "uniform": _uniform,
    "centres": _centres,
    "each-second": _each_second,
}


def check_sampling(sampler: str | None, frames: int | None) -> None:
    if sampler is not None and sampler not in SAMPLERS:
        raise SpatioError(f"Unknown sampler {sampler!r}. Choose from {', '.join(SAMPLERS)}.")
    if frames is not None:
        check_count(frames)


class Video:
    """Opening it indexes the frames without decoding them. Errors name the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as (container, stream):
            self._stamps, self._keys, packets = [], [], 0
            for packet in container.demux(stream):
                if not packet.size:
                    continue
                packets += 1
                if packet.is_corrupt or packets > MAX_VIDEO_FRAMES:
                    raise ValueError(f"packet {packets} is cut short, or is one too many")
                if packet.is_keyframe and packet.pts is not None:
                    self._keys.append(packet.pts)
                if not packet.is_discard:
                    self._stamps.append(packet.pts)
            if not self._stamps or (packets < stream.frames and "mp4" in container.format.name):
                raise ValueError(f"it holds {packets} of {stream.frames} frames")
            self.fps = float(stream.average_rate or stream.guessed_rate or 25)
            # Other containers have no stamps, or no exact way to seek to one.
            self._seekable = None not in self._stamps and any(
                name in container.format.name for name in ("mp4", "matroska")
            )
        if self._seekable:
            self._stamps.sort()

    def __len__(self) -> int:
        return len(self._stamps)

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        if not self.path.is_file():
            raise SpatioError(f"{self.path} is missing.")
        try:
            # Given as a file, so that no name or playlist makes FFmpeg open anything else.
            with (
                self.path.open("rb") as file,
                av.open(
                    file, "r", options={"protocol_whitelist": "none"}, metadata_errors="ignore"
                ) as container,
            ):
                if not container.streams.video:
                    raise ValueError("it has no pictures")
                stream = container.streams.video[0]
                if stream.codec_context is None:
                    raise ValueError("its codec is unknown")
                # Otherwise FFmpeg paints over damage, and every frame that follows from it is wrong.
                stream.thread_count, stream.codec_context.options = 1, {"err_detect": "explode"}
                yield container, stream
        except (av.FFmpegError, OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise SpatioError(f"{self.path} is not a whole, readable video: {reason}.") from error

    def sample(self, sampler: str, frames: int) -> list[int]:
        return SAMPLERS[sampler](len(self), self.fps, frames)

    def read(self, indices: Sequence[int]) -> Visuals:
        """Those frames, upright and as wide as a player would show them."""
        wanted = sorted(set(indices))
        with self._open() as (container, stream):
            find = self._by_seeking if self._seekable else self._by_counting
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
            pictures = (_to_rgb(frame, pixel_aspect) for frame in find(container, stream, wanted))
            images = dict(zip(wanted, pictures, strict=False))
            if len(images) < len(wanted):
                raise ValueError(f"frame {wanted[len(images)]} cannot be decoded")
        times = [index / self.fps for index in indices]
        return Visuals([images[index] for index in indices], times, len(self) / self.fps)

    def _by_counting(self, container: Any, stream: Any, wanted: list[int]) -> Iterator[Any]:
        return (frame for index, frame in enumerate(container.decode(stream)) if index in wanted)

    def _by_seeking(self, container: Any, stream: Any, wanted: list[int]) -> Iterator[Any]:
        frames, group = container.decode(stream), 1
        for stamp in (self._stamps[index] for index in wanted):
            if (ahead := bisect.bisect(self._keys, stamp)) > group:
                container.seek(self._keys[ahead - 1], stream=stream)
                frames, group = container.decode(stream), ahead
            frame = next((frame for frame in frames if frame.pts >= stamp), None)
            if frame is None or frame.pts != stamp:
                return
            yield frame


def _to_rgb(frame: Any, pixel_aspect: float) -> np.ndarray:
    if frame.is_corrupt:
        raise ValueError(f"the frame at {frame.time} s is damaged")
    width = frame.width * pixel_aspect  # DV and some camcorders store pixels that are not square
    scale = min(1.0, _LONGEST_SIDE / max(width, frame.height))
    size = {"width": max(1, round(width * scale)), "height": max(1, round(frame.height * scale))}
    rgb = frame.to_ndarray(format="rgb24", **size)
    try:
        matrix = frame.side_data.get("DISPLAYMATRIX")
    except ValueError:  # PyAV lists no side data if it does not know one kind of it
        return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))
    return rgb if matrix is None else _displayed(rgb, np.frombuffer(bytes(matrix), np.int32))


def _displayed(rgb: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Turn and mirror a frame as its display matrix says. That maps (x, y) to (ax + cy, bx + dy)."""
    a, b, _, c, d = matrix[:5].tolist()
    if abs(b) > abs(a):
        rgb, a, d = rgb.swapaxes(0, 1), c, b
    return np.ascontiguousarray(rgb[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
