"""Pictures of a perception pass, for people."""

from __future__ import annotations

import functools

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from spatio_perception.perceiver import Perception
from spatio_perception.scene.world import SceneObject

_MATCH_COLOURS = ((60, 235, 150), (255, 200, 60), (110, 190, 255), (255, 130, 200))


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def draw_overlay(perception: Perception, size: tuple[int, int] | None = None) -> np.ndarray:
    """The image with a thin ring round each object, and a named one round each match."""
    camera = perception.camera
    size = size or (camera.width, camera.height)
    picture = Image.fromarray(perception.image).resize(size, Image.Resampling.LANCZOS)
    draw, scale = ImageDraw.Draw(picture), size[0] / camera.width
    unit = max(1, round(size[0] / 450))

    def ring(thing: SceneObject, colour: tuple[int, int, int], line: int) -> tuple[float, float]:
        pose = camera.base_from_camera
        depth = (thing.position if pose is None else pose.inverse().apply(thing.position))[2]
        radius = (0.56 if thing.hollow else 0.9) * thing.width * camera.fx / depth * scale
        u, v = (thing.pixel + 0.5) * scale
        draw.ellipse([u - radius, v - radius, u + radius, v + radius], outline=colour, width=line)
        return u, v - radius

    for thing in perception.scene.objects:
        ring(thing, (255, 255, 255), unit)
    labels = []
    for index, (phrase, matches) in enumerate(perception.scene.matches.items()):
        colour = _MATCH_COLOURS[index % len(_MATCH_COLOURS)]
        for thing in matches:
            text = f"{' '.join(phrase.split())[:40]}  {thing.confidence:.2f}"
            labels.append((ring(thing, colour, 3 * unit), text, colour))
    for (u, v), text, colour in labels:
        half = draw.textlength(text, font(14 * unit)) / 2 + 4 * unit
        u, v = min(max(u, half), size[0] - half), max(v - 12 * unit, 10 * unit)
        draw.rounded_rectangle(
            [u - half, v - 9 * unit, u + half, v + 9 * unit], 4 * unit, fill=(20, 22, 28)
        )
        draw.text((u, v), text, colour, font(14 * unit), anchor="mm")
    return np.array(picture)


def draw_depth(depth: np.ndarray) -> np.ndarray:
    """(H, W) metres as RGB: near is red, and far or unknown is blue."""
    nearness = 1 / depth
    nearness = np.nan_to_num(nearness, nan=np.nanmin(nearness))
    far, near = np.percentile(nearness, [3, 99.5])
    levels = (235 * (nearness - far) / max(near - far, 1e-6) + 10).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)
