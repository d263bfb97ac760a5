"""Random everyday shapes. Each is made standing on z = 0, with its length along x."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from spatio_sim.datasets.surfaces import (
    Surface,
    dome,
    ellipse,
    faceted,
    loft,
    prism,
    rectangle,
    tube,
)

Rng = np.random.Generator


@dataclass(frozen=True)
class Shape:
    parts: tuple[Surface, ...]  # the first is its body, and the others may have other paints
    form: str = ""  # the word for it, if it is a plain solid or dish
    round: bool = False
    flat_top: bool = False
    floor: float | None = None  # how high a container's floor lies
    printed: float = 0.3  # the chance that it has a label
    topples: float = 0.0  # the chance that it lies on its side

    @property
    def vertices(self) -> np.ndarray:
        return np.concatenate([part.vertices for part in self.parts])

    def moved(self, offset: np.ndarray | float, rotation: np.ndarray | None = None) -> Shape:
        return replace(self, parts=tuple(part.moved(offset, rotation) for part in self.parts))


def turn(axes: str, angles: float | tuple[float, ...]) -> np.ndarray:
    return Rotation.from_euler(axes, angles).as_matrix()


def _disc(diameter: float) -> np.ndarray:
    return ellipse(diameter, diameter)


def _box(rng: Rng, size: float) -> Shape:
    sides = size * np.array([1, rng.uniform(0.35, 1), rng.uniform(0.15, 0.7)])
    length, width, height = rng.permutation(sides)
    body = prism(rectangle(length, width, 0.5 * rng.random() ** 5), height)
    return Shape((body,), flat_top=True, printed=0.8)


def _cube(rng: Rng, size: float) -> Shape:
    side = size / 2
    body = prism(rectangle(side, side, 0.15 * rng.random() ** 3), side)
    return Shape((body,), "cube", flat_top=True, printed=0.15)


def _slab(rng: Rng, size: float) -> Shape:
    outline = rectangle(size, size * rng.uniform(0.2, 0.9), rng.random() ** 4)
    return Shape((prism(outline, size * rng.uniform(0.01, 0.14)),), flat_top=True, printed=0.6)


def _can(rng: Rng, size: float) -> Shape:
    ratio = np.exp(rng.uniform(-1.1, 1.2))
    diameter, height = 0.8 * size * np.array([min(1, 1 / ratio), min(1, ratio)])
    parts = [prism(_disc(diameter), height)]
    if lidded := rng.random() < 0.6:
        lid = prism(_disc(rng.uniform(0.9, 1.06) * diameter), rng.uniform(0.01, 0.15) * height)
        parts.append(lid.moved([0, 0, height]))
    form = "cylinder" if ratio > 0.7 and not lidded else ""
    return Shape(tuple(parts), form, True, True, printed=0.9 if lidded else 0.2, topples=0.2)


def _bottle(rng: Rng, size: float) -> Shape:
    length, neck = size * rng.uniform(0.25, 0.55), rng.uniform(0.25, 0.7)
    is_round, shoulder = rng.random() < 0.6, rng.uniform(0.45, 0.8)
    width = length * (1 if is_round else rng.uniform(0.5, 0.8))
    outline = _disc(length) if is_round else rectangle(length, width, rng.uniform(0.4, 1))
    heights = size * np.array([0, 0.04, shoulder / 2, shoulder, (shoulder + 0.87) / 2, 0.9])
    scales = [0.9, 1, rng.uniform(0.85, 1), 1, 0.65 + 0.35 * neck, neck * width / length]
    body = loft(outline, [(0, 0), (0.9, 0)], np.column_stack([scales, heights]))
    cap = prism(_disc(1.1 * neck * width), 0.12 * size).moved([0, 0, 0.88 * size])
    return Shape((body, cap), round=is_round, printed=0.75, topples=0.25)


def _vessel(outline: np.ndarray, height: float, foot: float, belly: float) -> Surface:
    rise = np.linspace(0, 1, 6)
    wall = np.column_stack([foot + (1 - foot) * rise**belly, height * rise])
    inner = wall[::-1] * [1 - 0.003 / np.abs(outline).max(), 1]
    inner[:, 1] = inner[:, 1].clip(min=min(0.004, height / 2))
    return loft(
        outline,
        [(0, 0), wall[0]],
        wall,
        [wall[-1], inner[0]],
        inner,
        [inner[-1], (0, inner[-1, 1])],
    )


def _cup(rng: Rng, size: float) -> Shape:
    diameter = 0.65 * size
    height, has_handle = diameter * rng.uniform(0.7, 1.6), rng.random() < 0.55
    parts = [_vessel(_disc(diameter), height, rng.uniform(0.85 if has_handle else 0.6, 1), 1)]
    if has_handle:
        arc = np.linspace(-1.7, 1.7, 10)
        path = np.column_stack([0.3 * diameter * np.cos(arc), 0.3 * height * np.sin(arc), 0 * arc])
        handle = tube(path, 0.055 * diameter)
        parts.append(handle.moved([0.48 * diameter, 0, height / 2], turn("x", np.pi / 2)))
    return Shape(tuple(parts), round=True, floor=0.004, topples=0.08)


def _bowl(rng: Rng, size: float) -> Shape:
    height = size * rng.uniform(0.25, 0.5)
    body = _vessel(_disc(size), height, rng.uniform(0.4, 0.8), rng.uniform(0.4, 1))
    if rng.random() < 0.1:
        upturned = body.moved([0, 0, height], turn("x", np.pi))
        return Shape((upturned,), round=True, flat_top=True)
    return Shape((body,), "bowl", round=True, floor=0.004, printed=0.15)


def _plate(rng: Rng, size: float) -> Shape:
    body = _vessel(_disc(size), size * rng.uniform(0.05, 0.12), rng.uniform(0.6, 0.9), 1)
    return Shape((body,), "plate", round=True, floor=0.004, printed=0.15)


def _tray(rng: Rng, size: float) -> Shape:
    outline = rectangle(size, size * rng.uniform(0.35, 1), 0.6 * rng.random() ** 2)
    height = size * rng.uniform(0.06, 0.45)
    return Shape((_vessel(outline, height, rng.uniform(0.75, 1), 1),), floor=0.004)


def _ball(rng: Rng, size: float) -> Shape:
    return Shape((dome(_disc(size / 2), size / 2),), "ball", round=True, printed=0.15)


def _fruit(rng: Rng, size: float) -> Shape:
    width = 0.5 * size
    height = width * rng.uniform(0.8, 1.9)
    body = _dented(rng, dome(_disc(width), height, 0.9, rng.uniform(-0.4, 0.4)), 0.04 * width)
    stalk = prism(_disc(width * rng.uniform(0.08, 0.6)), 0.12 * width, 0.4)
    parts = (body, stalk.moved([0, 0, 0.97 * height]))[: rng.integers(1, 3)]
    return Shape(parts, round=True, printed=0.1, topples=0.9 if height > 1.2 * width else 0.1)


def _dented(rng: Rng, surface: Surface, depth: float) -> Surface:
    waves = rng.normal(0, 5, (3, 3)) / np.ptp(surface.vertices, axis=0).max()
    return replace(surface, vertices=surface.vertices + depth * np.sin(surface.vertices @ waves))


def _packet(rng: Rng, size: float) -> Shape:
    outline = rectangle(size, size * rng.uniform(0.3, 0.9), rng.uniform(0.05, 0.8))
    height = size * rng.uniform(0.05, 0.3)
    body = dome(outline, height, rng.uniform(0.15, 0.7))
    return Shape((_dented(rng, body, 0.15 * height),), printed=0.6)


def _sausage(rng: Rng, size: float) -> Shape:
    """Return a bent, tapering body, or a thin loop of cable."""
    along, is_cable = np.linspace(-1, 1, 24), rng.random() < 0.2
    bend = rng.uniform(2, 5) if is_cable else rng.uniform(0.05, 1.1)
    reach = size / 2 / min(bend, 1) * (1 + 0.25 * is_cable * np.sin(rng.uniform(2, 7) * along))
    path = reach[:, None] * np.column_stack([np.sin(bend * along), np.cos(bend * along), 0 * along])
    taper = (1.03 - along**2) ** rng.uniform(0.15, 0.6) * (1 + rng.uniform(0, 0.5) * along)
    radii = size * (0.025 if is_cable else rng.uniform(0.06, 0.15) * taper)
    return Shape((tube(path, radii),), printed=0.1)


def _tool(rng: Rng, size: float) -> Shape:
    """Return a handle and a shaft, which may end in a blade, a scoop or a cross piece."""
    grip, split = size * rng.uniform(0.025, 0.08), rng.uniform(0.3, 0.85)
    flatness = float(rng.choice([1, rng.uniform(0.2, 1)]))

    def rod(start: float, end: float, radius: float) -> Surface:
        return tube(np.linspace([start * size, 0, 0], [end * size, 0, 0], 3), radius, flatness)

    parts = [rod(0, split, grip), rod(split, 1, grip * rng.uniform(0.25, 1.1))]
    length, width = size * rng.uniform(0.12, 0.4, 2)
    match rng.integers(5):
        case 0:
            parts.append(dome(ellipse(length, 0.6 * width), grip).moved([size, 0, -grip / 2]))
        case 1:
            head = prism(rectangle(0.4 * length, width, 0.2), 2 * grip)
            parts.append(head.moved([size, 0, -grip]))
        case 2:  # two such, crossed at a pivot
            pivot, opening = np.array([split * size, 0, 0]), turn("z", rng.uniform(0.15, 0.6))
            parts += [part.moved(-pivot).moved(pivot, opening) for part in parts]
    return Shape(tuple(parts), printed=0.1)


def _toy(rng: Rng, size: float) -> Shape:
    """Return a shape of several lumps, each stuck to an earlier one."""
    parts: list[Surface] = []
    for _ in range(rng.integers(2, 7)):
        length, width, height = size * rng.uniform(0.12, 0.55, 3)
        lump = (
            prism(rectangle(length, width, rng.random()), height, rng.uniform(0.6, 1)),
            dome(ellipse(length, width), height),
            faceted(_disc(width / 2), [(0, 0), (1, 0), (rng.random(), height), (0, height)]),
        )[rng.integers(3)].moved([0, 0, -height / 2])
        host = parts[rng.integers(len(parts))].vertices if parts else np.zeros((1, 3))
        joint = 0.85 * host[rng.integers(len(host))] + 0.15 * host.mean(0)
        parts.append(lump.moved(joint, turn("xy", tuple(rng.integers(2, size=2) * np.pi / 2))))
    return Shape(tuple(parts))


class _Sort(NamedTuple):
    share: float
    life_size: tuple[float, float]  # the range of ``size`` that gives such things' usual sizes


_SORTS: dict[Callable[[Rng, float], Shape], _Sort] = {
    _box: _Sort(20, (0.1, 0.32)),
    _cube: _Sort(3, (0.05, 0.12)),
    _slab: _Sort(6, (0.13, 0.28)),
    _can: _Sort(11, (0.1, 0.22)),
    _bottle: _Sort(9, (0.14, 0.3)),
    _cup: _Sort(8, (0.11, 0.145)),
    _bowl: _Sort(6, (0.12, 0.2)),
    _plate: _Sort(4, (0.17, 0.27)),
    _tray: _Sort(4, (0.2, 0.36)),
    _ball: _Sort(3, (0.08, 0.16)),
    _fruit: _Sort(6, (0.11, 0.17)),
    _packet: _Sort(5, (0.1, 0.25)),
    _sausage: _Sort(5, (0.15, 0.22)),
    _tool: _Sort(7, (0.14, 0.25)),
    _toy: _Sort(7, (0.08, 0.2)),
}


def sample_shape(rng: Rng, size: float | None = None) -> Shape:
    """Return a shape about ``size`` metres long, at rest, with its footprint's middle at the origin.

    Without a size, it is as large as such things usually are.
    """
    shares = np.array([sort.share for sort in _SORTS.values()])
    build = list(_SORTS)[rng.choice(len(shares), p=shares / shares.sum())]
    shape = build(rng, size or rng.uniform(*_SORTS[build].life_size))
    if rng.random() < shape.topples:
        shape = Shape(shape.moved(0, turn("y", np.pi / 2)).parts, shape.form, printed=shape.printed)
    low, high = shape.vertices.min(0), shape.vertices.max(0)
    return shape.moved(-np.append((low + high)[:2] / 2, low[2]))
