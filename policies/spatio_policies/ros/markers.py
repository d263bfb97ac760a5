"""The planned path and grasp, for RViz."""

from __future__ import annotations

import numpy as np
from geometry_msgs.msg import Vector3
from rclpy.node import Node
from spatio_robot import Kinematics
from spatio_robot.ros.messages import header, to_point
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import LATCHED, now
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from spatio_policies.skills.base import Plan

_STEPS = 6  # between two waypoints, since a straight line in the joints is a curve for the tool
_FINGER = 0.04  # metres that are drawn of each


class PlanMarkers:
    def __init__(self, node: Node, kinematics: Kinematics) -> None:
        self._node, self._kinematics = node, kinematics
        self._frame = parameter(node, "base_frame", "base_link", "The arm's base frame.")
        self._publisher = node.create_publisher(MarkerArray, "plan_markers", LATCHED)
        self._shown: Plan | None = None

    def show(self, plan: Plan | None) -> None:
        """Publish the plan if it is a new one. None clears the last."""
        if plan is self._shown:
            return
        self._shown = plan
        markers = [Marker(header=header(now(self._node), self._frame), action=Marker.DELETEALL)]
        if plan is not None:
            waypoints = np.array(plan.waypoints)
            joints = np.linspace(waypoints[:-1], waypoints[1:], _STEPS, axis=1)
            path = self._kinematics.tool_poses(joints.reshape(-1, waypoints.shape[1]))[0]
            markers.append(self._line("path", path, ColorRGBA(r=0.2, g=0.7, b=1.0, a=1.0)))
        if plan is not None and plan.grips:
            up = _FINGER * self._kinematics.tool_pose(plan.grasp.descent[-1]).rotation[:, 2]
            left, right = plan.grasp.fingers
            jaw = np.array([left, left + up, right + up, right])
            markers.append(self._line("grasp", jaw, ColorRGBA(r=1.0, g=0.5, a=1.0)))
        self._publisher.publish(MarkerArray(markers=markers))

    def _line(self, name: str, points: np.ndarray, colour: ColorRGBA) -> Marker:
        return Marker(
            header=header(now(self._node), self._frame),
            ns=name,
            type=Marker.LINE_STRIP,
            points=[to_point(point) for point in points],
            scale=Vector3(x=0.003),
            color=colour,
        )
