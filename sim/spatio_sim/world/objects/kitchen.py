"""Kitchen things, in millimetres."""

from __future__ import annotations

import numpy as np

from spatio_sim.world.objects.asset import RGB, Part
from spatio_sim.world.objects.meshes import (
    hoop,
    join,
    lathe,
    loft,
    rounded_box,
    rounded_rectangle,
    smooth,
    sweep,
)
from spatio_sim.world.objects.paint import BLACK, PAPER, SIZE, STEEL, gradient, mottle, plain, write

# A stout grip, as on cutlery for children. On anything under 15 mm the gripper reads as empty.
_HANDLE = [(-68, 0, 5, 2, 2), (-62, 0, 5, 7, 4), (-30, 0, 8, 8.5, 5), (10, 0, 10, 8.5, 5)]


def mug(rgb: RGB) -> list[Part]:
    outside = [(31, 0), (36, 3), (37, 10), (37, 79), (36.3, 81.5), (35, 82)]
    inside = [(33.5, 81), (33, 78), (33, 11), (29, 6)]
    handle = hoop(25, 25, 10, 190).turned("x", 90).moved(37, 0, 43)
    return [Part(join([lathe([*outside, *inside]), handle]), rgb, gloss=0.6)]


def soda_can(rgb: RGB) -> list[Part]:
    label = plain(rgb)
    ink = BLACK if min(rgb[:2]) > 0.7 else PAPER
    rows, columns = np.mgrid[:SIZE, :SIZE] / SIZE
    label[np.abs(rows - 0.72 - 0.07 * np.sin(4 * np.pi * columns)) < 0.035] = 255 * np.array(ink)
    for across in (0.17, 0.5, 0.83):
        write(label, ink, "Soda", (across, 0.4), 0.29)
    metal = [(25, 0), (27, 1), (32, 7), (32, 103), (27, 111), (27.5, 115), (26, 115), (25, 112)]
    tab = hoop(7, 5, 2.4).moved(-6, 0, 113)
    return [
        Part(
            lathe([(32.5, 7), (33, 10), (33, 100), (32, 104), (29, 109)]), texture=label, gloss=0.7
        ),
        Part(join([lathe(metal), tab]), STEEL, gloss=0.9),
        Part(lathe([(7, 111), (7, 112.3)], 12).scaled([0.9, 1.2, 1]).moved(13), BLACK),
    ]


def bottle(rgb: RGB) -> list[Part]:
    shoulder = smooth([(28, 98), (25, 114), (14, 134), (11, 150), (11, 160)], 12)
    label = gradient((0.12, rgb), (0.14, PAPER), (0.86, PAPER), (0.88, rgb))[::4].copy()
    for across in (0.17, 0.5, 0.83):
        write(label, (0.1, 0.25, 0.6), "Water", (across, 0.5), 0.29)
    return [
        Part(lathe([(23, 0), (27, 3), (28, 9), *shoulder]), rgb, gloss=0.9),
        Part(lathe([(28.4, 35), (28.4, 85)]), texture=label),
        Part(lathe([(13, 157), (13, 169), (12, 170)]), PAPER),
    ]


def spoon() -> list[Part]:
    angles = np.linspace(0.1, np.pi / 2, 7)
    outside = np.column_stack([15 * np.sin(angles), 8 - 8 * np.cos(angles)])
    inside = (outside * [0.92, 0.8] + [0, 1.6])[::-1]
    shine = gradient((0, (0.9, 0.91, 0.94)), (0.3, (0.42, 0.44, 0.48)), (0.8, (0.85, 0.86, 0.9)))
    handle = sweep(smooth([*_HANDLE, (18, 0, 9.5, 3, 1.6), (25, 0, 7, 3.5, 1.2)]))
    return [
        Part(lathe([*outside, *inside]).scaled([1.5, 1, 1]).moved(45), texture=shine, gloss=0.9),
        Part(handle, STEEL, gloss=0.9),
    ]


def fork() -> list[Part]:
    neck = [(21, 0, 8, 3.5, 1.8), (30, 0, 3, 11.5, 1.6), (39, 0, 1.6, 12, 1.4)]
    tines = [
        sweep(smooth([(35, y, 2, 2, 1.3), (54, y, 2, 1.8, 1.3), (73, y * 0.9, 7, 0.7, 0.7)], 8), 8)
        for y in (-10, -3.3, 3.3, 10)
    ]
    return [Part(join([sweep(smooth([*_HANDLE, *neck])), *tines]), STEEL, gloss=0.9)]


def sponge(rgb: RGB) -> list[Part]:
    foam = mottle(plain(PAPER), (0.4, 0.33, 0.15), (36, 50), 0.75)
    pad = mottle(plain((0.1, 0.42, 0.2)), (0.02, 0.15, 0.06), (80, 110), 0.9)
    return [
        Part(rounded_box(85, 55, 9, 2), texture=pad, gloss=0),
        Part(rounded_box(85, 55, 22, 4).moved(z=7), rgb, foam, gloss=0),
    ]


def tray(rgb: RGB) -> list[Part]:
    steps = [(10, 0), (2, 16), (-4, 17), (-4, 20), (5, 20), (12, 4)]
    rings = [rounded_rectangle(172 - 2 * d, 122 - 2 * d, 22 - d, z) for d, z in steps]
    grip = hoop(15, 28, 6, 180).moved(87, 0, 18)
    return [Part(join([loft(np.array(rings)), grip, grip.turned("z", 180)]), rgb, gloss=0.5)]


def frying_pan() -> list[Part]:
    wall = [(52, 0), (60, 4), (66, 15), (69, 28), (66, 28), (63, 16), (57, 8), (50, 5)]
    neck = sweep([(66, 0, 22, 8, 2.5), (88, 0, 27, 6, 2.5)])
    grip = [(84, 0, 26, 7, 4), (115, 0, 31, 8.5, 4.5), (150, 0, 35, 9.5, 4.5), (160, 0, 36, 4, 2)]
    return [
        Part(lathe(wall), (0.14, 0.14, 0.15), gloss=0.6),
        Part(join([neck, hoop(67.5, 67.5, 3).moved(z=27.5)]), STEEL, gloss=0.9),
        Part(sweep(smooth(grip, 12)), BLACK),
    ]
