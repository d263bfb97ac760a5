"""Any described arm in physics: its servos, and where the table's things go for it."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import mujoco
import numpy as np
from spatio_robot import SO101, ArmDescription, Kinematics, Pose

from spatio_sim.world.layout import Layout

_BANDWIDTH = 60.0  # rad/s, of each joint's position loop
_ARMATURE, _FINGER_ARMATURE = 0.1, {"slide": 1.0, "hinge": 0.005}
_FULL_GRIP = 0.004  # metres short of its command at which the jaw presses with its whole force
_WORK = np.array([0.2, 0.0])  # the middle of where the tasks put things for the SO-101


@lru_cache(maxsize=8)
def kinematics_of(arm: ArmDescription) -> Kinematics:
    """Return the arm's ``Kinematics``, as one instance that the simulator's parts share."""
    return Kinematics(arm)


def arm_spec(arm: ArmDescription) -> mujoco.MjSpec:
    """Return the arm with a position servo on each joint. Its links touch the world, and not one another.

    The SO-101's model has its own servos. Any other arm compensates gravity, as industrial ones do.
    """
    spec = mujoco.MjSpec.from_string(arm.mjcf)
    if spec.actuators:
        return spec
    tuned = mujoco.MjSpec.from_string(SO101.mjcf)
    for name in ("timestep", "integrator", "cone", "impratio", "noslip_iterations"):
        setattr(spec.option, name, getattr(tuned.option, name))
    for geom in (spec.default.geom, *spec.geoms):
        for name in ("condim", "friction", "solref", "solimp"):
            setattr(geom, name, getattr(tuned.default.geom, name))
    for geom in spec.geoms:
        geom.contype, geom.conaffinity = 0, 1
    for body in spec.bodies[1:]:
        body.gravcomp = 1
    for joint in spec.joints:
        kind = "slide" if joint.type == mujoco.mjtJoint.mjJNT_SLIDE else "hinge"
        joint.armature = _ARMATURE if joint.name in arm.joints[:-1] else _FINGER_ARMATURE[kind]
    for coupling in spec.equalities:
        coupling.solref, coupling.solimp[:3] = [0.004, 1], [0.99, 0.999, 0.001]
    _add_servos(spec, arm)
    return spec


def _add_servos(spec: mujoco.MjSpec, arm: ArmDescription) -> None:
    model, kinematics = spec.compile(), kinematics_of(arm)
    for name, effort in zip(arm.joints, kinematics.efforts, strict=True):
        inertia = model.dof_M0[model.joint(name).dofadr[0]]
        stiffness, damping = inertia * _BANDWIDTH**2, 2 * inertia * _BANDWIDTH
        if name == arm.joints[-1]:
            lever = np.ptp(kinematics.jaw.gaps) / np.ptp(kinematics.jaw.values)
            effort = arm.gripper.force * lever
            stiffness = effort * lever / _FULL_GRIP
            damping = 2 * np.sqrt(stiffness * inertia)
        servo = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=stiffness, kv=damping)
        servo.forcerange = [-effort, effort]


def with_arm(layout: Layout, arm: ArmDescription) -> Layout:
    """Return an SO-101 layout adapted to another arm.

    The arm is at home, and the objects and the camera are shifted to suit its ready pose.
    """
    if arm == layout.arm:
        return layout
    arm = _on_the_table(arm)
    shift = np.append(kinematics_of(arm).tool_pose(arm.ready).translation[:2] - _WORK, 0)
    pose = layout.camera.pose
    return replace(
        layout,
        arm=arm,
        joints=arm.home,
        shift=(float(shift[0]), float(shift[1])),
        items=tuple(replace(one, position=tuple(one.position + shift)) for one in layout.items),
        clutter=tuple(replace(one, position=tuple(one.position + shift)) for one in layout.clutter),
        camera=replace(
            layout.camera, base_from_camera=Pose(pose.rotation, pose.translation + shift)
        ),
    )


@lru_cache(maxsize=8)
def _on_the_table(arm: ArmDescription) -> ArmDescription:
    """Return the arm moved up or down so that its table is at z = 0, as the simulated one is."""
    box = arm.workspace
    if not box.table_height:
        return arm
    spec = mujoco.MjSpec.from_string(arm.mjcf)
    for body in spec.worldbody.bodies:
        body.pos[2] -= box.table_height
    spec.compile()
    workspace = replace(box, table_height=0.0, ceiling=box.ceiling - box.table_height)
    return replace(arm, mjcf=spec.to_xml(), workspace=workspace)
