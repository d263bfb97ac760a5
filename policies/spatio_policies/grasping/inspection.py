"""Whether an arm's description is fit to grasp with, and how far the arm reaches."""

from __future__ import annotations

import numpy as np
from spatio_robot import Kinematics, Pose
from spatio_robot.safety.parking import PARKING_SPEED, plan_path

from spatio_policies.motion.approach import leaning, natural_heading, solve_afresh

_HEIGHT = 0.02  # metres above the table, at which reach is measured
_SLACK = 0.005  # metres by which the file and the model's shapes may disagree


def reach_of(kinematics: Kinematics) -> tuple[float, float] | None:
    """Return the nearest and farthest metres from the pan axis at which top-down grasps reach."""
    arm = kinematics.description
    bearing = kinematics.bearing(kinematics.tool_pose(arm.ready).translation)
    outward = np.array([np.cos(bearing), np.sin(bearing)])
    rotation = leaning(bearing, 0, natural_heading(kinematics, kinematics.pan_axis + outward))
    level = arm.workspace.table_height + kinematics.jaw.reach + _HEIGHT

    def reaches(radius: float) -> bool:
        point = np.append(kinematics.pan_axis + radius * outward, level)
        if arm.workspace.excess(point).max() > 0:
            return False
        joints = solve_afresh(kinematics, Pose(rotation, point))
        return joints is not None and kinematics.extent(joints).overlap == 0

    radii = [float(radius) for radius in np.arange(5, 200) / 100 if reaches(radius)]
    return (radii[0], radii[-1]) if radii else None


def faults_of(kinematics: Kinematics) -> list[str]:
    """Return a sentence for each thing that would make the arm unsafe, or unable to grasp."""
    arm, jaw = kinematics.description, kinematics.jaw
    faults = [
        f"The link {link} has no collision shape, so nothing keeps it from hitting things."
        for link in kinematics.shapeless_links
    ]
    for name, joints in (("home", arm.home), ("ready", arm.ready)):
        tool, lowest, overlap = kinematics.extent(joints)
        if overlap > 0:
            faults.append(f"At {name}, two links are {overlap * 1000:.0f} mm into one another.")
        if (outside := arm.workspace.excess(tool).max()) > 0:
            faults.append(f"At {name}, the tool is {outside * 1000:.0f} mm outside the workspace.")
        if (depth := arm.workspace.table_height - lowest) > 0:
            faults.append(f"At {name}, a moving link is {depth * 1000:.0f} mm into the table.")
    if plan_path(kinematics, np.array(arm.home), [np.array(arm.ready)], PARKING_SPEED) is None:
        faults.append("The guard refuses the straight way from home to ready.")
    if jaw.widest < arm.gripper.max_width:
        faults.append(
            f"The fingers open {jaw.widest * 1000:.0f} mm along the tool's x axis, and "
            f"gripper.max_width is {arm.gripper.max_width * 1000:.0f}. Check tool, and any mimic joints."
        )
    if jaw.reach > arm.gripper.tip_length + _SLACK:
        faults.append(
            f"The fingertips reach {jaw.reach * 1000:.0f} mm past the tool point, and "
            f"gripper.tip_length is {arm.gripper.tip_length * 1000:.0f}."
        )
    return faults
