"""The latest ``joint_states`` or those of a moment ago, and whether they can be trusted."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState as JointStateMessage

from spatio_robot.errors import SpatioError
from spatio_robot.model.arm import JointState
from spatio_robot.ros.history import History, NoReadingError
from spatio_robot.ros.messages import in_order, to_seconds
from spatio_robot.ros.parameters import parameter
from spatio_robot.ros.plumbing import now

_MOST_NAMED = 16


class JointHistory:
    """Subscribes to ``joint_states``, and keeps each joint's recent positions.

    Joints may come in several messages, as when the gripper has a driver of its own.
    """

    def __init__(self, node: Node, joints: Sequence[str]) -> None:
        self._node, self._joints = node, joints
        self._latest: dict[str, tuple[float, float, float]] = {}  # position, stamp, time of arrival
        self._histories = {joint: History("joint_states") for joint in joints}
        self._others: frozenset[str] = frozenset()
        node.create_subscription(
            JointStateMessage, "joint_states", self._receive, qos_profile_sensor_data
        )

    def _receive(self, message: JointStateMessage) -> None:
        stamp = to_seconds(message.header.stamp) or now(self._node)
        # The other names serve only to explain a missing joint.
        if len(self._latest) < len(self._joints) and len(self._others) < _MOST_NAMED:
            self._others |= set(message.name) - set(self._joints)
        for name, position in zip(message.name, message.position, strict=False):
            if name in self._joints:
                self._histories[name].add(stamp, (position,))
                self._latest[name] = position, stamp, time.monotonic()

    def at(self, stamp: float) -> np.ndarray:
        """Return the positions at that time on the arm's clock, or raise with the cause."""
        self._check_complete()
        return self._checked([self._histories[joint].at(stamp).item() for joint in self._joints])

    def _check_complete(self) -> None:
        if missing := [joint for joint in self._joints if joint not in self._latest]:
            others = ", ".join(sorted(self._others)[:_MOST_NAMED])
            hint = f" It has {others}. See the parameter rename_joints." if others else ""
            raise NoReadingError(f"No joint_states with {', '.join(missing)} yet.{hint}")

    def _checked(self, positions: Sequence[float]) -> np.ndarray:
        try:
            return in_order(self._joints, self._joints, positions)
        except SpatioError as error:
            raise NoReadingError(f"joint_states is unusable. {error}") from error


class JointReader(JointHistory):
    """Reads the latest joint positions, for a node that shares the arm's clock."""

    def __init__(self, node: Node, joints: Sequence[str]) -> None:
        super().__init__(node, joints)
        self._timeout = parameter(
            node, "joint_timeout", 0.5, "Seconds after which joint readings are stale."
        )

    def read(self) -> JointState:
        """Return the latest joints, stamped on the node's clock. Raise if missing or stale."""
        self._check_complete()
        latest = [self._latest[joint] for joint in self._joints]
        positions, stamps, arrivals = zip(*latest, strict=True)
        if time.monotonic() - min(arrivals) > self._timeout:
            raise SpatioError("joint_states is stale: it has stopped arriving.")
        if abs(now(self._node) - min(stamps)) > self._timeout:
            raise SpatioError(
                "joint_states is stale by its stamps. Check the clocks and use_sim_time."
            )
        return JointState(self._checked(positions), min(stamps))
