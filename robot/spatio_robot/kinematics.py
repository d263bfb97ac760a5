"""Forward and inverse kinematics of an arm's tool, in the arm's base frame."""

from __future__ import annotations

import mink
import mujoco
import numpy as np
from numpy.typing import ArrayLike

from spatio_robot.description import ArmDescription
from spatio_robot.frames import Pose, frozen_array

TOOL_SITE = "tool"
POSITION_TOLERANCE = 0.001
ANGLE_TOLERANCE = 0.06
_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


class Kinematics:
    """Joint vectors include the gripper. An instance is not safe to share between threads."""

    def __init__(self, description: ArmDescription) -> None:
        self.description = description
        self._model = model = mujoco.MjModel.from_xml_string(description.mjcf)
        self._data = mujoco.MjData(model)
        ids = [model.joint(name).id for name in description.joints]
        self._addresses = model.jnt_qposadr[ids]
        ranges = np.where(
            model.jnt_limited[ids, None], model.jnt_range[ids], [-2 * np.pi, 2 * np.pi]
        )
        self.lower, self.upper = (frozen_array(bound) for bound in ranges.T)
        self._tool = model.site(TOOL_SITE).id
        self._moving_geoms = np.flatnonzero(model.body_weldid[model.geom_bodyid] != 0)
        self._configuration = mink.Configuration(model)
        self._limits = [mink.ConfigurationLimit(model)]
        self._task = mink.FrameTask(
            TOOL_SITE, "site", position_cost=1.0, orientation_cost=0.05, lm_damping=0.02
        )
        self._pose(np.zeros(len(ids)))
        self.pan_axis = frozen_array(self._data.xpos[model.jnt_bodyid[ids[0]], :2])

    def _pose(self, joints: ArrayLike) -> None:
        self._data.qpos[self._addresses] = joints
        mujoco.mj_kinematics(self._model, self._data)

    def tool_pose(self, joints: ArrayLike) -> Pose:
        """``base_from_tool``."""
        self._pose(joints)
        return Pose(self._data.site_xmat[self._tool], self._data.site_xpos[self._tool])

    def link_corners(self, joints: ArrayLike) -> np.ndarray:
        """The (N, 8, 3) corners of a box round each shape of the moving links."""
        self._pose(joints)
        geoms = self._moving_geoms
        boxes = self._model.geom_aabb[geoms]
        local = boxes[:, None, :3] + _CORNERS * boxes[:, None, 3:]
        rotations = self._data.geom_xmat[geoms].reshape(-1, 3, 3)
        return local @ rotations.transpose(0, 2, 1) + self._data.geom_xpos[geoms, None]

    def solve(self, base_from_tool: Pose, start: ArrayLike) -> np.ndarray | None:
        """Joints near ``start`` that put the tool there, or None if it cannot get there.

        The gripper keeps its value. Position counts for more than orientation, since an arm with
        five joints cannot have both exactly.
        """
        self._pose(np.clip(np.asarray(start), self.lower, self.upper))
        self._configuration.update(self._data.qpos)
        rotation = mink.SO3.from_matrix(base_from_tool.rotation.copy())
        self._task.set_target(
            mink.SE3.from_rotation_and_translation(rotation, base_from_tool.translation.copy())
        )
        for _ in range(60):
            step = mink.solve_ik(
                self._configuration, [self._task], 1.0, "daqp", 1e-6, limits=self._limits
            )
            self._configuration.integrate_inplace(
                step * min(1.0, 0.5 / (np.abs(step).max() + 1e-12)), 1.0
            )
            if np.abs(step).max() < 1e-3:
                break
        # Out of reach, mink settles on a near miss without saying so.
        error = self._task.compute_error(self._configuration)
        if (
            np.linalg.norm(error[:3]) > POSITION_TOLERANCE
            or np.linalg.norm(error[3:]) > ANGLE_TOLERANCE
        ):
            return None
        return np.clip(self._configuration.q[self._addresses], self.lower, self.upper)
