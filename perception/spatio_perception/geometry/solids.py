"""Each object's upright box in metres: from its close-up and what it stands on, or from a sensor.

Everything here is in a table frame, whose z is the height above the table.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from spatio_robot import Pose

from spatio_perception.geometry.windows import Window

FLOOR = 0.004  # metres from a container's underside up to its floor
_MIN_DESCENT = 0.1  # a ray flatter than this meets the table too far away to trust
_BALL = 0.65  # the height over the width, from which a round thing with a round top is a ball
_FEWEST_POINTS = 30
_LOST_EDGES = 0.002  # metres
# Metres round a footprint, and below the lowest point that is seen, in which a support is sought.
_AROUND, _HIDDEN_FOOT = 0.02, 0.03
_LEVEL, _LEDGE = 0.95, 15  # the upward share of its normal, and its fewest points
_MAY_BE_RAISED = -8.0  # the logit from which a thing that is seen over a flat top is stood on it


@dataclass(frozen=True, eq=False)
class Solid:
    centre: np.ndarray  # (3,)
    size: np.ndarray  # (3,) length, width and height
    yaw: float  # of its length
    round: bool
    flat_top: bool
    hollow: bool

    @property
    def level(self) -> float:
        """The height at which something rests in it, or on it."""
        half = self.size[2] / 2
        return float(self.centre[2] + (FLOOR - half if self.hollow else half))

    def covers(self, point: np.ndarray, scale: float = 1.0) -> bool:
        return bool(covers(self.centre, scale * self.size, self.yaw, self.round, point))


def covers(
    centre: np.ndarray, size: np.ndarray, yaw: float, is_round: bool, points: np.ndarray
) -> np.ndarray:
    """Return whether each of (..., 3) points lies over or under a rectangle or an ellipse."""
    cosine, sine = np.cos(yaw), np.sin(yaw)
    offsets = (points[..., :2] - centre[:2]) @ [[cosine, -sine], [sine, cosine]]
    return (
        np.linalg.norm(offsets / (size[:2] / 2).clip(min=1e-6), 2 if is_round else np.inf, axis=-1)
        < 1
    )


def solid_at(
    window: Window, said: Mapping[str, np.ndarray], table_from_camera: Pose, underside: float | None
) -> Solid:
    """Return an object's box from the crop refiner's outputs, ``said``.

    Its underside is at the height ``underside``, or if that is None, where the refiner puts it.
    """
    direction = table_from_camera.rotation @ window.ray(said["centre"])
    descent, eye = max(-direction[2], _MIN_DESCENT), table_from_camera.translation
    # Sizes are known per metre of distance, and the height of the underside fixes the distance.
    size = np.exp(said["log_size"].astype(float)) * window.span
    is_round, flat_top, hollow = (bool(logit > 0) for logit in said["traits"])
    # From above the refiner takes a ball for flatter than it is, and the palm then presses on it.
    if is_round and not (flat_top or hollow) and _BALL < size[2] / size[:2].mean() < 1:
        size[2] = (size[2] + size[:2].mean()) / 2
    lift = np.exp(said["log_lift"][0]) * window.span if underside is None else 0.0
    distance = max(eye[2] - (underside or 0.0), 1e-3) / (descent + size[2] / 2 + lift)
    twice, four_times = (complex(*pair) for pair in said["heading"].reshape(2, 2))
    # A box's edges give its heading closely, but only its elongation tells which edge is longer.
    yaw = np.angle(twice) / 2
    if abs(four_times) > 0.5 * abs(twice):
        yaws = np.angle(four_times) / 4 + np.array([0, np.pi / 2])
        yaw = yaws[np.cos(2 * (yaws - yaw)).argmax()]
    right = table_from_camera.rotation @ window.axes[:, 0]
    size[:2] = size[:2].mean() if is_round else np.sort(size[:2])[::-1]
    return Solid(
        eye + distance * direction,
        distance * size,
        float(yaw + np.arctan2(right[1], right[0])),
        is_round,
        flat_top,
        hollow,
    )


def settle(
    windows: Sequence[Window], rows: Sequence[Mapping[str, np.ndarray]], table_from_camera: Pose
) -> list[Solid]:
    """Stand each object on the table, in a container or on another object, unless it is held aloft."""
    solids = [
        solid_at(window, said, table_from_camera, None if said["raised"][0] > 0 else 0.0)
        for window, said in zip(windows, rows, strict=True)
    ]
    order = sorted(
        range(len(solids)), key=lambda row: (rows[row]["raised"][0] > 0, -solids[row].size[0])
    )
    for row in order:
        guess, options = solids[row], []
        underside = guess.centre[2] - guess.size[2] / 2
        for support in solids:
            if scale := _reach_over(support, guess, underside, rows[row]["raised"][0]):
                rested = solid_at(windows[row], rows[row], table_from_camera, support.level)
                if support.covers(rested.centre, scale):
                    options.append((abs(support.level - underside), rested))
        solids[row] = min(options, key=lambda option: option[0], default=(0, guess))[1]
    return solids


def _reach_over(support: Solid, guess: Solid, underside: float, raised: float) -> float:
    """Return the scale of the support's footprint within which the object's centre can rest on it.

    It is zero if the object cannot rest there. ``raised`` is the logit that it is off the table.
    """
    apart = np.linalg.norm(support.centre - guess.centre)
    if support is guess or apart > support.size.max() + guess.size.max():
        return 0.0
    is_level = abs(support.level - underside) < 0.5 * underside + 2 * FLOOR
    if support.hollow:
        return float(is_level and support.size[1] > guess.size[1])
    if underside > FLOOR:
        return 1.3 * (support.flat_top and is_level)
    # On photographs the refiner is too sure that things stand on the table.
    is_broad = support.size[1] > 0.6 * guess.size[1]
    return 0.8 * (support.flat_top and is_broad and raised > _MAY_BE_RAISED)


def measured(solid: Solid, points: np.ndarray, eye: np.ndarray) -> Solid:
    """Return the box round a depth sensor's (N, 3) points. ``solid`` gives what they do not show."""
    if len(points) < _FEWEST_POINTS:
        return solid
    bottom, top = np.percentile(points[:, 2], [2, 99])
    bottom = min(bottom, top - FLOOR)
    flat = points[:, :2]
    _, _, degrees = cv2.minAreaRect(flat.astype(np.float32))
    away = np.median(flat, axis=0) - eye[:2]
    yaw = np.arctan2(away[1], away[0]) if solid.round else np.radians(degrees)
    axes = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
    low, high = np.percentile(flat @ axes.T, [0.5, 99.5], axis=0)
    if solid.round:  # its far side is hidden, and it is as deep as it is wide
        high[0] = low[0] + high[1] - low[1]
    # A sensor has holes along edges, and the percentiles cut most off a disc.
    sides = ((high - low) * (1.03 if solid.round else 1) + _LOST_EDGES).clip(min=FLOOR)
    solid = replace(
        solid,
        centre=np.append((low + high) / 2 @ axes, (bottom + top) / 2),
        size=np.append(np.sort(sides)[::-1], top - bottom),
        yaw=float(yaw + np.pi / 2 * (sides[1] > sides[0])),
    )
    is_closed = solid.hollow and _has_lid(solid, points)
    return replace(solid, hollow=False, flat_top=True) if is_closed else solid


def _has_lid(solid: Solid, points: np.ndarray) -> bool:
    """Return whether the middle of its footprint is all level with its top, as a can's is."""
    middle = points[covers(solid.centre, 0.5 * solid.size, solid.yaw, solid.round, points), 2]
    if len(middle) < _FEWEST_POINTS / 2:
        return False
    below_top = solid.centre[2] + solid.size[2] / 2 - np.percentile(middle, 15)
    return bool(below_top < np.clip(0.15 * solid.size[2], FLOOR, 3 * FLOOR))


def stand(solids: Sequence[Solid], others: np.ndarray | None = None) -> list[Solid]:
    """Extend measured boxes down to what they stand on. A foot is often hidden, or curves out of sight.

    ``others`` are (N, 3) points on level surfaces, which show supports that have no box.
    """
    stood = []
    for solid in solids:
        bottom, top = solid.centre[2] + np.array([-0.5, 0.5]) * solid.size[2]
        # What is wider than a container rests on its rim.
        levels = (
            replace(one, hollow=one.hollow and one.size[1] > solid.size[1]).level
            for one in solids
            if one is not solid and one.covers(solid.centre)
        )
        bottom = max(
            (level for level in levels if level < min(bottom + 3 * FLOOR, top - FLOOR)), default=0.0
        )
        if others is not None:
            bottom = max(bottom, _ledge_under(solid, others))
        height = max(top - bottom, FLOOR)
        stood.append(
            replace(
                solid,
                centre=np.append(solid.centre[:2], bottom + height / 2),
                size=np.append(solid.size[:2], height),
            )
        )
    return stood


def level_points(points: np.ndarray) -> np.ndarray:
    """Return those of a picture's (H, W, 3) points that lie on level surfaces, as (N, 3)."""
    here = points[:-1, :-1]
    normals = np.cross(points[1:, :-1] - here, points[:-1, 1:] - here)
    return here[np.abs(normals[..., 2]) > _LEVEL * np.linalg.norm(normals, axis=-1)]


def _ledge_under(solid: Solid, points: np.ndarray) -> float:
    """Return the height of a surface seen just under the solid's lowest point, or else 0."""
    lowest = solid.centre[2] - solid.size[2] / 2
    heights = points[covers(solid.centre, solid.size + _AROUND, solid.yaw, solid.round, points), 2]
    under = np.sort(heights[(heights < lowest) & (heights > lowest - _HIDDEN_FOOT)])
    # The highest surface counts, since the table may show beyond a narrow support.
    is_dense = under[_LEDGE:] - under[: max(0, len(under) - _LEDGE)] < FLOOR / 2
    level = under[_LEDGE:][is_dense].max(initial=0)
    return float(level) if level > 2 * FLOOR else 0.0
