"""The collision shape of a camera that is mounted on the arm."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import mujoco
import numpy as np

from spatio_robot.geometry.camera import Mount
from spatio_robot.geometry.frames import Pose
from spatio_robot.model.description import ArmDescription
from spatio_robot.model.kinematics import TOOL_SITE, Kinematics

# Metres along the optical frame's x, y and z: a 32 mm camera board in its holder.
CAMERA_SIZE = (0.036, 0.036, 0.03)
_LENS = 0.005  # metres that it reaches in front of the optical centre


@lru_cache(maxsize=16)
def with_camera_body(
    arm: ArmDescription, mount: Mount, size: tuple[float, float, float] = CAMERA_SIZE
) -> ArmDescription:
    """Return the arm with a weightless box at the mount, which collides as part of its link."""
    Kinematics(arm).link_pose(mount.link, arm.ready)  # refuses a link that the arm lacks
    spec = mujoco.MjSpec.from_string(arm.mjcf)
    pose = mount.link_from_camera @ Pose(np.eye(3), np.array([0, 0, _LENS - size[2] / 2]))
    if mount.link == TOOL_SITE:
        body, site = spec.site(TOOL_SITE).parent, spec.compile().site(TOOL_SITE)
        pose = Pose.from_quaternion(site.pos, np.roll(site.quat, -1)) @ pose
    else:
        body = spec.body(mount.link)
    body.add_geom(
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=np.divide(size, 2),
        pos=pose.translation,
        quat=pose.quaternion_wxyz,
        rgba=[0.1, 0.1, 0.11, 1],
        mass=0,
        contype=0,
        conaffinity=1,
    )
    spec.compile()
    return replace(arm, mjcf=spec.to_xml())
