"""Procedural textures for tables, floors and walls: (SIZE, SIZE, 3) uint8."""

from __future__ import annotations

import colorsys

import cv2
import numpy as np

SIZE = 256


def _noise(rng: np.random.Generator, columns: int, rows: int) -> np.ndarray:
    """Smooth noise in about [0, 1] that tiles without a seam."""
    coarse = np.tile(rng.random((rows, columns), dtype=np.float32), (3, 3))
    x, y = np.meshgrid(
        (np.arange(SIZE, dtype=np.float32) / SIZE + 1) * columns,
        (np.arange(SIZE, dtype=np.float32) / SIZE + 1) * rows,
    )
    return cv2.remap(coarse, x, y, cv2.INTER_CUBIC)


def _grain(rng: np.random.Generator) -> np.ndarray:
    return 0.55 * _noise(rng, 2, 18) + 0.3 * _noise(rng, 4, 70) + 0.15 * _noise(rng, 40, 128)


def _pattern(rng: np.random.Generator) -> np.ndarray:
    x, y = np.meshgrid(*[np.arange(SIZE) * rng.integers(2, 12) / SIZE] * 2)
    match rng.integers(8):
        case 0:
            return 0.15 * _noise(rng, 4, 4)
        case 1:
            return sum(_noise(rng, 3 * 2**octave, 3 * 2**octave) for octave in range(5)) / 5  # type: ignore[return-value]
        case 2:
            return (np.floor(2 * x) + np.floor(2 * y)) % 2
        case 3:
            return 1.0 * (x % 1 < rng.uniform(0.1, 0.5))
        case 4:
            return 1.0 * ((x % 1 < 0.06) | (y % 1 < 0.06))
        case 5:
            return _noise(rng, 96, 96)
        case 6:
            return np.abs(np.sin(9 * _noise(rng, 4, 4)))
    return _grain(rng)


def _blend(pattern: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    colours = first + pattern[..., None] * (second - first)
    return (255 * colours.clip(0, 1)).astype(np.uint8)


def wood(rng: np.random.Generator, light: float = 0.8) -> np.ndarray:
    hue, saturation = rng.uniform([22 / 360, 0.25], [38 / 360, 0.55])
    pale = np.array(colorsys.hsv_to_rgb(hue, saturation, light))
    return _blend(_grain(rng), pale, pale * [0.78, 0.7, 0.62])


def cutting_mat() -> np.ndarray:
    """Return a ruled, paint-stained mat, unlike the two-colour textures of ``sample_texture``."""
    rng, side = np.random.default_rng(0), 2 * SIZE
    mat = np.full((side, side, 3), (40, 95, 85), np.uint8)
    for at in range(0, side, 32):
        mat[at : at + 1 + (at % 128 == 0)] = mat[:, at : at + 1 + (at % 128 == 0)] = (190, 200, 150)
    for radius in (70, 140, 210):
        cv2.circle(mat, (SIZE, SIZE), radius, (220, 220, 220), 1, cv2.LINE_AA)
    for _ in range(14):
        centre, paint = (
            rng.uniform(30, side - 30, 2),
            200 * np.array(colorsys.hsv_to_rgb(rng.random(), 0.6, 1)),
        )
        for x, y in centre + rng.normal(0, 7, (5, 2)):
            cv2.circle(
                mat, (int(x), int(y)), int(rng.integers(2, 7)), paint.tolist(), -1, cv2.LINE_AA
            )
    return mat


def sample_texture(rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.25:
        return wood(rng, rng.uniform(0.35, 0.95))
    first = np.array(
        colorsys.hsv_to_rgb(rng.random(), 0.7 * rng.random() ** 2, rng.triangular(0.1, 0.8, 1))
    )
    second = first + rng.uniform(-0.35, 0.35) + rng.normal(0, 0.06, 3)
    return _blend(_pattern(rng), first, second)
