"""The workshop: one table and one camera unlike any in training, to adapt a model to."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from spatio_robot import Camera, Pose, SpatioError

from spatio_sim.world.layout import Layout

TABLES = ("random", "workshop", "hard")
# 1.05 m away, where training has 0.4 to 0.7 m.
CAMERA = Camera.from_field_of_view(
    640, 480, np.radians(36), Pose.looking_at([0.68, 0.23, 0.91], [0.17, 0, 0.02])
)


def check_table(table: str) -> None:
    if table not in TABLES:
        raise SpatioError(f"Unknown table {table!r}. Choose from {', '.join(TABLES)}.")


def in_workshop(layout: Layout) -> Layout:
    return replace(layout, camera=CAMERA, style=layout.style or 0, workshop=True)
