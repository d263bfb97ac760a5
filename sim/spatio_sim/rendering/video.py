"""Replaying a roll-out as an MP4: the scene, and what the model made of each camera's latest look."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageOps
from spatio_perception import Perception
from spatio_perception.io.overlay import draw_depth, draw_notes, draw_overlay, font
from spatio_robot import CONTROL_PERIOD, Camera, Pose
from spatio_robot.utils.storage import atomic_path

from spatio_sim.rollout import Snapshot
from spatio_sim.world.world import World

FPS = 15
_SIZE = (1280, 720)
# Left, top, width and height.
_SCENE, _CAMERA, _DEPTH = (16, 76, 828, 628), (860, 76, 404, 306), (860, 398, 404, 306)
_BACKGROUND, _INK, _FAINT = (17, 19, 24), (240, 242, 246), (165, 172, 185)
_VERDICT_COLOURS = {True: (60, 235, 150), False: (255, 110, 100)}
_SPECTATOR = Pose.looking_at([0.62, -0.4, 0.43], [0.13, 0.0, 0.115])
_STILL_SECONDS = 1.0
_UNSEEN = 2e-4  # metres or radians: well under a pixel


def write_video(
    path: Path,
    world: World,
    snapshots: Sequence[Snapshot],
    looks: Sequence[Perception],
    instruction: str,
    success: bool,
    reason: str,
    detail: float = 1.5,
    notes: Mapping[str, str] | None = None,
) -> None:
    """``detail`` is the scene's rendered pixels per shown pixel. The world ends as it was last."""
    every = round(1 / CONTROL_PERIOD / FPS)
    shown = snapshots[(len(snapshots) - 1) % every :: every]
    # The view widens with the arm.
    scale = 1 + 3.5 * float(np.hypot(*world.layout.shift))
    spectator = Camera.from_field_of_view(
        round(_SCENE[2] * detail),
        round(_SCENE[3] * detail),
        0.85,
        Pose(_SPECTATOR.rotation, scale * _SPECTATOR.translation),
    )
    backdrop = functools.lru_cache(1)(lambda latest: _backdrop(instruction, latest))

    def frames() -> Iterator[Image.Image]:
        drawn = np.full_like(shown[0].qpos, np.inf)
        for snapshot in shown:
            snapshot.restore(world)
            # Drawing is most of a demo's time, and for seconds on end nothing moves.
            if np.abs(snapshot.qpos - drawn).max() > _UNSEEN:
                picture, drawn = Image.fromarray(world.render(spectator)[0]), snapshot.qpos
                scene = picture.resize(_SCENE[2:], Image.Resampling.BILINEAR)
            taken = {_title(look): look for look in looks if look.scene.stamp <= snapshot.time}
            frame = backdrop(tuple(taken[title] for title in sorted(taken))).copy()
            frame.paste(scene, _SCENE[:2])
            draw_notes(ImageDraw.Draw(frame), (_SCENE[0] + 12, _SCENE[1] + 12), notes or {}, 16)
            corner = (_SCENE[0] + 12, _SCENE[1] + _SCENE[3] - 46)
            if snapshot.activity == "finished":
                _label(frame, corner, reason, 20, _VERDICT_COLOURS[success])
            else:
                _label(frame, corner, f"{snapshot.time:4.1f} s   {snapshot.activity}", 20, _INK)
            yield from [frame] * (round(_STILL_SECONDS * FPS) if snapshot is shown[0] else 1)

    encode_video(path, map(np.asarray, frames()), _SIZE, FPS)


def _title(look: Perception) -> str:
    return "Wrist camera" if look.camera.mount else "Camera"


def _backdrop(instruction: str, latest: Sequence[Perception]) -> Image.Image:
    """A second camera takes the place of the first one's depth."""
    frame = Image.new("RGB", _SIZE, _BACKGROUND)
    draw = ImageDraw.Draw(frame)
    draw.text(
        (20, 38), _shortened(f"\u201c{instruction}\u201d", 30, 1100), _INK, font(30), anchor="lm"
    )
    draw.text((_SIZE[0] - 20, 38), "Spatio", _FAINT, font(24), anchor="rm")
    if not latest:
        _label(frame, _CAMERA[:2], "No camera picture", 16, _FAINT)
        return frame
    panels = []
    for look in latest:
        fitted = ImageOps.contain(Image.fromarray(look.image), _CAMERA[2:]).size
        overlay = draw_overlay(look, (2 * fitted[0], 2 * fitted[1]))
        panels.append((overlay, f"{_title(look)}, last look ({look.scene.stamp:.1f} s)"))
    if len(latest) == 1:
        panels.append((draw_depth(latest[0].depth), "Predicted depth"))
    for (left, top, *size), (picture, title) in zip((_CAMERA, _DEPTH), panels, strict=True):
        panel = ImageOps.pad(
            Image.fromarray(picture),
            (size[0], size[1]),
            Image.Resampling.LANCZOS,
            color=_BACKGROUND,
        )
        frame.paste(panel, (left, top))
        _label(frame, (left + 8, top + size[1] - 36), title, 16, _INK)
    return frame


def _shortened(text: str, size: int, width: int) -> str:
    text = " ".join(text.split())
    while font(size).getlength(text) > width:
        text = text[:-4] + "..."
    return text


def _label(
    frame: Image.Image, corner: tuple[int, int], text: str, size: int, colour: tuple[int, int, int]
) -> None:
    text, (left, top) = _shortened(text, size, _SCENE[2] - 50), corner
    draw = ImageDraw.Draw(frame)
    draw.rounded_rectangle(
        [left, top, left + font(size).getlength(text) + 20, top + 1.7 * size], 6, _BACKGROUND
    )
    draw.text((left + 10, top + 0.85 * size), text, colour, font(size), anchor="lm")


def encode_video(path: Path, frames: Iterable[np.ndarray], size: tuple[int, int], fps: int) -> None:
    """An MP4 of (H, W, 3) uint8 RGB frames. ``size`` is their width and height."""
    with (
        atomic_path(path) as scratch,
        av.open(str(scratch), "w", options={"movflags": "faststart"}) as container,
    ):
        stream = container.add_stream(
            "libx264", rate=fps, options={"crf": "21", "preset": "veryfast"}
        )
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
