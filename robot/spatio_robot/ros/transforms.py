"""Reading and publishing TF without the tf2 library. The package ``tf2_msgs`` is optional."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from geometry_msgs.msg import Transform, TransformStamped, Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from spatio_robot.geometry.frames import Pose
from spatio_robot.ros.history import History
from spatio_robot.ros.messages import header, to_pose, to_seconds
from spatio_robot.ros.optional import tf2_messages
from spatio_robot.ros.plumbing import LATCHED, now

OBJECT_FRAME = "spatio_object_"  # and its id
_MAX_FRAMES = 10_000
_JITTER = 0.01  # metres, and parts of a quaternion, by which a transform at rest may waver
_SETTLED = 1.0  # seconds of transforms that do not change, after which it is at rest again
_SAME = Pose(np.eye(3), np.zeros(3))


@dataclass
class _Edge:
    """A frame's pose in its parent, as translation and quaternion. A static one has no history."""

    parent: str
    resting: tuple[float, ...]  # its values when it last moved, or was first heard
    latest: tuple[float, ...]
    history: History | None
    moved_at: float = -math.inf
    is_moving: bool = False

    @property
    def is_valid(self) -> bool:
        is_finite = all(map(math.isfinite, self.latest))
        return is_finite and abs(math.hypot(*self.latest[3:]) - 1) < 0.01

    def pose(self, stamp: float | None) -> Pose:
        values = self.latest if stamp is None or not self.history else self.history.at(stamp)
        # Between near rotations, a normalised mean of quaternions is as good as the great circle.
        return Pose.from_quaternion(values[:3], values[3:])


class TransformTree:
    """The transforms of the last few seconds. One thread may add while another looks up."""

    def __init__(self) -> None:
        self._edges: dict[str, _Edge] = {}

    def listen(self, node: Node) -> None:
        """Follow /tf and /tf_static, where tf2 is installed."""
        if tf2_messages:
            static = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            for topic, quality in (("/tf", 100), ("/tf_static", static)):
                add = partial(self.add, is_static=quality is static)
                node.create_subscription(
                    tf2_messages.TFMessage,
                    topic,
                    lambda message, add=add: add(message.transforms),
                    quality,
                )

    def add(self, transforms: Iterable[TransformStamped], is_static: bool = False) -> None:
        for message in transforms:
            child, parent = message.child_frame_id.lstrip("/"), message.header.frame_id.lstrip("/")
            edge = self._edges.get(child)
            # Objects come and go, and their frames would pile up here.
            if OBJECT_FRAME in child or (edge is None and len(self._edges) >= _MAX_FRAMES):
                continue
            t, q = message.transform.translation, message.transform.rotation
            values = (t.x, t.y, t.z, q.x, q.y, q.z, q.w)
            stamp = 0.0 if is_static else to_seconds(message.header.stamp)
            if not (stamp and edge and edge.history and edge.is_valid and edge.parent == parent):
                history = History(f"TF from {parent} to {child}") if stamp else None
                edge = self._edges[child] = _Edge(parent, values, values, history)
            if sum(a * b for a, b in zip(values[3:], edge.latest[3:], strict=True)) < 0:
                values = (t.x, t.y, t.z, -q.x, -q.y, -q.z, -q.w)  # the same rotation
            edge.latest = values
            if edge.history and edge.is_valid:
                edge.history.add(stamp, values)
                if math.dist(values, edge.resting) > _JITTER:
                    edge.resting, edge.moved_at = values, stamp
                edge.is_moving = abs(stamp - edge.moved_at) < _SETTLED

    def lookup(self, target: str, source: str, stamp: float | None = None) -> Pose | None:
        """Return ``target_from_source`` at that time, or the latest. None if they are not connected.

        Raises ``NoReadingError`` if a transform between them is not known at ``stamp``.
        """
        if (path := self._path(target, source)) is None:
            return None
        poses = [_SAME, _SAME]
        for side, edges in enumerate(path):
            for edge in edges.values():
                poses[side] = edge.pose(stamp) @ poses[side]
        return poses[0].inverse() @ poses[1]

    def is_moving(self, target: str, source: str) -> bool:
        """Return whether a transform between the two frames was changing when it was last heard."""
        path = self._path(target, source) or ()
        return any(edge.is_moving for edges in path for edge in edges.values())

    def movable_ancestors(self, target: str, source: str) -> list[str]:
        """Return ``source`` and its ancestors that can move relative to ``target``, nearest first.

        A frame can move if a transform above it comes from /tf, and not from /tf_static.
        """
        _, edges = self._path(target, source) or ({}, {})
        timed = [count for count, edge in enumerate(edges.values(), 1) if edge.history]
        return list(edges)[: max(timed, default=0)]

    def _path(self, target: str, source: str) -> tuple[dict[str, _Edge], dict[str, _Edge]] | None:
        """Return the edges by child, from each frame up to the nearest ancestor of both."""
        (first, top), (second, other_top) = self._ancestors(target), self._ancestors(source)
        if top != other_top:
            return None
        return (
            {frame: edge for frame, edge in first.items() if frame not in second},
            {frame: edge for frame, edge in second.items() if frame not in first},
        )

    def _ancestors(self, frame: str) -> tuple[dict[str, _Edge], str]:
        """Return the edges above a frame by child, nearest first, and the frame at their top."""
        chain: dict[str, _Edge] = {}
        frame = frame.lstrip("/")
        while (edge := self._edges.get(frame)) and edge.is_valid and frame not in chain:
            chain[frame], frame = edge, edge.parent
        return chain, frame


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
