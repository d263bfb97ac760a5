"""A picture of an arm's collision shapes."""

from __future__ import annotations

from contextlib import closing

import mujoco
import numpy as np
from PIL import Image, ImageDraw
from spatio_perception.io.overlay import font
from spatio_robot import Camera, Kinematics, Pose
from spatio_robot.model.kinematics import TOOL_SITE

from spatio_sim.rendering.renderer import Renderer

_SIDE = 480
_LINK, _GRIPPER = (0.55, 0.65, 0.85, 1), (0.95, 0.65, 0.25, 1)


def draw_arm(kinematics: Kinematics) -> np.ndarray:
    """Return (H, W, 3) uint8 views of the named poses, and of the open and the closed gripper.

    The tool point is a red dot.
    """
    arm = kinematics.description
    spec = mujoco.MjSpec.from_string(arm.mjcf)
    for geom, in_gripper in zip(spec.geoms, kinematics.gripper_geoms, strict=True):
        geom.material, geom.group, geom.rgba = "", 0, _GRIPPER if in_gripper else _LINK
    site = spec.site(TOOL_SITE)
    site.group, site.size, site.rgba = 0, [0.004] * 3, [1, 0, 0, 1]
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=[9, 9, 1],
        pos=[0, 0, arm.workspace.table_height],
        rgba=[0.85, 0.85, 0.85, 1],
    )
    spec.stat.extent, spec.visual.headlight.ambient = 1.0, [0.4] * 3
    spec.visual.quality.offsamples = 0
    model = spec.compile()
    data, tool = mujoco.MjData(model), kinematics.tool_pose(arm.ready)
    corners = np.vstack([*kinematics.hulls(arm.home), *kinematics.hulls(arm.ready)])
    middle, size = (corners.min(0) + corners.max(0)) / 2, np.ptp(corners, axis=0).max()
    whole = Pose.looking_at(middle + size * np.array([0.6, -1.5, 0.6]), middle)
    facing = tool.apply([0, 0.2 + 2 * arm.gripper.max_width, 0.06])
    close = Pose.looking_at(facing, tool.apply([0, 0, 0.03]))
    views = {
        "home": (arm.home, whole),
        "ready": (arm.ready, whole),
        "open": ((*arm.ready[:-1], arm.gripper.open), close),
        "closed": ((*arm.ready[:-1], arm.gripper.closed), close),
    }
    panels = []
    with closing(Renderer(model)) as renderer:
        for title, (joints, pose) in views.items():
            data.qpos[:] = kinematics.configuration(joints)
            mujoco.mj_kinematics(model, data)
            camera = Camera.from_field_of_view(_SIDE, _SIDE, 0.8, pose)
            panel = Image.fromarray(renderer.render(data, camera)[0])
            draw = ImageDraw.Draw(panel)
            draw.text((12, 8), title, "white", font(22), stroke_width=2, stroke_fill="black")
            panels.append(np.asarray(panel))
    return np.hstack(panels)
