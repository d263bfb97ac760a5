"""Tools and stationery, in millimetres."""

from __future__ import annotations

import numpy as np

from spatio_sim.world.objects.asset import RGB, Part
from spatio_sim.world.objects.meshes import hoop, join, lathe, rod, rounded_box, smooth, sweep
from spatio_sim.world.objects.paint import BLACK, PAPER, STEEL, plain, write

_GOLD = (0.95, 0.8, 0.35)


def _barrel_label(paper: RGB, ink: RGB, text: str, girths: int = 1) -> np.ndarray:
    """Make a texture whose text runs along a rod whose girth is ``girths`` lengths."""
    label = np.vstack([plain(paper)] * girths)
    write(label, ink, text, (0.5, 0.5), 0.8)
    return np.ascontiguousarray(np.rot90(label))


def marker(rgb: RGB) -> list[Part]:
    cap = rod([(9.5, 22), (9.5, 50), (8, 62), (6, 64)], 12)
    clip = rounded_box(30, 4, 3, 1).moved(36, 0, 9)
    end = rod([(6.5, -62), (8.5, -60), (8.5, -52)], 12)
    barrel = rod([(8.5, -52), (8.5, 22)], 12)
    return [
        Part(barrel, texture=_barrel_label(PAPER, BLACK, "MARKER")),
        Part(join([cap, clip, end]), rgb, gloss=0.5),
    ]


def screwdriver(rgb: RGB) -> list[Part]:
    grip = [(3, -75), (10, -71), (12, -58), (12, -30), (8, -17), (10.5, -9), (5, -5)]
    rib = rod([(1, -66), (2.4, -63), (2.4, -32), (1, -28)], 6).moved(z=10.2)
    blade = sweep([(55, 0, 0, 2.8, 2.8), (65, 0, 0, 4.6, 1.6), (76, 0, 0, 3.4, 0.5)])
    return [
        Part(rod(smooth(grip)), rgb, gloss=0.6),
        Part(join([rib.turned("x", angle + 30) for angle in range(0, 360, 60)]), BLACK),
        Part(join([rod([(2.8, -6), (2.8, 56)]), blade]), STEEL, gloss=0.9),
    ]


def scissors(rgb: RGB) -> list[Part]:
    edge = [(-22, 0, 1, 3, 1), (0, 0, 1, 6, 1.2), (40, 0, 1, 4.6, 1.1), (76, 0, 1, 0.6, 0.6)]
    blade = sweep(smooth(edge, 12)).turned("z", 11)
    shank = sweep([(-32, 3, 0, 4, 3.5), (-14, 0, 0, 3.5, 3)])
    loop = join([hoop(17, 11, 7).moved(-46, 7), shank]).turned("z", -11)
    return [
        Part(join([blade, blade.turned("x", 180)]), STEEL, gloss=0.9),
        Part(join([loop, loop.turned("x", 180)]), rgb, gloss=0.5),
        Part(lathe([(2.5, -3), (2.5, 3)], 10), BLACK),
    ]


def battery() -> list[Part]:
    ends = rod([(8, -24.5), (11.5, -24), (11.5, 23.5), (3.6, 23.6), (3.6, 26), (3, 26.5)])
    return [
        Part(
            rod([(13, -23.5), (13, 7)]), texture=_barrel_label(BLACK, PAPER, "1.5V", 3), gloss=0.6
        ),
        Part(rod([(13, 7), (13, 23)]), texture=_barrel_label((0.8, 0.47, 0.2), BLACK, "+", 5)),
        Part(ends, STEEL, gloss=0.9),
    ]


def book(rgb: RGB) -> list[Part]:
    cover, ink = plain(rgb), BLACK if min(rgb[:2]) > 0.7 else _GOLD
    cover[14:-14, 26:-16], cover[17:-17, 30:-20] = 255 * np.array(ink), 255 * np.array(rgb)
    cover[:, 13:16] //= 2
    for text, down, width in (
        ("The Book", 0.27, 0.64),
        ("of Tales", 0.43, 0.56),
        ("* * *", 0.7, 0.3),
    ):
        write(cover, ink, text, (0.52, down), width)
    board = rounded_box(105, 148, 2.5, 1)
    return [
        Part(board.moved(z=19.5), texture=cover, gloss=0.15),
        Part(join([board, rounded_box(6, 148, 21.8, 2.9).moved(-51)]), rgb, gloss=0.15),
        Part(rounded_box(100, 143, 18, 0.5).moved(z=2), PAPER, gloss=0),
    ]
