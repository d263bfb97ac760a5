"""Pictures of a perception pass, for people."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from spatio_robot import Camera

from spatio_perception.scene.perception import Perception
from spatio_perception.scene.world import SceneObject

_MATCH_COLOURS = ((60, 235, 150), (255, 200, 60), (110, 190, 255), (255, 130, 200))
_DARK, _GRASP, _MODULE = (20, 22, 28), (255, 70, 90), (255, 160, 60)
_LONGEST_NOTE = 110  # characters


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class Route(NamedTuple):
    """A move to draw, in the scene's frame."""

    fingers: np.ndarray  # (2, 3) where they touch the object
    path: np.ndarray  # (N, 3) of the tool


def draw_overlay(
    perception: Perception,
    size: tuple[int, int] | None = None,
    routes: Sequence[Route] = (),
    notes: Mapping[str, str] | None = None,
) -> np.ndarray:
    """Return the image with each object outlined, each match tinted and named, and any moves.

    Regions of uncertainty are orange, and so are the modules' ``notes``, by default the scene's.
    """
    camera, scene = perception.camera, perception.scene
    size = size or (camera.width, camera.height)
    picture = Image.fromarray(perception.image).resize(size, Image.Resampling.LANCZOS)
    draw, scale = ImageDraw.Draw(picture, "RGBA"), size[0] / camera.width
    unit = max(1, round(size[0] / 500))
    for thing in scene.objects:
        for outline in _outlines(thing, camera):
            draw.polygon((scale * outline).ravel().tolist(), outline=(255, 255, 255), width=unit)
    for region in (one.region for one in scene.objects if one.region is not None and scene.camera):
        optical = camera.pose.inverse().apply(region)
        if (optical[:, 2] > 0).all():
            hull = cv2.convexHull((scale * (camera.project(optical) + 0.5)).astype(np.float32))
            draw.line([*hull.ravel().tolist(), *hull[0, 0].tolist()], _MODULE, unit)
    labels = []
    # A name that is only a part of a phrase, as in "the biggest cube", fits more than is meant.
    referents = scene.intent.plan.referents if scene.intent and scene.intent.plan else []
    parts = {one.name for one in referents} - {one.text for one in referents}
    shown = {phrase: found for phrase, found in scene.matches.items() if phrase not in parts}
    for index, (phrase, matches) in enumerate(shown.items()):
        colour = _MATCH_COLOURS[index % len(_MATCH_COLOURS)]
        for thing in matches:
            outlines = [scale * outline for outline in _outlines(thing, camera)]
            for outline in outlines:
                draw.polygon(outline.ravel().tolist(), (*colour, 60), colour, 2 * unit)
            text = f"{' '.join(phrase.split())[:40]}{'?' * (phrase in scene.ambiguous)}  {thing.confidence:.2f}"
            corners = np.vstack([scale * thing.pixel, *outlines])
            labels.append(((corners[0, 0], corners[:, 1].min()), text, colour))
    for route in routes:
        fingers, path = (
            (scale * (camera.project(camera.pose.inverse().apply(points)) + 0.5))
            for points in route
        )
        for colour, width in ((_DARK, 5), ((255, 255, 255), 3)):
            draw.line(path.ravel().tolist(), colour, width * unit, "curve")
        draw.line(fingers.ravel().tolist(), _GRASP, 2 * unit)
        for point, colour in zip(
            [*fingers, path[-1]], (_GRASP, _GRASP, (255, 255, 255)), strict=True
        ):
            draw.circle(point.tolist(), 5 * unit, colour, _DARK, unit)
    for (u, v), text, colour in labels:
        half = draw.textlength(text, font(14 * unit)) / 2 + 4 * unit
        u, v = min(max(u, half), size[0] - half), max(v - 12 * unit, 10 * unit)
        draw.rounded_rectangle(
            [u - half, v - 9 * unit, u + half, v + 9 * unit], 4 * unit, fill=_DARK
        )
        draw.text((u, v), text, colour, font(14 * unit), anchor="mm")
    draw_notes(draw, (4 * unit, 4 * unit), notes or scene.notes, 11 * unit)
    return np.array(picture)


def draw_notes(
    draw: ImageDraw.ImageDraw, corner: tuple[int, int], notes: Mapping[str, str], size: int
) -> None:
    """Write a line for each module, downwards from the corner, in letters of so many pixels."""
    for row, (name, note) in enumerate(notes.items()):
        text, (left, top) = " ".join(f"{name} {note}".split())[:_LONGEST_NOTE], corner
        top += round(1.6 * size * row)
        draw.rectangle(
            [left, top, left + font(size).getlength(text) + size, top + 1.5 * size], _DARK
        )
        draw.text((left + size / 2, top + 0.75 * size), text, _MODULE, font(size), anchor="lm")


def _outlines(thing: SceneObject, camera: Camera) -> list[np.ndarray]:
    """Return (N, 2) polygons round its mask, or a ring round it if it has none."""
    if thing.mask is None or thing.box is None:
        pose = camera.base_from_camera
        depth = (thing.position if pose is None else pose.inverse().apply(thing.position))[2]
        radius = (0.56 if thing.hollow else 0.9) * thing.width * camera.fx / depth
        angles = np.linspace(0, 2 * np.pi, 40)
        return [thing.pixel + 0.5 + radius * np.column_stack([np.cos(angles), np.sin(angles)])]
    contours, _ = cv2.findContours(
        thing.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    stretch = (thing.box[2:] - thing.box[:2]) / thing.mask.shape[::-1]
    return [
        thing.box[:2] + (contour[:, 0] + 0.5) * stretch for contour in contours if len(contour) > 2
    ]


def draw_depth(depth: np.ndarray) -> np.ndarray:
    """(H, W) metres as RGB: near is red, and far or unknown is blue."""
    nearness = 1 / depth
    nearness = np.nan_to_num(nearness, nan=np.nanmin(nearness))
    far, near = np.percentile(nearness, [3, 99.5])
    levels = (235 * (nearness - far) / max(near - far, 1e-6) + 10).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)
