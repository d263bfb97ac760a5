"""LIBERO's Panda as an ``Arm``, which turns joint targets into relative motions of the hand."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation
from spatio_robot import CONTROL_PERIOD, ArmDescription, JointState, Kinematics, Pose, load_arm
from spatio_robot.model.kinematics import TOOL_SITE

from spatio_sim.benchmarks.libero.env import STEP_PERIOD, LiberoEnv

_SCALE = np.repeat([0.05, 0.5], 3)  # the metres and radians that an action of 1 stands for
# Its controller is a critically damped spring on the hand, whose rest pose an action moves.
_STIFFNESS = 150.0
_LEAD = 2 / np.sqrt(_STIFFNESS) + STEP_PERIOD / 2  # seconds by which the hand trails that pose
_GAIN = 2.5
_TOP_SPEED = np.repeat([0.8, 0.45], 3) * _SCALE / _LEAD
_BEHIND = 0.009  # metres off its path, from which the hand goes on at half speed
_JAW_STEP = 0.005  # metres that a finger's target moves in a step
_MOST_TICKS = 2  # control periods of a motion that one step may cover
_NUDGE, _DAMPING = 1e-5, 0.12  # An arm that is nearly straight would make much of a small error.
_STRAIGHTEST = -1.05  # radians at the elbow, near which the controller would snap it straight
_SHORTER = 0.006  # metres by which its fingers sit deeper in the hand than the maker's do


@cache
def _libero_panda() -> ArmDescription:
    panda = load_arm("panda")
    spec = mujoco.MjSpec.from_string(panda.mjcf)
    fingers = (joint for joint in spec.joints if joint.type == mujoco.mjtJoint.mjJNT_SLIDE)
    for body in (spec.site(TOOL_SITE).parent, *(joint.parent for joint in fingers)):
        body.pos[2] -= _SHORTER
    spec.joint(panda.joints[3]).range[1] = _STRAIGHTEST
    spec.compile()
    return replace(panda, mjcf=spec.to_xml())


def panda_of(env: LiberoEnv) -> Kinematics:
    """Return Spatio's Panda at LIBERO's table. Its home is where the episode starts."""
    panda = _libero_panda()
    workspace = replace(panda.workspace, table_height=env.table_height)
    home = (*env.joints[:-1].tolist(), panda.gripper.open)
    return Kinematics(replace(panda, workspace=workspace, home=home))


def _twist(start: Pose, end: Pose) -> np.ndarray:
    """Return the (6,) shift and axis-angle turn from one pose to the other, in the base frame."""
    turn = Rotation.from_matrix(end.rotation @ start.rotation.T).as_rotvec()
    return np.append(end.translation - start.translation, turn)


class LiberoArm:
    """Makes LIBERO's hand follow the tool path of the joint targets.

    It runs at up to 4/3 of the planned speed, and slower where the controller must. The controller
    places the elbow as it likes. So a reading is the joints nearest to the command that put the
    tool where it really is, and its stamp is on the motion's own clock.
    """

    def __init__(self, env: LiberoEnv, kinematics: Kinematics) -> None:
        self._env, self._kinematics = env, kinematics
        self._joints = self._reached = self._target = env.joints
        self._jaw, self._velocity = kinematics.description.gripper.open, np.zeros(6)
        self._error = 0.0  # metres from the tool to its last goal
        self._ticks, self._due = 0, 0.0  # the targets so far, and the share of a step that they owe

    def read(self) -> JointState:
        return JointState(self._joints, self._ticks * CONTROL_PERIOD)

    def send(self, target: np.ndarray) -> None:
        last, tool_pose = self._target, self._kinematics.tool_pose
        way = np.abs(_twist(tool_pose(last), tool_pose(target))) / (_TOP_SPEED * STEP_PERIOD)
        steps = max(1 / _MOST_TICKS, way.max(), abs(target[-1] - last[-1]) / _JAW_STEP)
        steps *= 1 + (self._error > _BEHIND)
        self._target, self._ticks, self._due = target.copy(), self._ticks + 1, self._due + steps
        while self._due > 1 - 1e-9:
            self._due -= 1
            self._step(target + (last - target) * self._due / steps)

    def _step(self, goal: np.ndarray) -> None:
        env, tool_pose = self._env, self._kinematics.tool_pose
        start = tool_pose(self._reached)
        velocity = _twist(start, tool_pose(goal)) / STEP_PERIOD
        push = (velocity - self._velocity) / STEP_PERIOD / _STIFFNESS
        shift = _GAIN * _twist(tool_pose(env.joints), start) + _LEAD * velocity + push
        in_world = shift.reshape(2, 3) @ env.base_from_world.rotation
        # The jaw moves in whole steps, so it is opened to the first that is wide enough.
        closing = np.sign(np.floor((self._jaw - goal[-1]) / _JAW_STEP + 0.1))
        self._reached, self._velocity, self._jaw = goal, velocity, self._jaw - closing * _JAW_STEP
        env.step(np.append(in_world.ravel() / _SCALE, closing))
        self._joints = self._nearest(goal, env.joints)
        self._error = float(np.linalg.norm(_twist(tool_pose(goal), tool_pose(env.joints))[:3]))

    def _nearest(self, command: np.ndarray, measured: np.ndarray) -> np.ndarray:
        tool_pose = self._kinematics.tool_pose
        sent = tool_pose(command)
        nudges = _NUDGE * np.eye(len(command))[:-1]
        jacobian = np.transpose([_twist(sent, tool_pose(command + one)) for one in nudges]) / _NUDGE
        damped = jacobian @ jacobian.T + _DAMPING**2 * np.eye(6)
        change = jacobian.T @ np.linalg.solve(damped, _twist(sent, tool_pose(measured)))
        return np.append(command[:-1] + change, measured[-1])
