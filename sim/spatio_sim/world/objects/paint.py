"""Procedural textures for the everyday objects. Each is (H, W, 3) uint8 RGB."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from spatio_sim.world.objects.asset import RGB

SIZE = 256
BLACK: RGB = (0.06, 0.06, 0.07)
PAPER: RGB = (0.96, 0.95, 0.91)
STEEL: RGB = (0.74, 0.76, 0.8)
LEAF: RGB = (0.2, 0.52, 0.12)


def gradient(*stops: tuple[float, RGB]) -> np.ndarray:
    """Blend colours from top to bottom. Each stop is a place from 0 to 1 and its colour."""
    places, colours = zip(*stops, strict=True)
    rows = [np.interp(np.linspace(0, 1, SIZE), places, values) for values in np.transpose(colours)]
    return np.repeat(255 * np.transpose(rows)[:, None], SIZE, axis=1).astype(np.uint8)


def plain(rgb: RGB) -> np.ndarray:
    return gradient((0, rgb))


def mottle(image: np.ndarray, rgb: RGB, cells: tuple[int, int], strength: float) -> np.ndarray:
    """Blend a colour in, in random patches on a grid of that many rows and columns."""
    noise = np.random.default_rng(cells).random(cells) ** 3
    share = strength * cv2.resize(noise, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    return (image + share[..., None] * (255 * np.array(rgb) - image)).astype(np.uint8)


def spot(image: np.ndarray, rgb: RGB, at: Sequence[float], radii: tuple[int, int]) -> None:
    """Paint an ellipse. ``at`` is its centre across and down from 0 to 1, and radii are pixels."""
    centre = round(at[0] * SIZE), round(at[1] * SIZE)
    cv2.ellipse(image, centre, radii, 0, 0, 360, [255 * c for c in rgb], -1, cv2.LINE_AA)


def write(image: np.ndarray, rgb: RGB, text: str, at: Sequence[float], width: float) -> None:
    """Paint a line of text, centred on ``at`` and as wide as that share of the image."""
    font = cv2.FONT_HERSHEY_DUPLEX
    (across, down), _ = cv2.getTextSize(text, font, 1, 2)
    scale = width * image.shape[1] / across
    x, y = (at[0] - width / 2) * image.shape[1], at[1] * len(image) + scale * down / 2
    ink, weight = [255 * c for c in rgb], max(1, round(2.2 * scale))
    cv2.putText(image, text, (round(x), round(y)), font, scale, ink, weight, cv2.LINE_AA)
