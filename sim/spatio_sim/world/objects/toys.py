"""Toys, in millimetres."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spatio_sim.world.objects.asset import RGB, Part
from spatio_sim.world.objects.meshes import ellipsoid, join, lathe, rounded_box, smooth, sweep
from spatio_sim.world.objects.paint import BLACK, PAPER, SIZE, mottle, plain


def dice(rgb: RGB) -> list[Part]:
    two, four = [(-1, -1), (1, 1)], [(-1, -1), (1, 1), (-1, 1), (1, -1)]
    sides = (
        ("x", 0, [*four, (0, 0)]),
        ("x", 180, two),
        ("x", 90, [*two, (0, 0)]),
        ("x", -90, four),
        ("y", 90, [*four, (0, -1), (0, 1)]),
        ("y", -90, [(0, 0)]),
    )
    pip = lathe([(2.4, 12), (2.4, 12.6)], 12)
    pips = [pip.moved(6 * x, 6 * y).turned(axis, turn) for axis, turn, at in sides for x, y in at]
    return [
        Part(rounded_box(25, 25, 25, 2.5).moved(z=-12.5), rgb, gloss=0.6),
        Part(join(pips), BLACK if min(rgb[:2]) > 0.7 else PAPER),
    ]


def toy_brick(rgb: RGB) -> list[Part]:
    stud = lathe([(4.8, 19), (4.8, 23), (4.3, 23.6)], 16)
    places = [(x, y) for x in (-24, -8, 8, 24) for y in (-8, 8)]
    # Shadows are too coarse to fall round the studs, so darker rings stand in for them.
    shade = lathe([(5.8, 19), (5.8, 19.3)], 16)
    red, green, blue = 0.6 * np.array(rgb)
    body = join([rounded_box(64, 32, 19.2, 0.8), *(stud.moved(*at) for at in places)])
    return [
        Part(body, rgb, gloss=0.6),
        Part(join([shade.moved(*at) for at in places]), (red, green, blue)),
    ]


def rubber_duck(rgb: RGB) -> list[Part]:
    body = ellipsoid([26, 19, 17]).moved(z=13)
    body = replace(body, vertices=body.vertices.clip([-99, -99, 0]))
    tail = sweep(smooth([(-12, 0, 16, 13, 10), (-24, 0, 23, 8, 6), (-30, 0, 33, 1.5, 1.5)], 8))
    wings = [ellipsoid([14, 5, 8]).turned("y", 15).moved(-4, y, 17) for y in (-15.5, 15.5)]
    head = ellipsoid([14, 13, 13.5]).moved(11, 0, 37)
    eyes = [ellipsoid([2.2, 2.2, 2.8], 10).moved(18.5, y, 41) for y in (-8.5, 8.5)]
    return [
        Part(join([body, tail, head, *wings]), rgb, gloss=0.5),
        Part(ellipsoid([9, 8, 3.2]).moved(25, 0, 34), (0.98, 0.35, 0.05)),
        Part(join(eyes), BLACK, gloss=0.9),
    ]


def tennis_ball() -> list[Part]:
    turn = np.linspace(0, 2 * np.pi, 200)
    seam = np.array(
        [
            0.72 * np.cos(turn) + 0.28 * np.cos(3 * turn),
            0.72 * np.sin(turn) - 0.28 * np.sin(3 * turn),
            2 * np.sqrt(0.72 * 0.28) * np.sin(2 * turn),
        ],
        np.float32,
    )
    z, azimuth = np.mgrid[1 : -1 : SIZE * 1j, 0 : 2 * np.pi : SIZE * 1j].astype(np.float32)
    level = np.sqrt(1 - z**2)
    surface = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), z], axis=-1)
    nearness = (surface @ seam).max(axis=-1)
    felt = mottle(plain((0.8, 0.92, 0.17)), (0.6, 0.74, 0.1), (110, 150), 0.6)
    felt[nearness > np.cos(0.085)] = 150, 170, 60
    felt[nearness > np.cos(0.06)] = 245, 245, 235
    return [Part(ellipsoid(33, 32).turned("x", 35), texture=felt, gloss=0)]
