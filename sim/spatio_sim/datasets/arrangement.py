"""Laying random shapes out in a camera's view: apart, touching, leaning, stacked and contained."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from spatio_robot import Camera, Pose

from spatio_sim.datasets.shapes import Shape, sample_shape, turn

_SIZES = (0.02, 0.3)  # metres. Cubes and balls are half of that.
_IMAGE_SIZES = ((512, 384), (512, 384), (512, 384), (576, 324), (576, 324), (420, 420), (384, 512))
TARGET = np.array([0.2, 0.0, 0.0])


@dataclass(frozen=True)
class Placed:
    shape: Shape  # in the base frame
    yaw: float  # of the x axis that it was made along
    on_table: bool

    @property
    def footprint(self) -> np.ndarray:
        return cv2.convexHull(self.shape.vertices[:, :2].astype(np.float32))


def sample_view(rng: np.random.Generator) -> Camera:
    """Return a camera 0.25 to 1.2 m from the table, which looks 20 to 90 degrees down."""
    distance = rng.triangular(0.25, 0.8, 1.2)
    elevation = np.radians(20 + 69.9 * rng.random() ** 1.5)
    azimuth = rng.uniform(-2.4, 2.4)
    outward = turn("yz", (-elevation, azimuth))[:, 0]
    pose = Pose.looking_at(TARGET + distance * outward, TARGET, rng.laplace(0, 0.05))
    narrowest = max(0.55, 2 * np.arctan(0.17 / distance))
    field_of_view = rng.triangular(narrowest, max(narrowest, 1.05), 1.55)
    size = _IMAGE_SIZES[rng.integers(len(_IMAGE_SIZES))]
    return Camera.from_field_of_view(*size, field_of_view, pose)


def arrange(rng: np.random.Generator, camera: Camera, keep_clear: float) -> list[Placed]:
    """Place up to 16 shapes. None stands within ``keep_clear`` metres of the origin."""
    view = np.linalg.norm(camera.pose.translation - TARGET) * camera.width / camera.fx
    typical, crowding = view * rng.uniform(0.09, 0.28), rng.random()
    placed: list[Placed] = []
    for _ in range(rng.choice([0, 3, 5, 8, 11, 16], p=[0.02, 0.1, 0.2, 0.28, 0.25, 0.15])):
        size = float(
            np.clip(typical * rng.lognormal(0, 0.4), max(_SIZES[0], 0.03 * view), _SIZES[1])
        )
        host = placed[rng.integers(len(placed))] if placed and rng.random() < crowding else None
        if host and rng.random() < 0.5 and (load := _load(rng, host, placed, size)):
            placed.append(load)
            continue
        shape = sample_shape(rng, size)
        if host and shape.floor is None and rng.random() < 0.12:
            shape = shape.moved(0, turn("y", rng.uniform(0.15, 0.6)))
            shape = shape.moved(np.array([0, 0, -shape.vertices[:, 2].min()]))
        yaw = rng.uniform(-np.pi, np.pi)
        start = host.shape.vertices.mean(0) if host else spot_in_view(rng, camera)
        direction = turn("z", rng.uniform(-np.pi, np.pi))[:, 0]
        if free := slide_free(shape, yaw, start, size / 12 * direction, placed, keep_clear):
            placed.append(free)
    return placed


def slide_free(
    shape: Shape,
    yaw: float,
    start: np.ndarray,
    step: np.ndarray,
    placed: list[Placed],
    keep_clear: float,
) -> Placed | None:
    """Slide a shape over the table until it is free, so that it touches what was in its way."""
    others, turned = [one.footprint for one in placed], shape.moved(0, turn("z", yaw))
    outline = Placed(turned, yaw, True).footprint
    for count in range(40):
        spot = (start + count * step) * [1, 1, 0]
        here = outline + spot[:2].astype(np.float32)
        if np.linalg.norm(here, axis=-1).min() > keep_clear and not any(
            cv2.intersectConvexConvex(here, other)[0] > 0 for other in others
        ):
            return Placed(turned.moved(spot), yaw, True)
    return None


def spot_in_view(rng: np.random.Generator, camera: Camera) -> np.ndarray:
    eye = camera.pose.translation
    while True:
        pixel = rng.uniform(0.08, 0.92, 2) * [camera.width, camera.height]
        ray = camera.pose.rotation @ camera.rays(pixel)
        if ray[2] < 0 and -eye[2] / ray[2] < 1.5 * np.linalg.norm(eye - TARGET):
            return eye - ray * eye[2] / ray[2]


def _load(
    rng: np.random.Generator, host: Placed, placed: list[Placed], size: float
) -> Placed | None:
    """Return something that lies in the host or stands on it, if there is room."""
    below = host.shape
    if below.floor is None and not below.flat_top:
        return None
    low, high = below.vertices.min(0), below.vertices.max(0)
    room = min(cv2.minAreaRect(host.footprint)[1])
    level = high[2] if below.floor is None else low[2] + below.floor
    size = min(size, 2 * room) if below.floor is None else room * rng.uniform(0.3, 0.65)
    yaw = rng.uniform(-np.pi, np.pi)
    spot = np.append((low + high)[:2] / 2 + rng.normal(0, 0.07 * room, 2), level)
    load = Placed(sample_shape(rng, size).moved(spot, turn("z", yaw)), yaw, False)
    blocked = any(
        other is not host
        and other.shape.vertices[:, 2].max() > level + 0.002
        and cv2.intersectConvexConvex(load.footprint, other.footprint)[0] > 0
        for other in placed
    )
    return None if blocked or size < _SIZES[0] or level > 0.25 else load
