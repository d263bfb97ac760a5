"""The collision world: one MuJoCo model of the arm, the table, all obstacles and what is held."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import mujoco
import numpy as np
from spatio_perception import SceneObject
from spatio_robot import Kinematics, Pose
from spatio_robot.model.kinematics import TOOL_SITE

from spatio_policies.motion.obstacles import Obstacle

MARGIN = 0.012  # metres that a fast motion keeps from obstacles
_TABLE_MARGIN, _SELF_MARGIN = 0.0025, 0.002
_STEP = 0.012  # the most metres that any point of the arm moves between two checks
# MuJoCo tests two geoms if one's type shares a bit with the other's affinity.
_OBSTACLE, _TABLE, _LINK, _HELD, _HIDDEN = 1, 2, 4, 8, 16
_ANY = 31
_DEEPER = 0.015  # metres further that a motion may go into hidden space that it starts or ends in


@lru_cache(maxsize=4)
def _arm_spec(kinematics: Kinematics) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_string(kinematics.description.mjcf)
    bodies = list(spec.bodies)
    for number, body in enumerate(bodies[1:]):
        body.name = body.name or f"spatio_link{number}"
    for first, second in np.argwhere(np.triu(kinematics.may_touch, 1)):
        if first and bodies[first].geoms and bodies[second].geoms:
            spec.add_exclude(bodyname1=bodies[first].name, bodyname2=bodies[second].name)
    for number, geom in enumerate(spec.geoms):
        geom.name, geom.margin = f"link_shape{number}", _SELF_MARGIN
        geom.contype = geom.conaffinity = _ANY
    spec.option.disableflags |= int(getattr(mujoco.mjtDisableBit, "mjDSBL_MULTICCD", 0))
    return spec


class CollisionWorld:
    """A MuJoCo model that measures the gaps between the arm and its obstacles.

    ``carried`` is the convex pieces of the object that may be held, where it stands now. Gaps are
    measured up to ``sight`` metres past the obstacles' padding.

    Gaps are measured up to ``sight`` metres, past the obstacles' padding.
    """

    def __init__(
        self,
        kinematics: Kinematics,
        obstacles: Sequence[Obstacle],
        carried: Sequence[np.ndarray] = (),
        sight: float = MARGIN + 0.002,
    ) -> None:
        self.kinematics, self.obstacles, self.sight = kinematics, obstacles, sight
        arm, spec = kinematics.description, _arm_spec(kinematics).copy()
        link_shapes = len(spec.geoms)

        def add(body: mujoco.MjsBody, name: str, points: np.ndarray, margin: float) -> None:
            shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            spec.add_mesh(name=name, uservert=points.ravel(), inertia=shell)
            mesh = mujoco.mjtGeom.mjGEOM_MESH
            body.add_geom(name=name, type=mesh, meshname=name, margin=margin, contype=_ANY, mass=1)

        for number, one in enumerate(obstacles):
            add(spec.worldbody, f"obstacle{number}", one.points, one.padding + sight)
        spec.worldbody.add_geom(
            name="obstacle_table",
            type=mujoco.mjtGeom.mjGEOM_PLANE,
            size=[1, 1, 1],
            pos=[0, 0, arm.workspace.table_height],
            margin=_TABLE_MARGIN,
            contype=_ANY,
        )
        held = spec.site(TOOL_SITE).parent.add_body(name="spatio_held", pos=[0.1, 0.2, 0.3])
        held.quat = [0.5, 0.5, 0.5, 0.5]  # MuJoCo would skip the transform of a body that had none
        for number, points in enumerate(carried):
            add(held, f"held{number}", points, 0.0)
        self._model = model = spec.compile()
        self._data = mujoco.MjData(model)

        def ids(prefix: str, count: int) -> np.ndarray:
            return np.array([model.geom(f"{prefix}{n}").id for n in range(count)], int)

        self._links, self._held = ids("link_shape", link_shapes), ids("held", len(carried))
        self._solids, self._table = ids("obstacle", len(obstacles)), model.geom("obstacle_table").id
        # Each contact counts for its obstacle, or else for the table, or else for the arm itself.
        self._rows = np.full(model.ngeom, len(obstacles) + 1)
        self._rows[[*self._solids, self._table]] = range(len(obstacles) + 1)
        self._site, self._held_body = model.site(TOOL_SITE), model.body("spatio_held")
        self._root = model.body(model.body_rootid[self._site.bodyid[0]])
        self._root_pose = Pose.from_quaternion(self._root.pos, np.roll(self._root.quat, -1))
        self._tool_from_root = kinematics.tool_pose(arm.ready).inverse() @ self._root_pose
        # The inner links stand where they are, so that space is known, even if it is hidden.
        radii = [
            np.linalg.norm(h.mean(0)[:2] - kinematics.pan_axis) for h in kinematics.hulls(arm.ready)
        ]
        self._outer = np.array(radii) > 0.5 * max(radii)
        self._active: tuple[Checker, bool] | None = None
        self.step = _STEP / float(np.abs([*arm.workspace.lower, *arm.workspace.upper]).max())

    def checker(
        self,
        tool_from_carried: Pose | None = None,
        without: Callable[[SceneObject], bool] = lambda _: False,
        unpadded: Callable[[SceneObject], bool] = lambda _: False,
    ) -> Checker:
        """Return a checker that ignores the objects ``without``, and the padding of ``unpadded``.

        With ``tool_from_carried``, the carried object is held at that pose.
        """
        owners = [one.owner for one in self.obstacles]
        present = np.array([not (owner and without(owner)) for owner in owners], bool)
        paddings = [
            0.0 if one.owner and unpadded(one.owner) else one.padding for one in self.obstacles
        ]
        return Checker(self, tool_from_carried, present, np.array([*paddings, 0, 0]))

    def owned_by(self, is_meant: Callable[[SceneObject], bool]) -> np.ndarray:
        """Return a mask over a checker's gaps, true for objects that ``is_meant`` accepts."""
        owned = [bool(one.owner and is_meant(one.owner)) for one in self.obstacles]
        return np.array([*owned, False, False])

    def measure(self, view: Checker, joints: np.ndarray, hand: Pose | None = None) -> np.ndarray:
        """Return a checker's gaps in metres at these joints, before padding is taken off.

        With ``hand``, only the gripper is checked, with the tool at that pose.
        """
        model, data = self._model, self._data
        if self._active != (view, hand is not None):
            self._activate(view, hand is not None)
        if hand is not None:
            self._move_root(hand @ self._tool_from_root)
        data.qpos[:] = self.kinematics.configuration(joints)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        gaps = np.full(len(self.obstacles) + 2, np.inf)
        if data.ncon:
            contacts = data.contact
            np.minimum.at(gaps, self._rows[contacts.geom].min(1), contacts.dist)
        return gaps

    @property
    def last_tool(self) -> tuple[np.ndarray, float]:
        """The tool's position at the last ``measure``, and the upward share of its z axis."""
        return self._data.site_xpos[self._site.id], self._data.site_xmat[self._site.id, 8]

    def _move_root(self, pose: Pose) -> None:
        self._root.pos = pose.translation
        mujoco.mju_mat2Quat(self._root.quat, pose.rotation.flatten())

    def _activate(self, view: Checker, hand_alone: bool) -> None:
        model, kinematics = self._model, self.kinematics
        types, affinities = model.geom_contype, model.geom_conaffinity
        types[:] = affinities[:] = 0
        types[self._solids[view.present]], types[self._table] = _OBSTACLE, _TABLE
        types[self._solids[view.hidden[:-2]]] = _HIDDEN
        in_hand = kinematics.gripper_geoms
        affinities[self._links[in_hand]] = _OBSTACLE | _TABLE | _HIDDEN
        if not hand_alone:
            affinities[self._links[~in_hand]] = _OBSTACLE | _TABLE | _HELD
            affinities[self._links[self._outer]] |= _HIDDEN
            affinities[self._links[kinematics.dipping_geoms]] &= ~_TABLE
            types[self._links] = _LINK
            affinities[self._links] |= _LINK
        if view.tool_from_carried is not None:
            types[self._held], affinities[self._held] = _HELD, _OBSTACLE | _TABLE | _HIDDEN
            site = Pose.from_quaternion(self._site.pos, np.roll(self._site.quat, -1))
            pose = site @ view.tool_from_carried
            self._held_body.pos, self._held_body.quat = pose.translation, pose.quaternion_wxyz
        self._move_root(self._root_pose)
        self._active = view, hand_alone


class Checker:
    """Checks arm poses for collisions, in one view of a ``CollisionWorld``.

    Its gaps are arrays of metres past the padding: one entry for each obstacle, then one for the
    table, then one for self-collision.
    """

    def __init__(
        self,
        world: CollisionWorld,
        tool_from_carried: Pose | None,
        present: np.ndarray,
        paddings: np.ndarray,
    ) -> None:
        self.world, self.tool_from_carried = world, tool_from_carried
        self.present, self._paddings = present, paddings
        hidden = [one.hidden for one in world.obstacles]
        self.hidden = np.array([*hidden, False, False])
        self.unlikely = np.array([*(one.unlikely for one in world.obstacles), False, False])
        self.solid = np.array([*np.logical_not(hidden), False, False], bool)

    def gaps(self, joints: np.ndarray) -> np.ndarray:
        return self.world.measure(self, joints) - self._paddings

    def padded(self, metres: float) -> Checker:
        """Return a view in which every solid obstacle is larger by this much."""
        paddings = self._paddings + metres * self.solid
        return Checker(self.world, self.tool_from_carried, self.present, paddings)

    def hand_gaps(self, base_from_tool: Pose, jaw: float) -> np.ndarray:
        """Return the gaps of only the gripper and its load, with no inverse kinematics."""
        joints = np.append(self.world.kinematics.description.ready[:-1], jaw)
        return self.world.measure(self, joints, base_from_tool) - self._paddings

    def needs(self, fast: bool, *ends: np.ndarray, wary: bool = False) -> np.ndarray:
        """Return the least gaps that a motion must keep, or what it has at its ``ends`` if less.

        A fast motion keeps ``MARGIN``, and stays out of hidden space. A slow one feels its way there.
        A ``wary`` one also stays out of space that is unlikely to be occupied.
        """
        least = np.where(self.solid, MARGIN * fast, 0.0 if fast else -np.inf)
        least[-2:] = _TABLE_MARGIN, _SELF_MARGIN
        least[self.unlikely] = 0.0 if wary else -np.inf
        for joints in ends:
            gaps = self.gaps(joints)
            least = np.minimum(least, gaps - np.where(self.hidden & (gaps < 0), _DEEPER, 0.001))
        return least

    def admits(self, joints: np.ndarray, needs: np.ndarray) -> bool:
        if (self.gaps(joints) < needs).any():
            return False
        workspace = self.world.kinematics.description.workspace
        return bool(workspace.excess(self.world.last_tool[0]).max() < 0)

    def along(self, waypoints: Sequence[np.ndarray] | np.ndarray) -> Iterator[np.ndarray]:
        """Yield closely spaced poses on the straight lines through the waypoints."""
        yield waypoints[0]
        for start, end in pairwise(waypoints):
            count = math.ceil(np.abs(end - start)[:-1].max() / self.world.step)
            yield from np.linspace(start, end, max(count, 1) + 1)[1:]

    def is_clear(self, waypoints: Sequence[np.ndarray] | np.ndarray, needs: np.ndarray) -> bool:
        return all(self.admits(joints, needs) for joints in self.along(waypoints))
