"""Putting an arm and its gripper together, as one MJCF that needs no other file."""

from __future__ import annotations

from collections.abc import Sequence

import mujoco
import numpy as np

from spatio_robot.errors import SpatioError
from spatio_robot.geometry.frames import Pose
from spatio_robot.model.kinematics import TOOL_SITE
from spatio_robot.model.model_file import Mimic, ModelFile
from spatio_robot.model.shapes import DOT

_ONE_AXIS = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)


class Assembly:
    """Builds one MJCF from the model files of an arm and its gripper.

    Only ``joints`` and the joints that mimic them move. Any other is welded at its zero.
    """

    def __init__(self, joints: Sequence[str], mimics: Sequence[Mimic]) -> None:
        self._joints, self._followers = joints, _followers_of(joints, mimics)
        self._spec = mujoco.MjSpec()
        self._spec.compiler.degree = False
        self._spec.add_material(name="printed", rgba=[0.92, 0.92, 0.9, 1], specular=0.2)
        self._links: dict[str, mujoco.MjsBody] = {}
        self._known: list[str] = []  # the joints of the files

    def add_arm(self, file: ModelFile, base: str | None) -> None:
        """Add the arm, so that the link ``base`` lies at the origin."""
        root = self._spec.worldbody.add_body()
        self._copy(file, root)
        if base is not None:
            self._link(base)
            data = mujoco.MjData(file.model)
            mujoco.mj_kinematics(file.model, data)
            pose = Pose(data.body(base).xmat, data.body(base).xpos).inverse()
            root.pos, root.quat = pose.translation, pose.quaternion_wxyz

    def add_gripper(self, file: ModelFile, link: str, link_from_gripper: Pose) -> None:
        """Add a gripper. From now on its links hide any of the arm's that have the same names."""
        mount = self._link(link).add_body(
            pos=link_from_gripper.translation, quat=link_from_gripper.quaternion_wxyz
        )
        self._copy(file, mount)

    def finish(self, link: str, link_from_tool: Pose) -> str:
        """Return the MJCF, with the tool's site."""
        self._link(link).add_site(
            name=TOOL_SITE,
            pos=link_from_tool.translation,
            quat=link_from_tool.quaternion_wxyz,
            group=3,
        )
        for name in (*self._joints, *self._followers):
            if name not in self._known:
                raise SpatioError(
                    f"the model has no joint {name!r}. It has: {', '.join(self._known)}."
                )
        for mimic in self._followers.values():
            coupling = self._spec.add_equality(
                type=mujoco.mjtEq.mjEQ_JOINT, name1=mimic.follower, name2=mimic.leader
            )
            coupling.data[:5] = mimic.offset, mimic.multiplier, 0, 0, 0
        self._spec.compile()
        return str(self._spec.to_xml())

    def _link(self, name: str) -> mujoco.MjsBody:
        if name not in self._links:
            raise SpatioError(f"the model has no link {name!r}. It has: {', '.join(self._links)}.")
        return self._links[name]

    def _copy(self, file: ModelFile, root: mujoco.MjsBody) -> None:
        model, copies = file.model, [root]
        self._links.setdefault("world", root)
        for number in range(1, model.nbody):
            link = model.body(number)
            name = link.name or f"spatio_body{len(self._spec.bodies)}"
            body = copies[link.parentid[0]].add_body(
                name=f"gripper_{name}" if name in self._links else name,
                pos=link.pos,
                quat=link.quat,
                explicitinertial=True,
                mass=link.mass[0],
                ipos=link.ipos,
                iquat=link.iquat,
                inertia=link.inertia,
            )
            copies.append(body)
            self._links[name] = body
            for joint in np.flatnonzero(model.jnt_bodyid == number).tolist():
                self._copy_joint(model, joint, body)
            for geom in np.flatnonzero(model.geom_bodyid == number).tolist():
                self._copy_geom(model, geom, body)
            if body.joints and not body.geoms:
                body.add_geom(size=[DOT, 0, 0])

    def _copy_joint(self, model: mujoco.MjModel, number: int, body: mujoco.MjsBody) -> None:
        joint = model.joint(number)
        if mujoco.mjtJoint(joint.type[0]) not in _ONE_AXIS:
            return
        self._known.append(joint.name)
        if joint.name not in self._joints and joint.name not in self._followers:
            return
        copy = body.add_joint(
            name=joint.name,
            type=mujoco.mjtJoint(joint.type[0]),
            pos=joint.pos,
            axis=joint.axis,
            ref=joint.qpos0[0],
        )
        if joint.limited[0] and joint.name in self._joints:
            copy.range = joint.range
        if effort := _effort(model, number):
            copy.actfrcrange = [-effort, effort]

    def _copy_geom(self, model: mujoco.MjModel, number: int, body: mujoco.MjsBody) -> None:
        geom = model.geom(number)
        copy = body.add_geom(
            type=mujoco.mjtGeom(geom.type[0]), pos=geom.pos, quat=geom.quat, material="printed"
        )
        if geom.type[0] == mujoco.mjtGeom.mjGEOM_MESH:
            mesh = model.mesh(geom.dataid[0])
            points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            copy.meshname = f"hull{len(self._spec.meshes)}"
            self._spec.add_mesh(name=copy.meshname, uservert=points.ravel())
        else:
            copy.size = geom.size


def _effort(model: mujoco.MjModel, joint: int) -> float:
    """Return the joint's full torque or force, or 0 if the file does not say."""
    if model.jnt_actfrclimited[joint]:
        return float(model.jnt_actfrcrange[joint, 1])
    drives = (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT) & (
        model.actuator_trnid[:, 0] == joint
    )
    for drive in np.flatnonzero(drives):
        is_motor = model.actuator_biastype[drive] == mujoco.mjtBias.mjBIAS_NONE
        most = model.actuator_forcerange[drive, 1] or is_motor * model.actuator_ctrlrange[drive, 1]
        return float(abs(most * model.actuator_gear[drive, 0]))
    return 0.0


def _followers_of(joints: Sequence[str], mimics: Sequence[Mimic]) -> dict[str, Mimic]:
    """Return each joint that is coupled to one of ``joints``, either way round or through others."""
    inverses = [
        Mimic(one.leader, one.follower, 1 / one.multiplier, -one.offset / one.multiplier)
        for one in mimics
        if one.multiplier and one.leader
    ]
    known = {name: Mimic(name, name) for name in joints}
    for _ in mimics:
        for one in (*mimics, *inverses):
            if one.follower not in known and (via := known.get(one.leader)):
                terms = one.multiplier * via.multiplier, one.offset + one.multiplier * via.offset
                known[one.follower] = Mimic(one.follower, via.leader, *terms)
    return {name: mimic for name, mimic in known.items() if name not in joints}
