"""Procedural paints, packaging prints and table cloths. Textures are (H, W, 3) uint8 RGB."""

from __future__ import annotations

import colorsys
import string

import cv2
import numpy as np

from spatio_sim.world import textures

# Ranges of hue (degrees), saturation and value, for the basic colour terms of English.
PAINTS = {
    "red": ((-10, 8), (0.7, 1.0), (0.5, 1.0)),
    "green": ((80, 160), (0.45, 1.0), (0.25, 0.9)),
    "blue": ((190, 240), (0.4, 1.0), (0.35, 1.0)),
    "yellow": ((47, 62), (0.5, 1.0), (0.8, 1.0)),
    "purple": ((262, 298), (0.4, 0.95), (0.35, 0.85)),
    "orange": ((18, 35), (0.75, 1.0), (0.85, 1.0)),
    "white": ((0, 360), (0.0, 0.08), (0.82, 1.0)),
    "black": ((0, 360), (0.0, 0.25), (0.03, 0.16)),
    "grey": ((0, 360), (0.0, 0.08), (0.33, 0.62)),
    "brown": ((18, 38), (0.4, 0.8), (0.25, 0.62)),
    "pink": ((315, 350), (0.25, 0.6), (0.85, 1.0)),
}


def paint(rng: np.random.Generator, name: str | None = None) -> np.ndarray:
    """Return a shade of the named colour, or of any, as RGB from 0 to 255."""
    bounds = PAINTS[name or str(rng.choice([*PAINTS, "white", "white", "black"]))]
    hue, saturation, value = (rng.uniform(*pair) for pair in bounds)
    return 255 * np.array(colorsys.hsv_to_rgb(hue % 360 / 360, saturation, value))


def _mottled(rng: np.random.Generator, image: np.ndarray, strength: float) -> np.ndarray:
    cells = rng.integers(3, 64, 2)
    noise = cv2.resize(rng.normal(1, strength, cells).astype(np.float32), image.shape[1::-1])
    return (image * noise[..., None]).clip(0, 255).astype(np.uint8)


def plain(rng: np.random.Generator, name: str | None = None) -> np.ndarray:
    return _mottled(rng, np.tile(paint(rng, name), (64, 64, 1)), 0.12 * rng.random() ** 3)


def printed(rng: np.random.Generator, name: str | None = None, side: int = 192) -> np.ndarray:
    """Return a label with bands, pictures and words, on a ground of the named colour."""
    image = np.tile(paint(rng, name), (side, side, 1)).astype(np.uint8)
    inks = [paint(rng).tolist() for _ in range(rng.integers(2, 6))]

    def ink() -> list[float]:
        return inks[rng.integers(len(inks))]

    def point() -> np.ndarray:
        return rng.integers(0, side, 2)

    for _ in range(rng.integers(0, 2 if name else 4)):
        top = int(rng.integers(side))
        image[top : top + int(rng.uniform(0.03, 0.2 if name else 0.5) * side)] = ink()
    for _ in range(rng.integers(1, 4 if name else 9)):
        centre, axes = point(), (side * rng.uniform(0.04, 0.16 if name else 0.3, 2)).astype(int)
        match rng.integers(4):
            case 0:
                cv2.rectangle(image, (centre - axes).tolist(), (centre + axes).tolist(), ink(), -1)
            case 1:
                cv2.ellipse(image, centre.tolist(), axes.tolist(), 0, 0, 360, ink(), -1)
            case 2:
                corners = centre + axes * rng.normal(0, 1, (5, 2))
                cv2.fillPoly(image, [corners.astype(np.int32)], ink())
            case _:  # a heap of shaded blobs, as a photograph of food is
                shade = np.array(ink())
                for spot in (centre + axes * rng.normal(0, 0.5, (40, 2))).astype(int):
                    tone = (shade * rng.uniform(0.4, 1.3) + rng.normal(0, 15, 3)).tolist()
                    cv2.circle(image, spot.tolist(), int(rng.integers(2, 9)), tone, -1)
    for _ in range(rng.integers(1, 8)):
        word = "".join(rng.choice(list(string.ascii_letters + "  "), rng.integers(3, 14)))
        size, face = 0.25 * 5 ** rng.random(), int(rng.integers(8))
        at = (point() - [side // 4, 0]).tolist()
        cv2.putText(image, word, at, face, size, ink(), 1 + int(2 * size), cv2.LINE_AA)
    return _mottled(rng, np.rot90(image, rng.choice([0, 0, 0, 1])), 0.08 * rng.random())


def cloth(rng: np.random.Generator) -> np.ndarray:
    """Return the texture of a table, a floor or a wall."""
    match rng.choice(6, p=[0.3, 0.2, 0.2, 0.12, 0.1, 0.08]):
        case 0:
            return textures.sample_texture(rng)
        case 1:
            return textures.wood(rng, rng.uniform(0.25, 1.0))
        case 2:
            return plain(rng)
        case 3:  # gingham, or a chessboard
            stripes = np.arange(256) // rng.choice([8, 16, 32, 64]) % 2
            mix = (stripes[:, None] + stripes) % rng.choice([2, 3])
            first, second = paint(rng, "white"), paint(rng)
            return _mottled(rng, first + mix[..., None] / mix.max() * (second - first), 0.04)
        case 4:
            return _mottled(rng, textures.sample_texture(rng), 0.25)
    return (0.5 * printed(rng) + 0.5 * paint(rng)).astype(np.uint8)
