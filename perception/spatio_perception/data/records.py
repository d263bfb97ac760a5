"""Reading conversation JSON Lines: ``messages``, and ``images`` or ``videos``."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatio_robot import SpatioError
from spatio_robot.utils.settings_file import text_lines

from spatio_perception.answering.answerer import check_question
from spatio_perception.data.dataset import Thread
from spatio_perception.io.images import load_image
from spatio_perception.io.video import Video
from spatio_perception.io.visuals import Visuals

MAX_LINE = 1_000_000
MAX_IMAGES = 64
VIDEO_FRAMES = 12  # as the paper samples them
_MOST_FAULTS = 10
_PLACEHOLDER = re.compile(r"<(?:image|video)>\s*")
_ROLES = {
    "system": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "gpt": "assistant",
}


@dataclass(frozen=True)
class Media:
    paths: tuple[Path, ...]
    is_video: bool  # one video file, or several stills that are its frames

    def read(self) -> Visuals:
        if self.is_video and len(self.paths) == 1:
            video = Video(self.paths[0])
            return video.read(sorted(set(video.sample("centres", VIDEO_FRAMES))))
        images = [load_image(path) for path in self.paths]
        return Visuals.as_video(images) if self.is_video else Visuals(images)


@dataclass(frozen=True)
class Record:
    media: Media
    thread: Thread


def check_records(path: Path) -> int:
    """Read every record and its pictures, and return how many frames they come to.

    Faults are told by line.
    """
    faults, count, last = [], 0, None
    for number, line in _lines(path):
        try:
            if (media := _parse(line, path.parent).media) != last:
                count, last = count + len(media.read().images), media
        except SpatioError as error:
            faults.append(f"line {number}: {error}")
            if len(faults) == _MOST_FAULTS:
                break
    if faults:
        raise SpatioError(
            "\n  ".join([f"{path} has bad records, so nothing was started.", *faults])
        )
    if not count:
        raise SpatioError(f"{path} holds no records.")
    return count


def read_records(path: Path) -> Iterator[Record]:
    return (_parse(line, path.parent) for _, line in _lines(path))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    return (
        (number, line)
        for number, line in enumerate(text_lines(path, MAX_LINE), 1)
        if line.strip(" \t\r\n\x1a\ufeff")
    )


def _parse(line: str, folder: Path) -> Record:
    if line.lstrip().startswith("["):
        raise SpatioError(
            "It starts a JSON array. Put one record on each line, with no array round them."
        )
    try:
        content = json.loads(line.strip("\x1a\ufeff").encode())
    except UnicodeError as error:
        raise SpatioError("It is not UTF-8. Save the file as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise SpatioError(f"It is not valid JSON: {error}.") from error
    if not isinstance(content, dict):
        raise SpatioError("It is not a JSON object.")
    return Record(_media(content, folder), _thread(content.get("messages")))


def _media(content: dict[str, Any], folder: Path) -> Media:
    """Return a record's images or video. Their paths are relative to the file's ``folder``."""
    images, videos = (
        [value] if isinstance(value, str) else value
        for value in (content.get("images"), content.get("videos"))
    )
    if (
        bool(images) == bool(videos)
        or not isinstance(images or videos, list)
        or (videos and len(videos) > 1)
    ):
        raise SpatioError('It needs either "images", or "videos" with one video.')
    names: Any = videos[0] if videos and isinstance(videos[0], list) else images or videos
    if not (
        1 <= len(names) <= MAX_IMAGES
        and all(isinstance(name, str) and "\0" not in name for name in names)
    ):
        raise SpatioError(f"Its pictures must be 1 to {MAX_IMAGES} paths.")
    paths = [folder / name for name in names]
    # A file written on Windows has backslashes.
    return Media(
        tuple(
            path if os.path.exists(path) else folder / name.replace("\\", "/")  # noqa: PTH110
            for path, name in zip(paths, names, strict=True)
        ),
        bool(videos),
    )


def _thread(messages: Any) -> Thread:
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise SpatioError('It needs "messages": a list, each with a "role" and a "content".')
    roles = [_ROLES.get(str(message.get("role")).strip().lower()) for message in messages]
    texts = [_text(message.get("content")) for message in messages]
    if roles[:2] == ["system", "user"]:
        roles, texts = roles[1:], [f"{texts[0]}\n{texts[1]}".strip(), *texts[2:]]
    if not roles or roles != ["user", "assistant"] * (len(roles) // 2):
        raise SpatioError(
            "Its messages must go user, assistant, and so on, ending with the assistant."
        )
    for number, text in enumerate(texts):
        check_question(text, "answer" if number % 2 else "question")
    return list(zip(texts[::2], texts[1::2], strict=True))


def _text(content: Any) -> str:
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        content = "\n".join(str(part["text"]) for part in content if "text" in part)
    if isinstance(content, bool) or not isinstance(content, str | int | float):
        raise SpatioError('A message\'s "content" must be text.')
    return _PLACEHOLDER.sub("", str(content)).strip()
