"""TF without tf2: it is only lists of ``TransformStamped``. Its message type is optional."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from spatio_robot.geometry.frames import Pose
from spatio_robot.ros.messages import header, to_pose
from spatio_robot.ros.optional import tf2_messages
from spatio_robot.ros.plumbing import LATCHED, now

OBJECT_FRAME = "spatio_object_"  # and its id
_MAX_FRAMES = 10_000


class TransformTree:
    """The latest transform of each frame, which serves a camera that stands still."""

    def __init__(self) -> None:
        self._edges: dict[str, TransformStamped] = {}

    def listen(self, node: Node) -> None:
        """Follow /tf and /tf_static, where tf2 is installed."""
        if tf2_messages:
            static = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            for topic, quality in (("/tf", 100), ("/tf_static", static)):
                node.create_subscription(
                    tf2_messages.TFMessage,
                    topic,
                    lambda message: self.add(message.transforms),
                    quality,
                )

    def add(self, transforms: Iterable[TransformStamped]) -> None:
        for edge in transforms:
            child = edge.child_frame_id.lstrip("/")
            has_room = child in self._edges or len(self._edges) < _MAX_FRAMES
            # Objects come and go, and their frames would pile up here.
            if has_room and OBJECT_FRAME not in child:
                self._edges[child] = edge

    def lookup(self, target: str, source: str) -> Pose | None:
        """``target_from_source``, or None if the two are not connected."""
        above_target = self._ancestors(target)
        for frame, frame_from_source in self._ancestors(source).items():
            if frame in above_target:
                return above_target[frame].inverse() @ frame_from_source
        return None

    def _ancestors(self, frame: str) -> dict[str, Pose]:
        """``ancestor_from_frame``, nearest first."""
        chain: dict[str, Pose] = {}
        frame, pose = frame.lstrip("/"), Pose(np.eye(3), np.zeros(3))
        while frame not in chain:
            chain[frame] = pose
            if (edge := self._edges.get(frame)) is None:
                break
            t, q = edge.transform.translation, edge.transform.rotation
            translation, quaternion = [t.x, t.y, t.z], [q.x, q.y, q.z, q.w]
            if not (np.isfinite(translation).all() and abs(np.linalg.norm(quaternion) - 1) < 0.01):
                break
            frame, pose = (
                edge.header.frame_id.lstrip("/"),
                Pose.from_quaternion(translation, quaternion) @ pose,
            )
        return chain


def to_transform(
    parent_from_child: Pose, parent: str, child: str, stamp: float
) -> TransformStamped:
    pose = to_pose(parent_from_child)
    translation = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
    transform = Transform(translation=translation, rotation=pose.orientation)
    return TransformStamped(header=header(stamp, parent), child_frame_id=child, transform=transform)


class StaticTransform:
    """Publishes one transform on /tf_static, where tf2 is installed."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = tf2_messages and node.create_publisher(
            tf2_messages.TFMessage, "/tf_static", LATCHED
        )

    def publish(self, parent_from_child: Pose, parent: str, child: str) -> None:
        if self._publisher:
            self._publisher.publish(
                tf2_messages.TFMessage(
                    transforms=[to_transform(parent_from_child, parent, child, now(self._node))]
                )
            )
