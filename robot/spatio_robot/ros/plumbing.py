"""Timers, quality of service and diagnostics, the same for every node."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from spatio_robot.utils.image_messages import info_beside

# A best-effort reader hears both kinds of writer, and a reliable writer reaches both kinds of reader.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
Problem = tuple[bytes, str]


def now(node: Node) -> float:
    """Seconds on the node's clock, which is simulated under ``use_sim_time``."""
    return float(node.get_clock().now().nanoseconds) / 1e9


def info_topics(node: Node, image_topic: str, name: str = "camera_info") -> list[str]:
    """Return where an image topic's CameraInfo may be, the likeliest first.

    That is beside the image, wherever it is remapped to, unless the topic ``name`` is remapped too.
    """
    own = node.resolve_topic_name(name)
    is_remapped = own != node.resolve_topic_name(name, only_expand=True)
    return [own] if is_remapped else list(dict.fromkeys([info_beside(image_topic), own]))


def wall_timer(node: Node, period: float, callback: Callable[[], None]) -> None:
    """Create a timer that runs even while simulated time stands still."""
    node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Diagnostics:
    """Publishes on /diagnostics twice a second, and logs each problem when it begins."""

    def __init__(
        self, node: Node, assess: Callable[[], tuple[list[Problem], Mapping[str, object]]]
    ) -> None:
        self._node, self._assess = node, assess
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self._logged: set[str] = set()
        wall_timer(node, 0.5, self._publish)

    def _publish(self) -> None:
        problems, values = self._assess()
        texts = [text for _, text in sorted(problems, reverse=True)]
        for text in set(texts) - self._logged:
            self._node.get_logger().warning(text)
        self._logged = set(texts)
        status = DiagnosticStatus(
            level=max((level for level, _ in problems), default=OK),
            name=f"{self._node.get_namespace().rstrip('/')}/{self._node.get_name()}",
            message=" ".join(texts) or "OK",
            hardware_id="spatio",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
