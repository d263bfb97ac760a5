"""Forward and inverse kinematics of an arm's tool, in the arm's base frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import mink
import mujoco
import numpy as np
from numpy.typing import ArrayLike

from spatio_robot.geometry.frames import Pose, frozen_array
from spatio_robot.model.description import ArmDescription

TOOL_SITE = "tool"
POSITION_TOLERANCE = 0.001
ANGLE_TOLERANCE = 0.06


class Extent(NamedTuple):
    """What the guard needs to know of a pose, in metres."""

    tool: np.ndarray  # (3,) its position
    lowest: float  # the z of the moving links' lowest point, with a box round each shape
    overlap: float  # the deepest that two links press into one another


def _compile_with_self_contacts(mjcf: str) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_string(mjcf)
    for body in spec.bodies:
        for geom in body.geoms:
            geom.contype = geom.conaffinity = int(body.name != "world")
    return spec.compile()


def _string_beads(model: mujoco.MjModel, geoms: np.ndarray) -> tuple[np.ndarray, ...]:
    """Spheres along each shape's longest side: whose they are, their offsets and their radii."""
    beads = []
    for geom in geoms:
        centre, half = model.geom_aabb[geom].reshape(2, 3)
        _, middle, longest = np.argsort(half)
        radius, reach = half[middle], half[longest] - half[middle]
        for along in np.linspace(-reach, reach, 1 + math.ceil(2 * reach / max(radius, 0.015))):
            beads.append((geom, centre + along * np.eye(3)[longest], radius))
    return tuple(map(np.array, zip(*beads, strict=True)))


class Kinematics:
    """Joint vectors include the gripper. An instance is not safe to share between threads."""

    def __init__(self, description: ArmDescription) -> None:
        self.description = description
        self._model = model = _compile_with_self_contacts(description.mjcf)
        self._data = mujoco.MjData(model)
        ids = [model.joint(name).id for name in description.joints]
        self._addresses = model.jnt_qposadr[ids]
        ranges = np.where(
            model.jnt_limited[ids, None], model.jnt_range[ids], [-2 * np.pi, 2 * np.pi]
        )
        if description.limits is not None:
            ranges = model.jnt_range[ids] = np.clip(description.limits, *ranges.T[..., None])
        self.lower, self.upper = (frozen_array(bound) for bound in ranges.T)
        self._tool = model.site(TOOL_SITE).id
        self._moving_geoms = np.flatnonzero(model.body_weldid[model.geom_bodyid] != 0)
        self._beads, self._bead_offsets, self.collision_radii = _string_beads(
            model, self._moving_geoms
        )
        self._configuration = mink.Configuration(model)
        self._limits = [mink.ConfigurationLimit(model)]
        self._task = mink.FrameTask(
            TOOL_SITE, "site", position_cost=1.0, orientation_cost=0.05, lm_damping=0.02
        )
        self._pose(np.zeros(len(ids)))
        self.pan_axis = frozen_array(self._data.xpos[model.jnt_bodyid[ids[0]], :2])
        # Links that touch in the arm's usual poses, or as the gripper shuts, do so by design.
        gripper = description.gripper
        shut = (*description.home[:-1], gripper.closed + 0.1 * (gripper.closed - gripper.open))
        self._may_touch = np.zeros((model.nbody, model.nbody), bool)
        for pose in (description.home, description.ready, shut):
            if len(pose) == len(ids):
                self._pose(pose)
                first, second = self._touching_links()
                self._may_touch[first, second] = self._may_touch[second, first] = True

    def _pose(self, joints: ArrayLike) -> None:
        self._data.qpos[self._addresses] = joints
        mujoco.mj_kinematics(self._model, self._data)

    def tool_pose(self, joints: ArrayLike) -> Pose:
        """``base_from_tool``."""
        self._pose(joints)
        return Pose(self._data.site_xmat[self._tool], self._data.site_xpos[self._tool])

    def tool_poses(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 3) positions and (N, 3, 3) rotations of the tool in N poses."""
        positions, rotations = np.empty((len(joints), 3)), np.empty((len(joints), 9))
        position, rotation = self._data.site_xpos[self._tool], self._data.site_xmat[self._tool]
        for row, pose in enumerate(joints):
            self._pose(pose)
            positions[row], rotations[row] = position, rotation
        return positions, rotations.reshape(-1, 3, 3)

    def collision_spheres(self, joints: ArrayLike) -> np.ndarray:
        """The (N, 3) centres of spheres, of ``collision_radii``, that about fill the moving links."""
        self._pose(joints)
        turned = self._data.geom_xmat[self._beads].reshape(-1, 3, 3) @ self._bead_offsets[..., None]
        return self._data.geom_xpos[self._beads] + turned[..., 0]

    def _touching_links(self) -> np.ndarray:
        """(2, contacts) body ids, in the present pose."""
        mujoco.mj_collision(self._model, self._data)
        return self._model.geom_bodyid[self._data.contact.geom.T]

    def extent(self, joints: ArrayLike) -> Extent:
        self._pose(joints)
        data, geoms = self._data, self._moving_geoms
        boxes, up = self._model.geom_aabb[geoms], data.geom_xmat[geoms, 6:]
        bottoms = data.geom_xpos[geoms, 2] + (up * boxes[:, :3] - np.abs(up) * boxes[:, 3:]).sum(1)
        first, second = self._touching_links()
        overlap = -data.contact.dist[~self._may_touch[first, second]].min(initial=0.0)
        return Extent(data.site_xpos[self._tool].copy(), float(bottoms.min()), float(overlap))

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
