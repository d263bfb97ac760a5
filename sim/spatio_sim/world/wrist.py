"""A simulated camera beside any arm's gripper."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np
from spatio_robot import ArmDescription, Camera, Pose
from spatio_robot.geometry.camera import Mount
from spatio_robot.model.kinematics import TOOL_SITE

from spatio_sim.world.arms import kinematics_of

_FIELD_OF_VIEW = np.radians(80)
# Metres: back from the tool point, out from the gripper's side, and past the tool point to its aim.
_BACK, _OUT, _AHEAD = 0.09, 0.025, 0.2


@lru_cache(maxsize=8)
def wrist_camera(arm: ArmDescription, size: tuple[int, int] = (640, 480)) -> Camera:
    """Return a camera that looks past the fingertips, from the side that is away from the base."""
    kinematics = kinematics_of(arm)
    tool, hulls = kinematics.tool_pose(arm.ready), kinematics.hulls(arm.ready)
    side = 1 if tool.rotation[:2, 1] @ (tool.translation[:2] - kinematics.pan_axis) > -1e-3 else -1
    gripper = np.vstack([hulls[geom] for geom in np.flatnonzero(kinematics.gripper_geoms)])
    points = tool.inverse().apply(gripper)
    out = (side * points[points[:, 2] < _BACK, 1]).max() + _OUT
    pose = Pose.looking_at([0, side * out, _BACK], [0, 0, -_AHEAD], roll=np.pi)
    return replace(Camera.from_field_of_view(*size, _FIELD_OF_VIEW), mount=Mount(TOOL_SITE, pose))
