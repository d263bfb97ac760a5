"""Fruit and vegetables, in millimetres."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spatio_sim.world.objects.asset import Part
from spatio_sim.world.objects.meshes import ellipsoid, join, lathe, rod, smooth, sweep
from spatio_sim.world.objects.paint import LEAF, gradient, mottle, plain, spot

_BROWN = (0.25, 0.16, 0.07)


def banana() -> list[Part]:
    along = np.linspace(-1, 1, 41)
    places = [-1, -0.96, -0.85, -0.65, -0.35, 0.2, 0.5, 0.68, 0.8, 0.95, 1]
    radius = np.interp(along, places, [2.5, 4.5, 9, 12.5, 14.5, 14.5, 12.5, 8.5, 4, 3.4, 4])
    path = [64 * along, 24 * along**2, 0 * along]
    yellow, green = (0.98, 0.82, 0.16), (0.62, 0.68, 0.15)
    stops = (0.02, _BROWN), (0.05, (0.85, 0.76, 0.15)), (0.2, yellow), (0.76, yellow)
    peel = gradient(*stops, (0.9, green), (0.95, green), (0.98, _BROWN))
    peel = mottle(peel, (0.55, 0.36, 0.08), (40, 30), 0.18)
    for ridge in range(0, 256, 51):
        peel[:, ridge : ridge + 4] = peel[:, ridge : ridge + 4] * [0.84, 0.8, 0.7]
    return [Part(sweep(np.column_stack([*path, radius, radius]), 10), texture=peel, gloss=0.15)]


def strawberry() -> list[Part]:
    skin = gradient((0, (0.92, 0.25, 0.12)), (0.2, (0.86, 0.06, 0.08)), (1, (0.74, 0.02, 0.06)))
    for row in range(9):
        for column in range(14):
            at = (column + row % 2 / 2) / 13, 0.07 + row / 9.5
            spot(skin, (0.55, 0.02, 0.03), at, (4, 8))
            spot(skin, (0.98, 0.85, 0.4), at, (1, 4))
    profile = [(1, -22), (6, -19), (12, -9), (16.5, 3), (16.5, 11), (11, 17), (2, 17.5)]
    leaf = sweep(smooth([(0, 0, 18, 2, 1), (9, 0, 20, 4, 1), (17, 0, 18, 0.4, 0.4)], 8), 6)
    stalk = lathe([(1.4, 17), (1.1, 27)], 6)
    top = join([stalk, *(leaf.turned("z", angle) for angle in range(0, 360, 45))])
    return [
        Part(lathe(smooth(profile)).turned("y", 100), texture=skin, gloss=0.5),
        Part(top.turned("y", 100), LEAF),
    ]


def lemon() -> list[Part]:
    half = [(1, -33), (4, -31), (7, -27.5), (15, -21), (20.5, -10)]
    profile = [*half, (22, 0), *((radius, -x) for radius, x in reversed(half))]
    yellow = (0.99, 0.87, 0.12)
    peel = gradient((0.01, (0.5, 0.55, 0.1)), (0.06, (0.9, 0.85, 0.12)), (0.2, yellow))
    peel = mottle(peel, (0.85, 0.66, 0.02), (60, 100), 0.55)
    return [Part(rod(smooth(profile), 28), texture=peel, gloss=0.35)]


def carrot() -> list[Part]:
    profile = [(0.8, -62), (4, -54), (8, -25), (11, 10), (12.5, 32), (10.5, 40), (3, 42)]
    skin = mottle(plain((0.96, 0.45, 0.07)), (0.68, 0.25, 0.04), (70, 5), 0.7)
    stalks = [
        sweep(smooth([(40, 0, 0, 2, 2), (54, y / 3, z / 2, 1.6, 1.6), (66, y * 0.75, z, 4, 2),
                      (76 - abs(y) / 3, y, z, 0.6, 0.6)], 10), 6)
        for y, z in ((-14, 0), (-6, 6), (0, -1), (6, 5), (14, 0))
    ]  # fmt: skip
    return [Part(rod(smooth(profile)), texture=skin, gloss=0.1), Part(join(stalks), LEAF)]


def apple() -> list[Part]:
    profile = [(1, 5), (13, 0), (26, 9), (35, 30), (36, 46), (28, 62), (15, 66), (6, 62), (1, 58)]
    red = (0.76, 0.07, 0.08)
    skin = gradient((0, (0.8, 0.25, 0.1)), (0.15, red), (0.8, red), (1, (0.75, 0.55, 0.15)))
    skin = mottle(skin, (0.93, 0.6, 0.2), (4, 70), 0.4)
    stalk = lathe([(1.2, 0), (1.3, 12), (2, 18)], 8).turned("y", 12).moved(z=58)
    leaf = smooth([(2, 0, 69, 0.5, 0.5), (14, 4, 74, 7, 0.8), (28, 8, 73, 0.4, 0.4)], 10)
    return [
        Part(lathe(smooth(profile)), texture=skin, gloss=0.55),
        Part(stalk, _BROWN),
        Part(sweep(leaf, 8), LEAF),
    ]


def orange() -> list[Part]:
    peel = mottle(plain((0.99, 0.53, 0.05)), (0.85, 0.36, 0.01), (70, 130), 0.7)
    fruit = ellipsoid([36, 36, 33], 32)
    fruit = replace(fruit, vertices=fruit.vertices.clip([-36, -36, -32], [36, 36, 32.3]))
    sepal = ellipsoid([4.5, 1.6, 1.2], 8).moved(z=32.5)
    calyx = join([sepal.turned("z", angle) for angle in (0, 60, 120)])
    return [Part(fruit, texture=peel), Part(calyx, (0.33, 0.42, 0.1))]
