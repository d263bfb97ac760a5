"""What is known about one frame. Any part may be missing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from spatio_robot import Camera, Pose

from spatio_perception.geometry.boxes import box_of
from spatio_perception.scene.segmentation import FIRST_OBJECT

LARGE_WIDTH = 0.06  # metres. Wider things have a map of their own in the instance head.
# Metres; depth up to an unknown scale; or inverse depth up to an unknown scale and shift.
DepthKind = Literal["metric", "relative", "inverse"]


@dataclass(frozen=True)
class DepthLabel:
    values: np.ndarray  # (h, w) over the whole image, at any resolution; NaN where unknown
    kind: DepthKind = "metric"
    confidence: np.ndarray | None = None  # (h, w) the teacher's own, at least 1


@dataclass(frozen=True)
class ObjectLabels:
    """One row per object, in the units of ``Instance``. Unknown numbers are NaN."""

    kind: Sequence[str]
    colour: Sequence[str]  # empty where unknown
    centre: np.ndarray  # (N, 2) from 0 to 1 across the image
    extent: np.ndarray  # (N, 2) width and height seen square on, in image widths
    lift: np.ndarray  # (N,) of its underside above the table, in its own heights
    heading: np.ndarray  # (N, 2) cosine and sine of 4 times its yaw; zero for a round thing
    large: np.ndarray  # (N,) bool
    visible: np.ndarray  # (N,) bool: enough of it is in view to be found

    @classmethod
    def from_poses(
        cls,
        camera: Camera,
        names: tuple[Sequence[str], Sequence[str]],
        position: np.ndarray,
        size: np.ndarray,
        yaw: np.ndarray,
        visible: np.ndarray,
    ) -> ObjectLabels:
        """Build labels from objects' true poses, in metres and radians.

        ``names`` is the kinds and the colours, ``position`` the (N, 3) base-frame centres, and
        ``size`` the (N, 2) widths and heights. ``yaw`` is NaN for round things.
        """
        optical = camera.pose.inverse().apply(position)
        sight = position - camera.pose.translation
        heading = 4 * (yaw - np.arctan2(sight[:, 1], sight[:, 0]))
        return cls(
            *names,
            centre=(camera.project(optical) + 0.5) / [camera.width, camera.height],
            extent=size * camera.fx / camera.width / optical[:, 2:].clip(min=0.01),
            lift=((position[:, 2] - camera.table_height) / size[:, 1] - 0.5).clip(min=0),
            heading=np.nan_to_num(np.stack([np.cos(heading), np.sin(heading)], axis=1)),
            large=size[:, 0] > LARGE_WIDTH,
            visible=visible,
        )


@dataclass(frozen=True)
class MaskLabels:
    """Which object each pixel shows, and a row for each object. Unknown numbers are NaN."""

    owners: np.ndarray  # (H, W) uint8: BACKGROUND, TABLE, ARM, UNKNOWN or FIRST_OBJECT plus a row
    boxes: np.ndarray  # (N, 7) centre, length, width, height and yaw, in the base frame
    traits: np.ndarray  # (N, 3) 1 or 0: it is round, it has a flat top, it is hollow
    forms: Sequence[str]  # the word for a plain solid or dish; empty for anything else
    colours: Sequence[str]  # empty where unknown

    def visible_boxes(self) -> np.ndarray:
        """Return (N, 4) boxes round the objects' pixels. One that is out of sight has an empty box."""
        rows = range(FIRST_OBJECT, FIRST_OBJECT + len(self.boxes))
        return np.reshape([box_of(self.owners == row) for row in rows], (-1, 4)).astype(float)


@dataclass(frozen=True)
class FrameLabels:
    aspect: float  # the image's width over its height
    camera: Camera | None = None  # of the stored image, which is undistorted
    depth: DepthLabel | None = None
    objects: ObjectLabels | None = None  # with these, whatever is not listed is not there
    tokens: np.ndarray | None = None  # (side, side, C) a teacher's features
    world_from_camera: Pose | None = None  # a teacher's, for a camera that moves
    masks: MaskLabels | None = None
