"""The vertical approach to a grasp or a release.

Obstacles are solid down to the table. So if the gripper is collision-free at the bottom of its
descent, it is free above there too.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from spatio_robot import Kinematics, Pose

LETTING_GO = 0.012  # metres that the jaw opens past a thing's width
# A short arm points straight down only near the table, so higher up it leans outwards.
_LEANS = (0.0, 0.15, 0.3, 0.45, 0.6, 0.8)
_FIRST_RISES, _RISE = (0.012, 0.028), 0.025  # metres between waypoints
_JUMP = 0.9  # radians between waypoints, past which the arm would be changing its posture
_MOST_ROLL = 2.6


@dataclass(frozen=True, eq=False)
class ApproachPath:
    """Joint waypoints from above down to the object, and a small sideways move at the bottom."""

    descent: Sequence[np.ndarray]
    across: np.ndarray
    grip_height: float  # metres from the object's underside up to the tool
    opening: float  # the share of the jaw's travel that it is open on the way down, or to let go
    fingers: np.ndarray  # (2, 3) where they touch the object
    tool_from_object: Pose  # maps the object, as it stood when it was seen, into the gripper
    pieces: Sequence[np.ndarray]  # its convex pieces, as it stood

    @property
    def width(self) -> float:
        return float(np.linalg.norm(self.fingers[0] - self.fingers[1]))


def turn_about(axis: Sequence[float] | np.ndarray, angle: float) -> np.ndarray:
    """Return the (3, 3) rotation about a unit vector."""
    x, y, z = axis
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def leaning(bearing: float, tilt: float, yaw: float) -> np.ndarray:
    """Return the tool's (3, 3) rotation with its jaw at ``yaw`` and its tip leaning outwards.

    The tip leans by ``tilt`` radians towards ``bearing``, the direction away from the base.
    """
    return turn_about((np.sin(bearing), -np.cos(bearing), 0), tilt) @ turn_about((0, 0, 1), yaw)


def natural_heading(kinematics: Kinematics, point: np.ndarray) -> float:
    """Return the heading of the jaw over a point, if the wrist is not rolled from the ready pose."""
    ready = kinematics.facing(kinematics.bearing(point), kinematics.description.ready)
    x, y, _ = kinematics.tool_pose(ready).rotation[:, 0]
    return float(np.arctan2(y, x))


def roll_cost(roll: float) -> float:
    """Return the cost of turning the wrist by so many radians."""
    roll = abs((roll + np.pi) % (2 * np.pi) - np.pi)
    return 0.08 * roll + (roll > _MOST_ROLL)


def solve_afresh(kinematics: Kinematics, tool: Pose) -> np.ndarray | None:
    ready = kinematics.description.ready
    return kinematics.solve(tool, kinematics.facing(kinematics.bearing(tool.translation), ready))


def descent_to(
    kinematics: Kinematics, joints: np.ndarray, least: float, wanted: float
) -> list[np.ndarray] | None:
    """Return waypoints straight down to ``joints`` from up to ``wanted`` metres above.

    Return None if the arm cannot rise at least ``least`` metres there.
    """
    tool = kinematics.tool_pose(joints)
    bearing, leans = kinematics.bearing(tool.translation), list(_LEANS)
    wanted, ascent, risen = max(wanted, least), [joints], 0.0
    further = np.linspace(_FIRST_RISES[-1], wanted, 2 + int((wanted - _FIRST_RISES[-1]) / _RISE))
    for rise in (*_FIRST_RISES, *further[1:]):
        position = tool.translation + np.array([0, 0, rise])
        while leans:
            pose = Pose(leaning(bearing, leans[0], 0) @ tool.rotation, position)
            solution = kinematics.solve(pose, ascent[-1])
            if solution is not None and np.abs(solution - ascent[-1]).max() < _JUMP:
                break
            leans.pop(0)
        if not leans or solution is None:
            break
        ascent.append(solution)
        risen = rise
    return ascent[::-1] if risen >= least - 1e-6 else None
