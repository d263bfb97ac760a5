"""Forward and inverse kinematics of an arm's tool, in the arm's base frame."""

from __future__ import annotations

import itertools
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import mink
import mujoco
import numpy as np
from numpy.typing import ArrayLike

from spatio_robot.errors import SpatioError
from spatio_robot.geometry.camera import Camera
from spatio_robot.geometry.frames import Pose, frozen_array
from spatio_robot.model.description import ArmDescription
from spatio_robot.model.jaw import Jaw
from spatio_robot.model.shapes import DOT, fill_with_spheres, hull_points, subtree

TOOL_SITE = "tool"
POSITION_TOLERANCE = 0.001
ANGLE_TOLERANCE = 0.06
_MOST_STEPS = 30
_GRAZE = 0.005  # metres


class Extent(NamedTuple):
    """The tool's position, the lowest point and the worst self-collision of a pose, in metres."""

    tool: np.ndarray  # (3,) its position
    lowest: float  # the z of the moving links' lowest point
    overlap: float  # the deepest that two links press into one another


class Parts(NamedTuple):
    """Like ``Extent``, but with a value for each shape and each pair of links."""

    tool: np.ndarray
    bottoms: np.ndarray  # the z of each moving shape's lowest point, and last of the fingertips
    overlaps: np.ndarray  # for each pair of links; minus infinity if they do not touch


def _compile_with_self_contacts(mjcf: str) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_string(mjcf)
    for body in spec.bodies:
        for geom in body.geoms:
            geom.contype = geom.conaffinity = int(body.name != "world")
    return spec.compile()


class Kinematics:
    """An arm's forward and inverse kinematics, joint limits and collision shapes.

    Joint vectors include the gripper. An instance is not safe to share between threads.

    ``speeds``, ``accelerations`` and ``efforts`` are each joint's limits. An unknown effort is 0.
    Bodies and geoms are numbered as in the description's MJCF.
    """

    lower: np.ndarray
    upper: np.ndarray

    def __init__(self, description: ArmDescription) -> None:
        self.description = description
        self._model = model = _compile_with_self_contacts(description.mjcf)
        self._data = mujoco.MjData(model)
        ids = [model.joint(name).id for name in description.joints]
        self.addresses, self._dofs = model.jnt_qposadr[ids], model.jnt_dofadr[ids]
        self._read_limits(ids)
        self._read_mimics(ids)
        self._tool = model.site(TOOL_SITE).id
        self.moving_geoms = np.flatnonzero(model.body_weldid[model.geom_bodyid] != 0)
        self._hulls = [hull_points(model, geom) for geom in self.moving_geoms.tolist()]
        self._spheres, self._sphere_offsets, self.collision_radii = fill_with_spheres(
            model, self.moving_geoms
        )
        self._configuration = mink.Configuration(model)
        self._limits = [mink.ConfigurationLimit(model)]
        self._task = mink.FrameTask(
            TOOL_SITE, "site", position_cost=1.0, orientation_cost=0.05, lm_damping=0.02
        )
        self._pose(description.ready)
        upright = np.flatnonzero(np.abs(self._data.xaxis[ids[:-1], 2]) > 0.99)
        # The pan joint is the one nearest the base that turns about the vertical.
        self.pan = int(min(upright, key=ids.__getitem__, default=0))
        self._pan_sign = float(np.sign(self._data.xaxis[ids[self.pan], 2]))
        self.pan_axis = frozen_array(self._data.xanchor[ids[self.pan], :2])
        self._ready_bearing = self.bearing(self._data.site_xpos[self._tool])
        self._find_links_that_may_touch(ids[-1])

    def _read_limits(self, ids: list[int]) -> None:
        model, arm = self._model, self.description
        ranges = np.where(
            model.jnt_limited[ids, None], model.jnt_range[ids], [-2 * np.pi, 2 * np.pi]
        )
        if arm.limits is not None:
            ranges = model.jnt_range[ids] = np.clip(arm.limits, *ranges.T[..., None])
        self.lower, self.upper = (frozen_array(bound) for bound in ranges.T)
        self.speeds, self.accelerations = (
            frozen_array(np.minimum(own or [most] * len(ids), most))
            for own, most in (
                (arm.speeds, arm.max_speed),
                (arm.accelerations, arm.max_acceleration),
            )
        )
        efforts = model.jnt_actfrcrange[:, 1].copy()
        efforts[model.actuator_trnid[:, 0]] += model.actuator_forcerange[:, 1]
        self.efforts = frozen_array(efforts[ids])

    def _read_mimics(self, ids: list[int]) -> None:
        """Find the linear map from the description's joints to all of the model's."""
        model = self._model
        self._offsets, self._coupling = model.qpos0.copy(), np.zeros((model.nq, len(ids)))
        self._offsets[self.addresses] = 0
        self._coupling[self.addresses, range(len(ids))] = 1
        for row in np.flatnonzero(model.eq_type == mujoco.mjtEq.mjEQ_JOINT):
            if (leader := model.eq_obj2id[row]) in ids:
                address = model.jnt_qposadr[model.eq_obj1id[row]]
                offset, self._coupling[address, ids.index(leader)] = model.eq_data[row, :2]
                self._offsets[address] += offset

    def _find_links_that_may_touch(self, jaw: int) -> None:
        """Find the pairs of links that are exempt from self-collision checks.

        These are neighbours, the gripper's own parts, and links that touch by design in the home
        and ready poses.
        """
        model, arm = self._model, self.description
        welds = model.body_weldid
        parents = welds[model.body_parentid[welds]]
        in_gripper = subtree(model, parents[model.jnt_bodyid[jaw]])
        self.gripper_geoms = in_gripper[model.geom_bodyid]  # a flag for each geom
        adjacent = parents[:, None] == welds
        self.may_touch = adjacent | adjacent.T | np.outer(in_gripper, in_gripper)
        depths = np.full((2, *adjacent.shape), -np.inf)
        for depth, pose in zip(depths, (arm.home, arm.ready), strict=True):
            self._pose(pose)
            pairs = tuple(self._touching_links())
            np.maximum.at(depth, pairs, -self._data.contact.dist)
            depth[:] = np.maximum(depth, depth.T)
        # A deep overlap in one of the two is a mistake in that pose.
        touch = np.isfinite(depths)
        self.may_touch |= touch.all(0) | (touch.any(0) & (depths.max(0) < _GRAZE))

    @cached_property
    def dipping_geoms(self) -> np.ndarray:
        """The moving geoms that are in or on the table in the home pose, as a turret's skirt may be."""
        bottoms = self.parts(self.description.home).bottoms[:-1]
        return self.moving_geoms[bottoms < self.description.workspace.table_height + 0.005]

    @property
    def shapeless_links(self) -> list[str]:
        """The moving links that have only a dot at their origin for a collision shape."""
        model = self._model
        dots = self.moving_geoms[model.geom_rbound[self.moving_geoms] < 2 * DOT]
        solid = np.isin(model.body_weldid, model.body_weldid[np.delete(model.geom_bodyid, dots)])
        return sorted(
            {model.body(body).name for body in model.geom_bodyid[dots] if not solid[body]}
        )

    @property
    def tilts_any_way(self) -> bool:
        """Whether the arm has six joints or more, besides the gripper.

        With fewer, it can tilt its gripper only in its own plane.
        """
        return len(self.description.joints) > 6

    def configuration(self, joints: ArrayLike) -> np.ndarray:
        """Return the model's whole ``qpos``, with the joints that mimic others."""
        return self._offsets + self._coupling @ np.asarray(joints, dtype=float)

    def _pose(self, joints: ArrayLike) -> None:
        self._data.qpos[:] = self.configuration(joints)
        mujoco.mj_kinematics(self._model, self._data)

    def bearing(self, point: np.ndarray) -> float:
        """Return the direction of a point from the pan axis, in radians from the base's x axis."""
        x, y = point[:2] - self.pan_axis
        return float(np.arctan2(y, x))

    def facing(self, bearing: float, joints: ArrayLike) -> np.ndarray:
        """Return ``joints`` with the pan angle that would turn the ready pose to this bearing."""
        turned = np.array(joints, dtype=float)
        turn = self._pan_sign * (bearing - self._ready_bearing)
        turned[self.pan] = self.description.ready[self.pan] + turn
        return turned.clip(self.lower, self.upper)

    def tool_pose(self, joints: ArrayLike) -> Pose:
        """Return ``base_from_tool`` at these joint angles."""
        self._pose(joints)
        return Pose(self._data.site_xmat[self._tool], self._data.site_xpos[self._tool])

    def link_pose(self, link: str, joints: ArrayLike) -> Pose:
        """Return ``base_from_link``, for a link's name or for "tool"."""
        if link == TOOL_SITE:
            return self.tool_pose(joints)
        body = mujoco.mj_name2id(self._model, mujoco.mjtObj.mjOBJ_BODY, link)
        if body < 0:
            names = (self._model.body(one).name for one in range(1, self._model.nbody))
            raise SpatioError(
                f"A camera is fixed to the link {link!r}, which this arm lacks. Its links are "
                f"{', '.join(filter(None, names))} and {TOOL_SITE}."
            )
        self._pose(joints)
        return Pose(self._data.xmat[body], self._data.xpos[body])

    def placed(self, camera: Camera, joints: ArrayLike) -> Camera:
        """Return the camera with its pose at these joints. A fixed camera is unchanged."""
        if (mount := camera.mount) is None:
            return camera
        pose = self.link_pose(mount.link, joints) @ mount.link_from_camera
        return replace(camera, base_from_camera=pose)

    def tool_poses(self, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 3) positions and (N, 3, 3) rotations of the tool in N poses."""
        positions, rotations = np.empty((len(joints), 3)), np.empty((len(joints), 9))
        position, rotation = self._data.site_xpos[self._tool], self._data.site_xmat[self._tool]
        for row, pose in enumerate(joints):
            self._pose(pose)
            positions[row], rotations[row] = position, rotation
        return positions, rotations.reshape(-1, 3, 3)

    def collision_spheres(self, joints: ArrayLike) -> np.ndarray:
        """Return the (N, 3) base-frame centres of spheres that approximate the moving links.

        Their radii are ``collision_radii``.
        """
        self._pose(joints)
        rotations = self._data.geom_xmat[self._spheres].reshape(-1, 3, 3)
        turned = rotations @ self._sphere_offsets[..., None]
        return self._data.geom_xpos[self._spheres] + turned[..., 0]

    # The names of release 0.2.
    beads = collision_spheres
    bead_radii = property(lambda self: self.collision_radii)

    def hulls(self, joints: ArrayLike) -> list[np.ndarray]:
        """Return the (N, 3) corners of each of the model's shapes, in the base frame."""
        self._pose(joints)
        return [
            points @ rotation.reshape(3, 3).T + position
            for points, rotation, position in zip(
                self._corners, self._data.geom_xmat, self._data.geom_xpos, strict=True
            )
        ]

    @cached_property
    def _corners(self) -> list[np.ndarray]:
        directions = np.array(
            [one for one in itertools.product(range(-2, 3), repeat=3) if any(one)]
        )
        ball = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        hulls = (hull_points(self._model, geom) for geom in range(self._model.ngeom))
        return [
            (points[:, None] + radius * ball).reshape(-1, 3) if radius else points
            for points, radius in hulls
        ]

    @cached_property
    def jaw(self) -> Jaw:
        model, ready = self._model, self.description.ready
        tool_from_base = self.tool_pose(ready).inverse()
        driven = np.flatnonzero(self._coupling[model.jnt_qposadr, -1])
        geoms = np.flatnonzero(subtree(model, model.jnt_bodyid[driven])[model.geom_bodyid])

        def fingers(value: float) -> list[np.ndarray]:
            hulls = self.hulls([*ready[:-1], value])
            return [tool_from_base.apply(hulls[geom]) for geom in geoms]

        return Jaw.measure(self.description.gripper, fingers)

    def downward_force(self, joints: ArrayLike, load: np.ndarray) -> float:
        """Return the newtons on the tool that best explain a change of ``JointState.load``."""
        self._pose(joints)
        mujoco.mj_comPos(self._model, self._data)
        jacobian = np.zeros((3, self._model.nv))
        mujoco.mj_jacSite(self._model, self._data, jacobian, None, self._tool)
        levers = (jacobian[2, self._dofs] * (self.efforts > 0))[:-1]
        return float(levers @ (load * self.efforts)[:-1] / max(levers @ levers, 1e-4))

    def _touching_links(self) -> np.ndarray:
        """Return the (2, contacts) ids of the bodies that touch in the present pose."""
        mujoco.mj_collision(self._model, self._data)
        return self._model.geom_bodyid[self._data.contact.geom.T]

    @cached_property
    def _all_points(self) -> tuple[np.ndarray, ...]:
        """The moving shapes' (N, 3) points, each one's geom, each shape's first row and its radius."""
        counts = [len(points) for points, _ in self._hulls]
        return (
            np.vstack([points for points, _ in self._hulls]),
            np.repeat(self.moving_geoms, counts),
            np.cumsum([0, *counts[:-1]]),
            np.array([radius for _, radius in self._hulls]),
        )

    def parts(self, joints: ArrayLike) -> Parts:
        self._pose(joints)
        data, (points, owners, starts, radii) = self._data, self._all_points
        heights = np.einsum("ij,ij->i", points, data.geom_xmat[:, 6:].take(owners, 0))
        bottoms = np.minimum.reduceat(heights, starts) + data.geom_xpos[self.moving_geoms, 2]
        tool = data.site_xpos[self._tool].copy()
        tips = tool[2] - self.description.gripper.tip_length * data.site_xmat[self._tool, 8]
        overlaps = np.full(self.may_touch.shape, -np.inf)
        pairs = np.sort(self._touching_links(), axis=0)
        np.maximum.at(overlaps, tuple(pairs), -data.contact.dist)
        return Parts(tool, np.append(bottoms - radii, tips), overlaps[self._checked_pairs])

    @cached_property
    def _checked_pairs(self) -> np.ndarray:
        return np.triu(~self.may_touch, 1)

    def extent(self, joints: ArrayLike) -> Extent:
        tool, bottoms, overlaps = self.parts(joints)
        return Extent(tool, float(bottoms.min()), float(overlaps.max(initial=0.0)))

    def solve(self, base_from_tool: Pose, start: ArrayLike) -> np.ndarray | None:
        """Return joints near ``start`` that put the tool at this pose, or None if none do.

        The gripper keeps its value. Position counts for more than orientation, since an arm with
        five joints cannot have both exactly.
        """
        self._pose(np.clip(np.asarray(start), self.lower, self.upper))
        self._configuration.update(self._data.qpos)
        rotation = mink.SO3.from_matrix(base_from_tool.rotation.copy())
        self._task.set_target(
            mink.SE3.from_rotation_and_translation(rotation, base_from_tool.translation.copy())
        )
        for _ in range(_MOST_STEPS):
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
        return np.clip(self._configuration.q[self.addresses], self.lower, self.upper)
